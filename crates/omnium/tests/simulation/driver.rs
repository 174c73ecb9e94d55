//! One competition on the real engine.

use std::sync::Arc;

use omnium_core::decide::command::Command;
use omnium_core::model::id::{RecordRef, SourceCode};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};
use omnium_core::settings::SettingsFile;
use omnium_core::settings::file_name::FeedFile;
use omnium_engine::imports::{Origin, Run, RunStatus};
use omnium_engine::txn::idempotency::{Idempotency, RequestOptions};
use omnium_engine::{Engine, Paging, ReadTxn};
use serde::Serialize;
use serde_json::{Value, json};

use crate::model::Outcome;
use crate::step::{Name, Step};

pub struct Driver<'a> {
    pub engine: &'a Arc<Engine>,
    pub competition: String,
}

#[derive(Debug, PartialEq)]
pub struct Answer {
    pub outcome: Outcome,
    /// The changes and the counts, or the refusal.
    pub details: Value,
    /// The feed files that a dry run says would change.
    pub files: Option<Vec<String>>,
}

pub fn dry() -> RequestOptions {
    RequestOptions { dry_run: true, idempotency: None }
}

pub fn keyed(step_number: usize, body: &Value) -> RequestOptions {
    let idempotency = Idempotency::new(&step_number.to_string(), "", body.to_string().as_bytes()).unwrap();
    RequestOptions { dry_run: false, idempotency: Some(idempotency) }
}

pub fn sender_of(step: &Step) -> Name {
    match step {
        Step::Claim(claim) => claim.source,
        Step::Command(command) => command.person,
        Step::SetPriority { .. } => "operator",
    }
}

impl Driver<'_> {
    pub fn apply(&self, settings: &str) {
        let file = SettingsFile::read(settings, &omnium_connect::check).map_err(|(_, fault)| fault).unwrap();
        self.engine.apply(&Sender::Shell, file, Default::default()).unwrap();
    }

    pub fn import(&self, source: &str, rows: &Value, sending: RequestOptions) -> Run {
        let origin =
            Origin { source: SourceCode::new(source), input: String::new(), name: String::new(), requested_at: None };
        let taken = self.engine.imports().import(
            &self.competition,
            origin,
            &[(rows.to_string().as_bytes(), None)],
            sending,
            |_, _| {},
        );
        let Ok(omnium_engine::imports::ImportOutcome::Run(run)) = taken else { panic!("the rows were not read") };
        assert_eq!((&run.status, &run.rejected_rows[..]), (&RunStatus::Applied, &[][..]));
        run
    }

    /// `seq` is the log's number before the step.
    pub fn send(&self, step: &Step, body: &Value, seq: i64, sending: RequestOptions) -> Answer {
        let name = sender_of(step);
        if let Step::Claim(_) = step {
            let run = self.import(name, body, sending);
            let changes = run.changes.map_or_else(|| self.changes_after(seq), |changes| json!(changes));
            return Answer {
                outcome: Outcome::Done,
                details: json!({"counts": run.counts, "changes": changes}),
                files: run.files,
            };
        }
        let role = Role::parse(name.split('-').next().unwrap()).unwrap();
        let sender = Sender::Person { name: name.to_owned(), role, is_global: true };
        let reply = Command::read(body.clone(), &sender)
            .and_then(|command| self.engine.command(&self.competition, &sender, command, sending));
        match reply {
            Ok(reply) => Answer {
                outcome: if reply.waiting { Outcome::Waits } else { Outcome::Done },
                details: json!({"changes": reply.changes, "settings": reply.settings}),
                files: reply.files,
            },
            Err(refusal) => Answer {
                outcome: if refusal.code == Code::Conflict { Outcome::Stale } else { Outcome::Refused },
                details: json!({"code": refusal.code, "cause": refusal.cause}),
                files: None,
            },
        }
    }

    /// An applied run does not list its changes, but the log does.
    fn changes_after(&self, seq: i64) -> Value {
        self.read(|txn| {
            let paging = Paging { after: Some(seq.to_string()), ..Paging::ALL };
            let changes = txn.log(None, &paging)?.items.into_iter().flat_map(|entry| entry.changes);
            let bare = changes.map(|it| json!({"record": it.record, "path": it.path, "old": it.old, "new": it.new}));
            Ok(bare.collect::<Value>())
        })
    }

    fn read<T>(&self, read: impl FnOnce(&mut ReadTxn<'_>) -> Result<T, Refusal>) -> T {
        self.engine.read(&self.competition, read).unwrap()
    }

    pub fn seq(&self) -> i64 {
        self.read(|txn| Ok(txn.seq()))
    }

    /// The published records, the reasons for those in `explained`, and the open alerts. What is missing is `Null`.
    pub fn look(&self, records: &[String], explained: &[String]) -> Value {
        fn found(read: Result<impl Serialize, Refusal>) -> Value {
            json!(read.ok())
        }
        self.read(|txn| {
            let mut seen = json!({"alerts": txn.alerts(&Paging::ALL)?.items});
            seen["approvals"] = json!(txn.approvals(&Paging::ALL)?.items);
            for record in records {
                seen["records"][record] = found(txn.record(&RecordRef::parse(record).unwrap(), None));
            }
            for record in explained {
                seen["why"][record] = found(txn.why(&RecordRef::parse(record).unwrap(), None));
            }
            Ok(seen)
        })
    }

    pub fn feeds<const N: usize>(&self, names: [&str; N]) -> [String; N] {
        self.read(|txn| Ok(names.map(|name| txn.feed(&FeedFile::parse(name).unwrap()).unwrap())))
    }

    pub fn faults(&self) -> Vec<String> {
        while let Some(group) = self.engine.read(&self.competition, |txn| Ok(txn.marked_groups()?)).unwrap().pop() {
            self.engine.publishing().build_files(&self.competition, &group, &mut Default::default()).unwrap();
        }
        self.read(|txn| Ok(txn.verify()?.faults))
    }
}
