//! One competition on the real engine, with a clock that moves only when it is told to. A test reads as who said what,
//! then the value and its owner. Every desk is verified when its test ends.

use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use omnium_core::decide::command::Command;
use omnium_core::model::id::{Id, Kind, RecordRef, SourceCode};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};
use omnium_core::settings::SettingsFile;
use omnium_engine::commands::{Applied, Reply};
use omnium_engine::imports::{ImportOutcome, Origin, Run};
use omnium_engine::operations::AttemptRecord;
use omnium_engine::publishing::{Attempt, BuildCache};
use omnium_engine::txn::idempotency::RequestOptions;
use omnium_engine::{Engine, Paging, ReadTxn};
use serde::Serialize;
use serde_json::{Value, json};

use super::database::Database;

pub const GAMES: &str = "games";
pub const DRY: RequestOptions = RequestOptions { dry_run: true, idempotency: None };

pub struct Desk {
    pub engine: Arc<Engine>,
    pub database: Database,
    now: Arc<Mutex<Timestamp>>,
    build_cache: Mutex<BuildCache>,
    /// A test that damages the store on purpose turns this off.
    pub is_sound: bool,
}

#[derive(Debug)]
pub struct Sent {
    pub file: String,
    pub version: i64,
    pub body: String,
}

pub struct Owner(&'static str);

pub fn from(source: &'static str) -> Owner {
    Owner(source)
}

pub fn sides() -> Value {
    json!([{"competitor": "home"}, {"competitor": "away"}])
}

pub fn score(home: u32, away: u32) -> Value {
    json!([{"competitor": "home", "score": home.to_string()}, {"competitor": "away", "score": away.to_string()}])
}

pub fn live(home: u32, away: u32) -> Value {
    json!({"status": "live", "result": score(home, away)})
}

pub fn finished(home: u32, away: u32) -> Value {
    json!({"status": "finished", "result": score(home, away)})
}

pub fn official(home: u32, away: u32) -> Value {
    with(finished(home, away), json!({"official": true}))
}

pub fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

pub fn to_value(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap()
}

/// One member of each item of a list.
pub fn column(items: &Value, member: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[member].clone()).collect()
}

/// A name without a kind is a fixture's.
pub fn record(name: &str) -> RecordRef {
    RecordRef::parse(name).or_else(|_| RecordRef::parse(&format!("fixture/{name}"))).unwrap()
}

pub fn row(name: &str, fields: Value) -> Value {
    let record = record(name);
    with(json!({"kind": record.kind, "key": record.id}), fields)
}

/// The role is the start of the name: `operator`, `supervisor-2`.
pub fn person(name: &str) -> Sender {
    Sender::Person {
        name: name.to_owned(),
        role: Role::parse(name.split('-').next().unwrap()).unwrap(),
        is_global: true,
    }
}

/// `rest` goes on from the keys of `[competition]`.
pub fn settings(rest: &str) -> String {
    format!("format = 1\n[competition]\ncode = \"{GAMES}\"\n{rest}")
}

pub fn sources<const N: usize>(codes: [&str; N]) -> String {
    codes.map(|code| format!("\n[[source]]\ncode = \"{code}\"\n")).concat()
}

impl Desk {
    pub fn with_sources<const N: usize>(codes: [&str; N]) -> Self {
        Self::with(&sources(codes))
    }

    pub fn with(rest: &str) -> Self {
        Self::starting("2026-09-27T10:00:00Z".parse().unwrap(), rest)
    }

    pub fn starting(time: Timestamp, rest: &str) -> Self {
        let (database, now) = (Database::new(), Arc::new(Mutex::new(time)));
        let clock = now.clone();
        let desk = Self {
            engine: database.open(Arc::new(move || *clock.lock().unwrap())),
            database,
            now,
            build_cache: Mutex::default(),
            is_sound: true,
        };
        desk.apply(rest).unwrap();
        desk
    }

    pub fn apply(&self, rest: &str) -> Result<Applied, Refusal> {
        let file = SettingsFile::read(&settings(rest), &omnium_connect::check).map_err(|(_, fault)| fault)?;
        self.engine.apply(&Sender::Shell, file, Default::default())
    }

