//! A run: one reading of an input, applied in commands of at most 1,000 rows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use omnium_core::alert::{Alert, AlertChange, AlertKind};
use omnium_core::decide::{Batch, Outcome, Received, Request};
use omnium_core::digest::to_json;
use omnium_core::id::SourceCode;
use omnium_core::named_enum;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::row::{Rejected, Rows};
use omnium_core::sender::Sender;
use omnium_core::state::Read;
use omnium_core::text::quote;
use serde::{Deserialize, Serialize};

use crate::command::{Earlier, RecordChange, Sending};
use crate::read::{Page, Paging};
use crate::store::{self, cells};
use crate::view::View;
use crate::{Engine, lock};

/// A reply lists this many rejected rows. All are kept.
const MOST_REJECTED_IN_REPLY: usize = 100;
const MOST_CODES_IN_ALERT: usize = 20;
/// Long enough for a writer in another process, which polls SQLite's lock every millisecond, to get in.
const REST_BETWEEN_BATCHES: Duration = Duration::from_millis(2);

named_enum! {
    pub enum RunStatus {
        Running = "running",
        Applied = "applied",
        Failed = "failed",
    }
}

/// Where rows come from. `name` is a file's, or empty for a push.
#[derive(Clone, Debug)]
pub struct Origin {
    pub source: SourceCode,
    pub input: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub rows: usize,
    pub rejected: usize,
    pub waiting: usize,
    pub stale: usize,
    pub changed: usize,
    pub outranked: usize,
    pub unchanged: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// A dry run has none.
    pub id: Option<i64>,
    pub status: RunStatus,
    pub source: SourceCode,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub input: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub file: String,
    pub started: Timestamp,
    pub counts: Counts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejected_rows: Vec<Rejected>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unknown_codes: BTreeMap<String, BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<RecordChange>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
}

impl Run {
    fn new(Origin { source, input, name }: Origin, started: Timestamp) -> Self {
        Self {
            id: None,
            status: RunStatus::Running,
            source,
            input,
            file: name,
            started,
            counts: Counts::default(),
            error: None,
            rejected_rows: Vec::new(),
            unknown_codes: BTreeMap::new(),
            warnings: Vec::new(),
            changes: None,
            files: None,
        }
    }

    fn subject(&self) -> String {
        format!("source/{}{}{}", self.source, if self.input.is_empty() { "" } else { "/" }, self.input)
    }

    fn counted(mut self, outcomes: &BTreeMap<i64, Outcome>) -> Self {
        let count = |wanted| outcomes.values().filter(|outcome| **outcome == wanted).count();
        let [stale, changed, outranked, unchanged] =
            [Outcome::Stale, Outcome::Changed, Outcome::Outranked, Outcome::Unchanged].map(count);
        (self.status, self.counts) =
            (RunStatus::Applied, Counts { stale, changed, outranked, unchanged, ..self.counts });
        self
    }
}

fn merge(outcomes: &mut BTreeMap<i64, Outcome>, more: &BTreeMap<i64, Outcome>) {
    for (number, outcome) in more {
        outcomes.entry(*number).and_modify(|held| *held = *outcome.min(held)).or_insert(*outcome);
    }
}

/// One batch of a run, as a job for the writer. The first begins the run and the last ends it, so that a small run is
/// one commit.
struct Step {
    run: Run,
    request: Request,
    rejected: Arc<Vec<Rejected>>,
    sending: Sending,
    /// The outcomes so far, on the last step only.
    ending: Option<BTreeMap<i64, Outcome>>,
}

impl Step {
    fn take(&mut self, view: &mut View<'_>) -> Result<(Run, BTreeMap<i64, Outcome>), Refusal> {
        let (sender, mut run) = (Sender::Source(self.run.source.clone()), self.run.clone());
        view.settings.source(run.source.as_str())?;
        if run.id.is_none() {
            run.id = Some(match view.earlier(&sender, &self.sending)? {
                Earlier::Answered(first) => return Ok((first, BTreeMap::new())),
                Earlier::Unfinished(id) => id,
                Earlier::Nothing => view.begin_run(&run, &self.rejected)?,
            });
            view.remember(&sender, &self.sending, run.id, None::<&Run>)?;
        }
        if let Request::Rows(batch) = &mut self.request {
            batch.run = run.id.unwrap_or_default();
            view.hear_rows(batch)?;
        }
        let outcomes = view.carry_out(&sender, &self.request)?.outcomes;
        if let Some(mut all) = self.ending.clone() {
            merge(&mut all, &outcomes);
            run = run.counted(&all);
            view.end_run(&run)?;
            view.remember(&sender, &self.sending, run.id, Some(&run))?;
        }
        view.review_open_silences()?;
        Ok((run, outcomes))
    }
}

