//! People's commands and settings files, for real or as a dry run, and idempotency keys.

use std::sync::Arc;

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::command::Command;
use omnium_core::decide::{Decision, Request, Verdict};
use omnium_core::digest::{Digest, to_json};
use omnium_core::id::RecordRef;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::{Role, Sender};
use omnium_core::settings::{SettingChange, SettingsFile};
use omnium_core::state::Read;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dry_run::Rehearsed;
use crate::store::{Db, Row, cells};
use crate::view::{Standing, View};
use crate::{Engine, Run, Shared, save};

const MOST_KEY_BYTES: usize = 255;

#[derive(Clone, Debug, Default)]
pub struct Sending {
    pub dry_run: bool,
    pub idempotency: Option<Idempotency>,
}

#[derive(Clone, Debug)]
pub struct Idempotency {
    key: String,
    request: Digest,
}

impl Idempotency {
    /// `route` and `body` are what must be the same when the key comes again.
    pub fn new(key: &str, route: &str, body: &[u8]) -> Result<Self, Refusal> {
        if key.is_empty() || key.len() > MOST_KEY_BYTES {
            return Err(Refusal::new(
                Code::Invalid,
                "an idempotency key has 1 to 255 bytes",
                "use a UUID, or a counter of your own",
            ));
        }
        Ok(Self { key: key.to_owned(), request: Digest::of(&(route, Digest::of_bytes(body))) })
    }
}

