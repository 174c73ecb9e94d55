//! Runs and their rows, for people.

use omnium_core::base::error::StoreResult;
use omnium_core::decide::RowOutcome;
use omnium_core::decide::import::native_row::Rejected;
use omnium_core::model::id::SourceCode;
use omnium_core::model::refusal::Refusal;

use super::archive::{Archive, damaged};
use super::parse::{ArchivedRow, kept_rows};
use super::stored::StoredRun;
use super::{MAX_REJECTED_IN_REPLY, Outcomes, Run, RunRow, RunStatus};
use crate::db::params;
use crate::save::RecordChange;
use crate::txn::ReadTxn;
use crate::txn::paging::{Page, Paging};

pub(crate) fn rows<'a>(rows: &'a Archive, outcomes: &'a Outcomes) -> impl Iterator<Item = StoreResult<RunRow>> {
    kept_rows(rows).map(|row| {
        let (number, line, ArchivedRow { record, raw, mapped, fault, .. }): (_, _, ArchivedRow) = row?;
        let outcome = if fault.is_some() { RowOutcome::Rejected } else { outcomes.get(number) };
        let mapped = if mapped.is_null() && fault.is_none() { raw.clone() } else { mapped };
        let (cause, hint) = fault.unzip();
        Ok(RunRow { number, line, record, outcome, raw, mapped, cause, hint })
    })
}

impl ReadTxn<'_> {
    /// Oldest first.
    pub fn runs(&mut self, paging: &Paging) -> Result<Page<Run>, Refusal> {
        self.runs_of(None, paging)
    }

    pub fn run_source(&mut self, id: i64) -> Result<SourceCode, Refusal> {
        Ok(self.stored_run(id)?.run.source)
    }

    /// Oldest first, of one source or of all.
    pub fn runs_of(&mut self, source: Option<&SourceCode>, paging: &Paging) -> Result<Page<Run>, Refusal> {
        let sql =
            "SELECT body FROM run WHERE competition = ?1 AND id > ?2 AND (source = ?4 OR ?4 = '') ORDER BY id LIMIT ?3";
        let source = source.map_or("", SourceCode::as_str);
        let rows = self.db.query(sql, params![self.id, paging.after_number()?, paging.one_more(), source])?;
        let runs = rows.iter().map(|row| Ok(row.json::<StoredRun>(0)?.run)).collect::<StoreResult<_>>()?;
        Ok(paging.page(runs, |run: &Run| run.id.unwrap_or_default().to_string()))
    }

    /// Newest first, of one input or of all.
    pub fn newest_runs(&mut self, input: Option<&str>, before: Option<i64>, limit: usize) -> StoreResult<Vec<Run>> {
        let id = self.id;
        let before = before.unwrap_or(i64::MAX);
        let rows = match input.map(|name| name.split_once('/').unwrap_or((name, ""))) {
            Some((source, input)) => self.db.query(
                "SELECT body FROM run WHERE competition = ?1 AND source = ?4 AND input = ?5 AND id < ?2 ORDER BY id DESC LIMIT ?3",
                params![id, before, limit, source, input],
            ),
            None => self.db.query("SELECT body FROM run WHERE competition = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3", params![id, before, limit]),
        };
        rows?.iter().map(|row| Ok(row.json::<StoredRun>(0)?.run)).collect()
    }

    /// Without its rejected rows, which can take a reading of all its rows to find.
    pub fn run_alone(&mut self, id: i64) -> Result<Run, Refusal> {
        let stored = self.stored_run(id)?;
        Ok(Run { changes: self.held_changes(&stored)?, ..stored.run })
    }

    pub(crate) fn held_changes(&mut self, stored: &StoredRun) -> StoreResult<Option<Vec<RecordChange>>> {
        let is_held = stored.run.status == RunStatus::Held;
        is_held.then(|| serde_json::from_slice(&self.archive(&stored.changes)?.bytes()?).map_err(damaged)).transpose()
    }

    /// With the first of its rejected rows, and while it is held, what it would have changed when it came.
    pub fn run(&mut self, id: i64) -> Result<Run, Refusal> {
        let rejected_rows = self.rejected_rows(id, &Paging { after: None, limit: MAX_REJECTED_IN_REPLY })?.items;
        Ok(Run { rejected_rows, ..self.run_alone(id)? })
    }

    fn rows_where(
        &mut self,
        stored: &StoredRun,
        paging: &Paging,
        wanted: impl Fn(&RunRow) -> bool,
    ) -> Result<Page<RunRow>, Refusal> {
        let archive = self.archive(&stored.rows)?;
        let outcomes = Outcomes(self.archive(&stored.outcomes)?.bytes()?);
        let after = paging.after_number()?;
        let rows =
            rows(&archive, &outcomes).filter(|row| row.as_ref().map_or(true, |row| row.number > after && wanted(row)));
        Ok(paging.page(rows.take(paging.one_more()).collect::<StoreResult<_>>()?, |row| row.number.to_string()))
    }

    pub fn run_rows(&mut self, run: i64, paging: &Paging) -> Result<Page<RunRow>, Refusal> {
        self.run_rows_with(run, None, paging)
    }

    pub fn run_rows_with(
        &mut self,
        run: i64,
        outcome: Option<RowOutcome>,
        paging: &Paging,
    ) -> Result<Page<RunRow>, Refusal> {
        let mut stored = self.stored_run(run)?;
        if outcome.is_some_and(|outcome| serde_json::json!(stored.run.counts)[outcome.name()] == 0) {
            stored.rows = Default::default();
        }
        self.rows_where(&stored, paging, |row| outcome.is_none_or(|outcome| row.outcome == outcome))
    }

    pub fn rejected_rows(&mut self, run: i64, paging: &Paging) -> Result<Page<Rejected>, Refusal> {
        self.run_rows_with(run, Some(RowOutcome::Rejected), paging)?.try_map(
            |RunRow { line, raw, cause, hint, .. }| {
                Ok(Rejected { line, cause: cause.unwrap_or_default(), hint: hint.unwrap_or_default(), raw })
            },
        )
    }
}
