//! All that a competition was sent, in the order in which it came, so that it can be played again elsewhere.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::base::error::StoreResult;
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::Format;
use serde_json::{Map, Value};

use super::Origin;
use super::stored::StoredRun;
use crate::db::{Row, params};
use crate::txn::{ReadTxn, settings_at};

const ROWS_AT_A_TIME: usize = 10_000;

pub struct RecordedStep {
    pub time: Timestamp,
    /// The log's number before it, and after the last that it did. Other steps can come between a long run's entries.
    pub after: Seq,
    pub through: Seq,
    pub result_action: RecordedInput,
}

pub enum RecordedInput {
    /// The settings became those of its log entry.
    Settings,
    /// For `replay_run`, with the run that it made.
    Command {
        by: String,
        body: Value,
        made: Option<i64>,
    },
    Run(i64),
}

/// A run as it came.
pub struct RawRun {
    pub origin: Origin,
    pub payloads: Vec<(Vec<u8>, Option<Format>)>,
    /// Why nothing could be read.
    pub error: Option<String>,
}

#[derive(Default)]
struct Recording {
    steps: Vec<RecordedStep>,
    /// By run, the step that has last set it going.
    movers: HashMap<i64, usize>,
}

/// What a run is listed by.
struct RunListing {
    id: i64,
    after: Seq,
    started: Timestamp,
    is_replay: bool,
}

impl Recording {
    fn add_run(&mut self, RunListing { id, after, started, is_replay }: RunListing) {
        match self.steps.last_mut() {
            Some(RecordedStep { result_action: RecordedInput::Command { made, .. }, .. }) if is_replay => {
                *made = Some(id)
            }
            _ => self.steps.push(RecordedStep {
                time: started,
                after,
                through: after,
                result_action: RecordedInput::Run(id),
            }),
        }
        self.movers.insert(id, self.steps.len() - 1);
    }

    /// From the columns `seq, time, sender, type, reason, details`.
    fn add_entry(&mut self, entry: &Row) -> StoreResult<()> {
        let seq = entry.int(0)?;
        let kind = entry.text(3)?;
        let mut details = entry.json::<Map<String, Value>>(5)?;
        let run = details.get("run").and_then(Value::as_i64);
        let result_action = match kind {
            "import" | "retract" => {
                let mover = run.and_then(|run| self.steps.get_mut(*self.movers.get(&run)?));
                mover.into_iter().for_each(|step| step.through = seq);
                return Ok(());
            }
            "adopt" | "upgrade" => return Ok(()),
            // Also one that changed nothing on the day, since it would where the settings are other ones.
            "apply" | "set_setting" => RecordedInput::Settings,
            "set_priority" if details.get("record").is_none_or(Value::is_null) => RecordedInput::Settings,
            _ => {
                details.retain(|name, _| !["settings", "waiting", "refused"].contains(&name.as_str()));
                details.extend([("type".to_owned(), kind.into()), ("reason".to_owned(), entry.maybe_text(4)?.into())]);
                self.movers.extend(run.map(|run| (run, self.steps.len())));
                RecordedInput::Command { by: entry.string(2)?, body: details.into(), made: None }
            }
        };
        self.steps.push(RecordedStep { time: entry.time(1)?, after: seq - 1, through: seq, result_action });
        Ok(())
    }
}

impl ReadTxn<'_> {
    fn listed_runs(&mut self) -> StoreResult<VecDeque<RunListing>> {
        let mut all = VecDeque::<RunListing>::new();
        loop {
            let sql = "SELECT body FROM run WHERE competition = ?1 AND id > ?2 ORDER BY id LIMIT ?3";
            let rows = self.db.query(sql, params![self.id, all.back().map_or(0, |last| last.id), ROWS_AT_A_TIME])?;
            for row in &rows {
                let stored @ StoredRun { after, .. } = row.json(0)?;
                all.push_back(RunListing {
                    id: stored.id(),
                    after,
                    started: stored.run.started,
                    is_replay: stored.run.replay_of.is_some(),
                });
            }
            if rows.len() < ROWS_AT_A_TIME {
                return Ok(all);
            }
        }
    }

    pub fn recording(&mut self) -> StoreResult<Vec<RecordedStep>> {
        let mut recording = Recording::default();
        let mut runs = self.listed_runs()?;
        let mut seq = 0;
        loop {
            let sql = "SELECT seq, time, sender, type, reason, details FROM log WHERE competition = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3";
            let entries = self.db.query(sql, params![self.id, seq, ROWS_AT_A_TIME])?;
            for entry in &entries {
                seq = entry.int(0)?;
                while let Some(run) = runs.pop_front_if(|run| run.after < seq) {
                    recording.add_run(run);
                }
                recording.add_entry(entry)?;
            }
            if entries.len() < ROWS_AT_A_TIME {
                runs.into_iter().for_each(|run| recording.add_run(run));
                return Ok(recording.steps);
            }
        }
    }

    pub fn run_as_it_came(&mut self, id: i64) -> Result<RawRun, Refusal> {
        let StoredRun { run, asked, payloads, .. } = self.stored_run(id)?;
        let payloads = payloads.iter().map(|(root, format)| Ok((self.archive(root)?.bytes()?, *format)));
        let origin = Origin { source: run.source, input: run.input, name: run.file, asked };
        Ok(RawRun { origin, payloads: payloads.collect::<StoreResult<_>>()?, error: run.error })
    }

    /// The settings that were in force at a log number, as a document.
    pub fn document_at(&mut self, seq: Seq) -> StoreResult<Value> {
        Ok(settings_at(self.db, self.id, seq)?.saved.document)
    }
}