    /// Moves the clock, and lets the watcher look.
    pub fn wait(&self, time: &str) -> &Self {
        *self.now.lock().unwrap() += time.parse::<SignedDuration>().unwrap();
        self.engine.imports().watch(GAMES).unwrap();
        self
    }

    pub fn import(&self, source: &str, bytes: impl AsRef<[u8]>, sending: RequestOptions) -> Result<Run, Refusal> {
        self.import_watched(source, bytes.as_ref(), sending, |_, _| {})
    }

    pub fn import_watched(
        &self,
        source: &str,
        bytes: &[u8],
        sending: RequestOptions,
        progress: impl FnMut(usize, usize),
    ) -> Result<Run, Refusal> {
        let settings = self.engine.settings(GAMES)?;
        let (source, input) = source.split_once('/').map_or((source, None), |(source, input)| (source, Some(input)));
        let source = settings.source(source)?;
        let origin = Origin {
            source: source.code.clone(),
            input: source.input(input)?.code.clone(),
            name: "file".to_owned(),
            asked: None,
        };
        match self.engine.imports().import(GAMES, origin, &[(bytes, None)], sending, progress)? {
            ImportOutcome::Run(run) => Ok(run),
            ImportOutcome::Failed(_, refusal) => Err(refusal),
        }
    }

    /// All of a kind.
    pub fn list(&self, kind: &str) -> Value {
        let kind = Kind::parse(kind).unwrap();
        self.read(|txn| txn.list(kind, &Default::default(), None, &Paging::ALL))["items"].take()
    }

    pub fn run(&self, source: &str, bytes: impl AsRef<[u8]>) -> Run {
        self.import(source, bytes, RequestOptions::default()).unwrap()
    }

    #[track_caller]
    pub fn load(&self, source: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let run = self.run(source, bytes);
        assert_eq!((run.rejected_rows, run.held_because), (Vec::new(), None));
        self
    }

    #[track_caller]
    pub fn claim(&self, source: &str, name: &str, fields: Value) -> &Self {
        self.load(source, row(name, fields).to_string())
    }

    /// A command that needs `seen` and has none has seen everything.
    pub fn send(&self, name: &str, mut command: Value, sending: RequestOptions) -> Result<Reply, Refusal> {
        if ["edit", "make_official", "accept", "approve_result"].iter().any(|kind| command["type"] == *kind) {
            command.as_object_mut().unwrap().entry("seen").or_insert(self.seq().into());
        }
        self.engine.command(GAMES, &person(name), Command::read(command, &person(name))?, sending)
    }

    pub fn by(&self, name: &str, command: Value) -> Result<Reply, Refusal> {
        self.send(name, command, RequestOptions::default())
    }

    #[track_caller]
    pub fn command(&self, command: Value) -> &Self {
        self.by("supervisor", command).unwrap();
        self
    }

    /// A command that has only a record.
    #[track_caller]
    pub fn order(&self, kind: &str, name: &str) -> &Self {
        self.command(json!({"type": kind, "record": record(name)}))
    }

    #[track_caller]
    pub fn edit(&self, name: &str, set: Value) -> &Self {
        self.command(json!({"type": "edit", "record": record(name), "set": set}))
    }

    #[track_caller]
    pub fn rank(&self, group: &str, sources: &[&str]) -> &Self {
        self.command(json!({"type": "set_priority", "group": group, "sources": sources}))
    }

    /// The command is refused, and nothing is written.
    #[track_caller]
    pub fn refuses(&self, name: &str, command: Value, code: Code) -> Refusal {
        let seq = self.seq();
        let refusal = self.by(name, command).unwrap_err();
        assert_eq!((refusal.code, self.seq()), (code, seq), "{refusal}");
        refusal
    }

