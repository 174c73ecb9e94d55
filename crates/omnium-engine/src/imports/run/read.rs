//! Reads runs and their rows, for people to look at.

use omnium_core::base::error::StoreResult;
use omnium_core::decide::RowOutcome;
use omnium_core::decide::import::native_row::Rejected;
use omnium_core::model::id::SourceCode;
use omnium_core::model::refusal::Refusal;

use super::archive::{Archive, damaged};
use super::parse::{ArchivedRow, archived_rows};
use super::stored::StoredRun;
use super::{MAX_REJECTED_IN_REPLY, Outcomes, Run, RunRow, RunStatus};
use crate::db::params;
use crate::save::RecordChange;
use crate::txn::ReadTxn;
use crate::txn::paging::{Page, Paging};

/// Reads a run's archived rows, each with its outcome.
pub(crate) fn rows<'a>(rows: &'a Archive, outcomes: &'a Outcomes) -> impl Iterator<Item = StoreResult<RunRow>> {
    archived_rows(rows).map(|row| {
        let (number, line, ArchivedRow { record, raw, mapped, fault, .. }): (_, _, ArchivedRow) = row?;
        let outcome = if fault.is_some() { RowOutcome::Rejected } else { outcomes.get(number) };
        let mapped = if mapped.is_null() && fault.is_none() { raw.clone() } else { mapped };
        let (cause, hint) = fault.unzip();
        Ok(RunRow { number, line, record, outcome, raw, mapped, cause, hint })
    })
}

impl ReadTxn<'_> {
    /// Lists all runs, oldest first.
    pub fn runs(&mut self, paging: &Paging) -> Result<Page<Run>, Refusal> {
        self.runs_of(None, paging)
    }

    pub fn run_source(&mut self, id: i64) -> Result<SourceCode, Refusal> {
        Ok(self.stored_run(id)?.run.source)
    }

    /// Lists the runs of one source or of all, oldest first.
    pub fn runs_of(&mut self, source: Option<&SourceCode>, paging: &Paging) -> Result<Page<Run>, Refusal> {
        let sql =
            "SELECT body FROM run WHERE competition = ?1 AND id > ?2 AND (source = ?4 OR ?4 = '') ORDER BY id LIMIT ?3";
        let source = source.map_or("", SourceCode::as_str);
        let rows = self.db.query(sql, params![self.id, paging.after_number()?, paging.fetch_limit(), source])?;
        let runs = rows.iter().map(|row| Ok(row.json::<StoredRun>(0)?.run)).collect::<StoreResult<_>>()?;
        Ok(paging.page(runs, |run: &Run| run.id.unwrap_or_default().to_string()))
    }

    /// Lists the runs before the id `before`, newest first. `input` limits them to one input, named as `SOURCE` or
    /// `SOURCE/INPUT`.
    pub fn newest_runs(&mut self, input: Option<&str>, before: Option<i64>, limit: usize) -> StoreResult<Vec<Run>> {
        let id = self.id;
        let before = before.unwrap_or(i64::MAX);
        let rows = match input.map(|name| name.split_once('/').unwrap_or((name, ""))) {
            Some((source, input)) => self.db.query(
                "SELECT body FROM run WHERE competition = ?1 AND source = ?4 AND input = ?5 AND id < ?2 ORDER BY id DESC LIMIT ?3",
                params![id, before, limit, source, input],
            ),
            None => self.db.query(
                "SELECT body FROM run WHERE competition = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3",
                params![id, before, limit],
            ),
        };
        rows?.iter().map(|row| Ok(row.json::<StoredRun>(0)?.run)).collect()
    }

    /// Reads a run without its rejected rows, since finding those can take a pass over all its rows.
    pub fn run_without_rejected_rows(&mut self, id: i64) -> Result<Run, Refusal> {
        let stored = self.stored_run(id)?;
        Ok(Run { changes: self.held_changes(&stored)?, ..stored.run })
    }

    /// Reads the changes that a held run would have made when it came. Returns `None` for a run that is not held.
    pub(crate) fn held_changes(&mut self, stored: &StoredRun) -> StoreResult<Option<Vec<RecordChange>>> {
        if stored.run.status != RunStatus::Held {
            return Ok(None);
        }
        let bytes = self.archive(&stored.changes)?.bytes()?;
        Ok(Some(serde_json::from_slice(&bytes).map_err(damaged)?))
    }

    /// Reads a run with its first rejected rows. While the run is held, it also has the changes that it would have made
    /// when it came.
    pub fn run(&mut self, id: i64) -> Result<Run, Refusal> {
        let rejected_rows = self.rejected_rows(id, &Paging { after: None, limit: MAX_REJECTED_IN_REPLY })?.items;
        Ok(Run { rejected_rows, ..self.run_without_rejected_rows(id)? })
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
        Ok(paging.page(rows.take(paging.fetch_limit()).collect::<StoreResult<_>>()?, |row| row.number.to_string()))
    }

    pub fn run_rows(&mut self, run: i64, paging: &Paging) -> Result<Page<RunRow>, Refusal> {
        self.run_rows_with(run, None, paging)
    }

    /// Lists a run's rows, or only those that had an outcome.
    pub fn run_rows_with(
        &mut self,
        run: i64,
        outcome: Option<RowOutcome>,
        paging: &Paging,
    ) -> Result<Page<RunRow>, Refusal> {
        let mut stored = self.stored_run(run)?;
        // If the counts show that no row had the outcome, the archive is not loaded.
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