impl Engine {
    /// `progress` hears how many of how many batches are done.
    pub fn import(
        &self,
        competition: &str,
        origin: Origin,
        rows: Rows,
        sending: Sending,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Run, Refusal> {
        let Rows { accepted: rows, rejected, unknown_codes, warnings } = rows;
        let mut run = Run {
            counts: Counts { rows: rows.len() + rejected.len(), rejected: rejected.len(), ..Counts::default() },
            rejected_rows: rejected.iter().take(MOST_REJECTED_IN_REPLY).cloned().collect(),
            unknown_codes,
            warnings,
            ..Run::new(origin.clone(), crate::view::whole_micros(self.now()))
        };
        let mut plan = Received::plan(rows);
        plan.resize_with(plan.len().max(1), Vec::new);
        let (total, rejected) = (plan.len(), Arc::new(rejected));
        let request =
            |rows, run| Request::Rows(Batch { source: origin.source.clone(), input: origin.input.clone(), run, rows });
        let mut outcomes = BTreeMap::new();
        if sending.dry_run {
            let requests: Vec<Request> = plan.into_iter().map(|rows| request(rows, i64::MAX)).collect();
            let (decisions, files) =
                self.read(competition, |view| view.rehearse(&Sender::Source(run.source.clone()), &requests))?;
            decisions.iter().for_each(|decision| merge(&mut outcomes, &decision.outcomes));
            let changes = decisions.iter().flat_map(RecordChange::all_of).collect();
            return Ok(Run { changes: Some(changes), files: Some(files), ..run.counted(&outcomes) });
        }
        let _alone = (total > 1 && sending.idempotency.is_some()).then(|| lock(&self.long_keyed_run));
        for (index, rows) in plan.into_iter().enumerate() {
            let ending = (index + 1 == total).then(|| std::mem::take(&mut outcomes));
            let mut step = Step {
                run: run.clone(),
                request: request(rows, 0),
                rejected: rejected.clone(),
                sending: sending.clone(),
                ending,
            };
            let (so_far, more) = self
                .write(competition, move |view| step.take(view))
                .map_err(|refusal| self.cut_off(competition, &run, refusal))?;
            run = so_far;
            merge(&mut outcomes, &more);
            progress(index + 1, total);
            if run.status != RunStatus::Running {
                break;
            }
            std::thread::sleep(REST_BETWEEN_BATCHES);
        }
        Ok(run)
    }

    /// Says that a run stopped part way, in the store too if that can still be written.
    fn cut_off(&self, competition: &str, run: &Run, refusal: Refusal) -> Refusal {
        let Some(id) = run.id else { return refusal };
        let cause = format!("run {id} stopped part way: {}", refusal.cause);
        let failed = Run { status: RunStatus::Failed, error: Some(cause.clone()), ..run.clone() };
        if let Err(also) = self.write(competition, move |view| Ok(view.end_run(&failed)?)) {
            tracing::warn!("run {id} could not be marked as failed: {}", also.cause);
        }
        Refusal::new(refusal.code, cause, "send it again: the rows that are in already do no harm")
    }

    /// Records that an input could not be read. No claim changes.
    pub fn fail_run(&self, competition: &str, origin: Origin, error: String, dry_run: bool) -> Result<Run, Refusal> {
        let run = Run {
            status: RunStatus::Failed,
            error: Some(error),
            ..Run::new(origin, crate::view::whole_micros(self.now()))
        };
        if dry_run {
            return Ok(run);
        }
        self.write(competition, move |view| {
            let run = Run { id: Some(view.begin_run(&run, &[])?), ..run.clone() };
            view.end_run(&run)?;
            Ok(run)
        })
    }
}

fn stored_run(row: &store::Row) -> Read<Run> {
    let origin = Origin { source: SourceCode::new(row.text(1)), input: row.string(2), name: row.string(3) };
    Ok(Run {
        id: Some(row.int(0)),
        status: row.named(5, RunStatus::parse)?,
        counts: row.json(6)?,
        error: row.maybe_text(7).map(str::to_owned),
        ..Run::new(origin, row.time(4))
    })
}

impl View<'_> {
    fn begin_run(&mut self, run: &Run, rejected: &[Rejected]) -> Read<i64> {
        let id = self.db.number("SELECT max(id) FROM run WHERE competition = ?1", cells![self.id])? + 1;
        self.db.write(
            "INSERT INTO run (competition, id, source, input, name, started, status, counts) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            cells![self.id, id, &run.source, &run.input, &run.file, run.started, run.status.name(), to_json(&run.counts)],
        )?;
        let rows = rejected.iter().enumerate().map(|(index, row)| cells![self.id, id, index + 1, to_json(row)]);
        self.db
            .write_each("INSERT INTO rejected_row (competition, run, number, body) VALUES (?1, ?2, ?3, ?4)", rows)?;
        Ok(id)
    }