    #[track_caller]
    pub fn read<T: Serialize, E: Into<Refusal>>(&self, read: impl FnOnce(&mut ReadTxn<'_>) -> Result<T, E>) -> Value {
        to_value(self.engine.read(GAMES, |txn| read(txn).map_err(Into::into)).unwrap())
    }

    pub fn seq(&self) -> i64 {
        self.engine.read(GAMES, |txn| Ok(txn.seq())).unwrap()
    }

    /// `Null` for a record that is not published.
    pub fn show(&self, name: &str) -> Value {
        self.read(|txn| Ok::<_, Refusal>(txn.record(&record(name), None).ok()))
    }

    pub fn why(&self, name: &str) -> Value {
        self.read(|txn| txn.why(&record(name), None))
    }

    pub fn feed_text(&self, name: &str) -> String {
        self.engine.read(GAMES, |txn| txn.feed(&txn.file(name)?)).unwrap()
    }

    pub fn feed(&self, name: &str) -> Value {
        serde_json::from_str::<Value>(&self.feed_text(name)).unwrap()["items"].take()
    }

    pub fn alerts(&self) -> Value {
        self.read(|txn| txn.alerts(&Paging::ALL))["items"].take()
    }

    pub fn overrides(&self) -> Value {
        self.read(|txn| txn.overrides(&Paging::ALL))["items"].take()
    }

    #[track_caller]
    pub fn expect(&self, name: &str, field: &str, value: impl Serialize, Owner(source): Owner) -> &Self {
        let (published, why, value) = (self.show(name), self.why(name), to_value(value));
        let published = published.pointer(&format!("/{field}")).unwrap_or(&Value::Null);
        assert_eq!((published, &why["fields"][field]["source"]), (&value, &json!(source)), "{name} {field}");
        assert_eq!(why["fields"][field]["value"], value, "why differs from what is published");
        self
    }

    #[track_caller]
    pub fn expect_result(&self, name: &str, status: &str, version: u64, correction: bool) -> &Self {
        let published = self.show(name);
        let marks = ["result_status", "version", "correction"].map(|mark| &published[mark]);
        assert_eq!(json!(marks), json!([status, version, correction]), "{name}");
        self
    }

    #[track_caller]
    pub fn expect_alerts(&self, kinds: &[&str]) -> &Self {
        let alerts = self.alerts();
        assert_eq!(column(&alerts, "kind"), json!(kinds), "{alerts:#}");
        self
    }

    /// Builds the files that are marked, and gives their names.
    pub fn build(&self) -> Vec<String> {
        let mut built = Vec::new();
        while let Some(group) = self.engine.read(GAMES, |txn| Ok(txn.marked_groups()?)).unwrap().pop() {
            built.extend(
                self.engine.publishing().build_files(GAMES, &group, &mut self.build_cache.lock().unwrap()).unwrap(),
            );
        }
        built.sort();
        built
    }

    /// Builds the files, and gives those that the first destination lacks, as if they had been sent.
    pub fn deliver(&self) -> Vec<Sent> {
        self.build();
        let destination = self.engine.settings(GAMES).unwrap().destinations[0].clone();
        let lacking = |txn: &mut ReadTxn<'_>| {
            let names = txn.queues(&[&destination])?.concat().into_iter().filter(|one| one.lacks().is_some());
            let sent = names.map(|one| {
                let stored = txn.stored_version(&one.file).unwrap().unwrap();
                Sent { file: one.file, version: stored.version, body: stored.body }
            });
            Ok(sent.collect::<Vec<_>>())
        };
        let mut sent = self.engine.read(GAMES, lacking).unwrap();
        sent.sort_by(|a, b| a.file.cmp(&b.file));
        let tried = sent.iter().map(|Sent { file, version, .. }| AttemptRecord {
            destination: destination.code.as_str().into(),
            seen: self.seq(),
            file: file.as_str().into(),
            attempt: Attempt { time: self.engine.now(), version: *version, milliseconds: 0, error: None },
            is_of_host: false,
            is_gone: false,
            may_land: false,
        });
        self.engine.publishing().record_attempts(GAMES, None, Arc::new(tried.collect())).unwrap();
        sent
    }

    pub fn faults(&self) -> Vec<String> {
        self.build();
        self.engine.read(GAMES, |txn| Ok(txn.verify()?.faults)).unwrap()
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        if self.is_sound && !std::thread::panicking() {
            assert_eq!(self.faults(), [""; 0]);
        }
    }
}

/// The record that a source with keys of its own has under a key.
pub fn own(kind: &str, source: &str, key: &str) -> String {
    format!("{kind}/{}", Id::of_key(key, Some(&SourceCode::new(source))))
}