/// What an idempotency key has been used for.
pub(crate) enum Earlier<T> {
    Nothing,
    Answered(T),
    /// A run that began and did not end.
    Unfinished(i64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordChange {
    pub record: RecordRef,
    pub path: String,
    pub old: Value,
    pub new: Value,
}

impl RecordChange {
    pub(crate) fn all_of(decision: &Decision) -> impl Iterator<Item = Self> {
        decision.records.iter().flat_map(|changed| {
            changed.changes.iter().map(|change| Self {
                record: changed.record.clone(),
                path: change.path.clone(),
                old: change.old.clone(),
                new: change.new.clone(),
            })
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The log's number after the command.
    pub seq: Seq,
    pub changes: Vec<RecordChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<SettingChange>,
    /// Whether it waits for a second person.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waiting: bool,
    /// Whether its device had sent it before, so that nothing was done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeat: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// For a command on a run, that run, or the replay that it made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Box<Run>>,
    /// For a dry run, the feed files that would change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    /// For a dry run, the destinations that it would touch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destinations: Option<Vec<String>>,
    /// For a dry run, why files could then not be built.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub build_errors: Vec<String>,
}

impl Reply {
    fn of(request: &Request, decision: &Decision, rehearsed: Option<Rehearsed>) -> Self {
        let build_errors = rehearsed.as_ref().map(|rehearsed| rehearsed.build_errors.clone()).unwrap_or_default();
        let (files, destinations) = rehearsed.map(|rehearsed| (rehearsed.files, rehearsed.destinations)).unzip();
        Self {
            seq: decision.signed.seq - i64::from(!save::is_logged(request, decision)),
            changes: RecordChange::all_of(decision).collect(),
            settings: decision.setting_changes.clone(),
            waiting: decision.waits,
            repeat: decision.verdict == Verdict::Repeat,
            warnings: decision.warnings.clone(),
            run: None,
            files,
            destinations,
            build_errors,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Applied {
    pub competition: String,
    pub created: bool,
    #[serde(flatten)]
    pub reply: Reply,
    pub kept: Vec<Kept>,
    pub warnings: Vec<String>,
}

/// A setting that was changed live, and stays so.
#[derive(Clone, Debug, Serialize)]
pub struct Kept {
    pub key: String,
    pub value: Value,
    pub in_file: Value,
}

impl View<'_> {
    pub(crate) fn uses_of<'k>(
        &mut self,
        keys: impl IntoIterator<Item = (&'k Sender, &'k Idempotency)>,
    ) -> Read<Vec<Vec<Row>>> {
        let sql = "SELECT request, run, reply FROM idempotency WHERE competition = ?1 AND sender = ?2 AND key = ?3";
        self.db
            .recall_each(sql, keys.into_iter().map(|(sender, keyed)| cells![self.id, sender.to_string(), &keyed.key]))
    }

    pub(crate) fn earlier<T: DeserializeOwned>(
        &mut self,
        sender: &Sender,
        sending: &Sending,
    ) -> Result<Earlier<T>, Refusal> {
        let Some(keyed @ Idempotency { request, .. }) = &sending.idempotency else { return Ok(Earlier::Nothing) };
        match self.uses_of([(sender, keyed)])?.concat().pop() {
            None => Ok(Earlier::Nothing),
            Some(row) if row.text(0) != request.as_str() => Err(Refusal::new(
                Code::KeyReused,
                "this idempotency key came before with another body",
                "give each request its own key",
            )),
            Some(row) => Ok(row.json::<Option<T>>(2)?.map_or(Earlier::Unfinished(row.int(1)), Earlier::Answered)),
        }
    }

    pub(crate) fn remember(
        &mut self,
        sender: &Sender,
        sending: &Sending,
        run: Option<i64>,
        reply: Option<&impl Serialize>,
    ) -> Read<()> {
        let row = |keyed: &Idempotency| {
            cells![self.id, sender.to_string(), &keyed.key, keyed.request.as_str(), self.now, run, reply.map(to_json)]
        };
        self.db.defer_each(
            "INSERT INTO idempotency (competition, sender, key, request, time, run, reply) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT (competition, sender, key) DO UPDATE SET reply = excluded.reply",
            sending.idempotency.as_ref().map(row),
        )
    }

    fn answer(&mut self, sender: &Sender, request: &Request, dry_run: bool) -> Result<(Reply, Decision), Refusal> {
        let (mut decision, rehearsed) = if dry_run {
            let mut decisions = Vec::new();
            let mut rehearsed =
                self.rehearse([Ok((sender.clone(), request.clone()))].into_iter(), false, true, |decision| {
                    decisions.push(decision)
                })?;
            if let Request::Command(command) = request {
                self.check_order(command)?;
                decisions.iter().try_for_each(|decision| self.check_alert_order(decision))?;
                rehearsed.destinations.extend(command.destination().map(str::to_owned));
                rehearsed.files.extend(self.files_ordered(command)?);
            }
            (decisions.swap_remove(0), Some(rehearsed))
        } else {
            let decision = self.decide(sender, request)?;
            if let Request::Command(command) = request {
                self.check_order(command)?;
            }
            self.check_alert_order(&decision)?;
            self.keep_alert_order(&decision)?;
            self.save(request, &decision)?;
            self.keep_reread(request)?;
            self.hear_scorers(&decision)?;
            self.review_open_silences()?;
            (decision, None)
        };
        decision.warnings.extend(self.doubt_of_alert_order(&decision)?);
        Ok((Reply::of(request, &decision, rehearsed), decision))
    }

    fn apply(&mut self, sender: &Sender, file: &SettingsFile, dry_run: bool) -> Result<Applied, Refusal> {
        let created = self.seq == 0;
        let (reply, decision) = self.answer(sender, &Request::Apply(Box::new(file.clone())), dry_run)?;
        let kept =
            decision.kept.into_iter().map(|SettingChange { key, old, new }| Kept { key, value: new, in_file: old });
        let settings = decision.settings.unwrap_or_else(|| self.settings.clone());
        let warnings = omnium_core::feed::doubts(self, &settings)?;
        Ok(Applied { competition: file.settings.code.clone(), created, reply, kept: kept.collect(), warnings })
    }
}

fn unless_refused((reply, decision): (Reply, Decision)) -> Result<Reply, Refusal> {
    match decision.verdict {
        Verdict::Refused(refusal) => Err(refusal),
        Verdict::Taken | Verdict::Repeat => Ok(reply),
    }
}

/// A competition that is not there yet, with the id that it would get.
fn unborn<'a>(db: &'a mut Db, shared: &'a Shared, file: &SettingsFile) -> Read<Option<View<'a>>> {
    if db.one("SELECT id FROM competition WHERE code = ?1", cells![&file.settings.code])?.is_some() {
        return Ok(None);
    }
    let id = db.number("SELECT max(id) FROM competition", Vec::new())? + 1;
    let settings = Arc::new(file.settings.unborn());
    let standing = Standing { id, seq: 0, logged: Timestamp::UNIX_EPOCH, settings, settings_seq: 0, access: 0 };
    Ok(Some(View::of(db, shared, standing)))
}

impl Engine {
    pub fn command(
        self: &Arc<Self>,
        competition: &str,
        sender: &Sender,
        command: Command,
        sending: Sending,
    ) -> Result<Reply, Refusal> {
        if command.run().is_some() {
            return self.order_run(competition, sender, command, sending);
        }
        let (sender, request) = (sender.clone(), Request::Command(command));
        if sending.dry_run {
            return self.read(competition, |view| unless_refused(view.answer(&sender, &request, true)?));
        }
        self.write(competition, move |view| {
            if let Earlier::Answered(reply) = view.earlier(&sender, &sending)? {
                return Ok(Ok(reply));
            }
            // A refusal by the rules of a sport has been logged, so it must not undo the transaction.
            let reply = unless_refused(view.answer(&sender, &request, false)?);
            reply.iter().try_for_each(|reply| view.remember(&sender, &sending, None, Some(reply)))?;
            Ok(reply)
        })?
    }

    /// Creates the file's competition, or changes the keys in which the file differs from the last one applied.
    pub fn apply(&self, sender: &Sender, file: SettingsFile, dry_run: bool) -> Result<Applied, Refusal> {
        sender.require(Role::Admin, "apply a settings file")?;
        let (sender, code) = (sender.clone(), file.settings.code.clone());
        if dry_run {
            return self.read_global(|db| match unborn(db, &self.shared, &file)? {
                Some(mut view) => view.apply(&sender, &file, true),
                None => View::open(db, &self.shared, &code)?.apply(&sender, &file, true),
            });
        }
        self.write_global(move |db, shared| match unborn(db, shared, &file)? {
            Some(mut view) => {
                let sql = "INSERT INTO competition (id, code, seq, time, settings_seq, settings_digest) VALUES (?1, ?2, 0, 0, 0, '')";
                view.db.write(sql, cells![view.id, &code])?;
                view.apply(&sender, &file, false)
            }
            None => View::locked(db, shared, &code)?.apply(&sender, &file, false),
        })
    }
}