    fn end_run(&mut self, run: &Run) -> Read<()> {
        self.db.write(
            "UPDATE run SET status = ?3, counts = ?4, error = ?5 WHERE competition = ?1 AND id = ?2",
            cells![self.id, run.id, run.status.name(), to_json(&run.counts), run.error.as_ref()],
        )?;
        let change = |cause: &str, kind, text: Option<String>| AlertChange {
            subject: run.subject(),
            cause: cause.to_owned(),
            alert: text.map(|text| Alert::new(kind, text, run.started).with("run", run.id)),
        };
        let all_rejected = run.rejected_rows.first().filter(|_| run.counts.rejected == run.counts.rows);
        let failure = run
            .error
            .clone()
            .or_else(|| all_rejected.map(|row| format!("every row was rejected; line {}: {}", row.line, row.cause)));
        let failure = failure.map(|error| format!("a run of {} failed: {error}", run.subject()));
        let mut alerts = vec![change("run", AlertKind::RunFailed, failure)];
        let lacking = run.unknown_codes.iter().map(|(table, codes)| {
            let codes: Vec<String> = codes.iter().take(MOST_CODES_IN_ALERT).map(|code| quote(code)).collect();
            format!(
                "{} sent {}, which the code table {table} lacks; those fields were left unsaid",
                run.subject(),
                codes.join(", ")
            )
        });
        let lacking = lacking.reduce(|all, next| format!("{all}. {next}"));
        alerts.extend((run.status == RunStatus::Applied).then(|| change("codes", AlertKind::UnknownCode, lacking)));
        self.change_alerts(&alerts)
    }

    /// Oldest first.
    pub fn runs(&mut self, paging: &Paging) -> Result<Page<Run>, Refusal> {
        let sql = "SELECT id, source, input, name, started, status, counts, error FROM run
                   WHERE competition = ?1 AND id > ?2 ORDER BY id LIMIT ?3";
        let rows = self.db.query(sql, cells![self.id, paging.after_number()?, paging.one_more()])?;
        Ok(paging.page(rows.iter().map(stored_run).collect::<Read<_>>()?, |run| run.id.unwrap_or_default().to_string()))
    }

    /// With the first of its rejected rows.
    pub fn run(&mut self, id: i64) -> Result<Run, Refusal> {
        let from_it = self.runs(&Paging { after: Some((id - 1).max(0).to_string()), limit: 1 })?.items.pop();
        let missing =
            || Refusal::new(Code::NotFound, format!("there is no run {id}"), "the list of runs gives their ids");
        let run = from_it.filter(|run| run.id == Some(id)).ok_or_else(missing)?;
        Ok(Run {
            rejected_rows: self.rejected_rows(id, &Paging { after: None, limit: MOST_REJECTED_IN_REPLY })?.items,
            ..run
        })
    }

    pub fn rejected_rows(&mut self, run: i64, paging: &Paging) -> Result<Page<Rejected>, Refusal> {
        let sql = "SELECT number, body FROM rejected_row WHERE competition = ?1 AND run = ?2 AND number > ?3 ORDER BY number LIMIT ?4";
        let rows = self.db.query(sql, cells![self.id, run, paging.after_number()?, paging.one_more()])?;
        Ok(paging.page(rows, |row| row.int(0).to_string()).try_map(|row| row.json(1))?)
    }
}
