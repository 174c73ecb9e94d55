//! Sends the scratch database what the original was sent, through the same engine calls.

use std::collections::HashMap;

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::base::error::InputError;
use omnium_core::decide::command::{Command, CommandType};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};
use omnium_core::settings::{SavedSettings, Settings, SettingsFile};
use omnium_engine::commands::ApplyOptions;
use omnium_engine::imports::{ImportOutcome, RawRun, RecordedInput, RecordedStep};
use omnium_engine::txn::idempotency::RequestOptions;
use serde::Serialize;
use serde_json::{Value, json};

use super::Rehearsal;

/// A command that was carried out on the day, and would not have been.
#[derive(Serialize)]
pub struct Refused {
    pub time: Timestamp,
    pub by: String,
    pub command: Value,
    pub cause: String,
}

pub(super) struct Player<'a> {
    rehearsal: &'a Rehearsal,
    /// Where every destination leads.
    listener: String,
    /// The scratch database's ids for the original's.
    runs: HashMap<i64, i64>,
    silences: HashMap<Seq, Seq>,
    pub refused: Vec<Refused>,
}

impl<'a> Player<'a> {
    pub fn new(rehearsal: &'a Rehearsal, listener: String) -> Self {
        Self { rehearsal, listener, runs: HashMap::new(), silences: HashMap::new(), refused: Vec::new() }
    }

    pub fn play(&mut self, step: &RecordedStep) -> Result<(), Refusal> {
        match &step.result_action {
            RecordedInput::Settings => self.configure(step.through),
            RecordedInput::Run(id) => self.run(*id),
            RecordedInput::Command { by, body, made } => match self.command(step, by, body.clone(), *made) {
                Err(refusal) if refusal.code != Code::Unavailable => {
                    let was_refused_too = refusal.code == Code::AgainstRules && self.was_refused(step)?;
                    let refused =
                        Refused { time: step.time, by: by.clone(), command: body.clone(), cause: refusal.cause };
                    self.refused.extend((!was_refused_too && body["type"] != "acknowledge").then_some(refused));
                    Ok(())
                }
                played => played,
            },
        }
    }

    /// The log keeps a scorer's commands that broke the rules.
    fn was_refused(&self, step: &RecordedStep) -> Result<bool, Refusal> {
        let paging = omnium_engine::Paging { after: Some(step.after.to_string()), limit: 1 };
        let entries = self.rehearsal.original.read(&self.rehearsal.competition, |txn| txn.log(None, &paging))?;
        Ok(entries.items.iter().any(|entry| entry.details.get("refused").is_some()))
    }

    fn configure(&self, seq: Seq) -> Result<(), Refusal> {
        let Rehearsal { original, scratch, competition, lists, .. } = self.rehearsal;
        let mut document = original.read(competition, |txn| Ok(txn.document_at(seq)?))?;
        lists.apply(&mut document);
        for destination in document.get_mut("destination").and_then(Value::as_array_mut).into_iter().flatten() {
            let url = format!("{}/{}", self.listener, destination["code"].as_str().unwrap_or_default());
            let kept =
                ["code", "files", "min_interval", "severity"].map(|key| Some((key, destination.get(key)?.clone())));
            *destination = kept.into_iter().flatten().chain([("url", url.into())]).collect();
        }
        // These watch the servers by the stage clock, by which a moment can be hours.
        for (key, off) in [
            ("worker_after", json!("72h")),
            ("behind_after", json!(false)),
            ("least_servers", json!(1)),
            ("least_free_mib", json!(0)),
        ] {
            document["alerts"][key] = off;
        }
        document["alerts"].as_object_mut().and_then(|alerts| alerts.shift_remove("dead_man"));
        let settings =
            Settings::read(SavedSettings { document, ..SavedSettings::default() }).map_err(InputError::from)?;
        scratch
            .apply(&Sender::Shell, SettingsFile { settings }, ApplyOptions { dry_run: false, confirm: true })
            .map(drop)
    }

    fn run(&mut self, id: i64) -> Result<(), Refusal> {
        let Rehearsal { original, scratch, competition, .. } = self.rehearsal;
        let RawRun { origin, payloads, error } = original.read(competition, |txn| txn.run_as_it_came(id))?;
        let payloads: Vec<_> = payloads.iter().map(|(bytes, format)| (bytes.as_slice(), *format)).collect();
        let run = match error {
            Some(error) => scratch.imports().fail_run(competition, origin, error, false)?,
            None => {
                match scratch.imports().import(competition, origin, &payloads, RequestOptions::default(), |_, _| {})? {
                    ImportOutcome::Run(run) | ImportOutcome::Failed(run, _) => run,
                }
            }
        };
        self.runs.extend(run.id.map(|own| (id, own)));
        Ok(())
    }

    /// The ids of the open alerts that have the subjects and causes of these in the original.
    fn same_alerts(&self, ids: &[Value]) -> Result<Value, Refusal> {
        let Rehearsal { original, scratch, competition, clock, .. } = self.rehearsal;
        let mut theirs =
            original.read(competition, |txn| Ok(txn.alerts_opened(Timestamp::UNIX_EPOCH, clock.now())?))?;
        theirs.retain(|alert| ids.contains(&alert.id.into()));
        let ours = scratch.read(competition, |txn| txn.alerts(&omnium_engine::Paging::ALL))?.items.into_iter();
        Ok(ours
            .filter(|own| theirs.iter().any(|one| (&one.subject, &one.cause) == (&own.subject, &own.cause)))
            .map(|own| own.id)
            .collect())
    }

    /// Its sender had the right to it, and had seen what it changed.
    fn command(&mut self, step: &RecordedStep, by: &str, mut body: Value, made: Option<i64>) -> Result<(), Refusal> {
        let Rehearsal { scratch, competition, .. } = self.rehearsal;
        let sender = Sender::Person { name: by.to_owned(), role: Role::Admin, is_global: true };
        let sender = if by == Sender::Omnium.to_string() { Sender::Omnium } else { sender };
        for (name, value) in body.as_object_mut().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let own = |ids: &HashMap<i64, i64>| value.as_i64().and_then(|id| ids.get(&id).copied()).into();
            *value = match (name.as_str(), value.as_array()) {
                ("seen", _) => scratch.head(competition)?.seq.into(),
                ("run", _) => own(&self.runs),
                ("silence", _) => own(&self.silences),
                ("alerts", Some(ids)) => self.same_alerts(ids)?,
                _ => continue,
            };
        }
        // A guard that would hold it under the rehearsal's lists did not on the day, or was answered then.
        if body["type"]
            .as_str()
            .and_then(CommandType::parse)
            .is_some_and(|kind| kind.spec().is_guarded && kind != CommandType::ReplayRun)
        {
            body["confirm"] = true.into();
        }
        let is_silence = body["type"] == "silence";
        let reply = scratch.command(competition, &sender, Command::read(body, &sender)?, RequestOptions::default())?;
        self.silences.extend(is_silence.then_some((step.through, reply.seq)));
        self.runs.extend(made.zip(reply.run.and_then(|run| run.id)));
        Ok(())
    }
}
