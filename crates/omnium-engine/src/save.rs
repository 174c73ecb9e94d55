//! Decides a request against the store, and saves the decision: claims, records, changes, log entry and alerts.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use omnium_core::change::Change;
use omnium_core::decide::{self, ChangedRecord, Decision, Occasion, Request, SavedClaim};
use omnium_core::digest::{Digest, to_json};
use omnium_core::feed::{self, FeedFile};
use omnium_core::overlay::Overlay;
use omnium_core::refusal::Refusal;
use omnium_core::sender::Sender;
use omnium_core::state::Read;
use omnium_core::undo;
use serde_json::{Value, json};

use crate::store::cells;
use crate::view::View;

/// Log times never go back, even if the clock does, so that a time names one place in the log.
const LEAST_STEP: SignedDuration = SignedDuration::from_micros(1);
/// A whole sheet is saved once the steps since the last add up to this many sheets. A past read undoes no more.
const SHEETS_BETWEEN_WHOLE_ONES: usize = 2;

/// A person's command is always logged. Rows and files are logged when they change something.
pub(crate) fn is_logged(request: &Request, decision: &Decision) -> bool {
    matches!(request, Request::Command(_)) || decision.changes_anything()
}

impl View<'_> {
    fn log_time(&self) -> jiff::Timestamp {
        self.now.max(self.logged.checked_add(LEAST_STEP).unwrap_or(self.logged))
    }

    /// Decides and saves. The competition must be locked.
    pub(crate) fn carry_out(&mut self, sender: &Sender, request: &Request) -> Result<Decision, Refusal> {
        let settings = self.settings.clone();
        let occasion =
            Occasion { settings: &settings, sender, seq: self.seq, now: self.log_time(), check: self.shared.check };
        let decision = decide::decide(self, &occasion, request)?;
        self.save_claims(&decision.claims)?;
        if is_logged(request, &decision) {
            self.save_entry(request, &decision)?;
            self.save_records(&decision)?;
            self.change_alerts(&decision.alerts)?;
            self.touch_files(&decision.records, &settings)?;
        }
        Ok(decision)
    }

    /// Decides the requests one after another through the same code, saves nothing, and lists the files that would change.
    pub(crate) fn rehearse(
        &mut self,
        sender: &Sender,
        requests: &[Request],
    ) -> Result<(Vec<Decision>, Vec<String>), Refusal> {
        let (mut settings, mut seq, now, check) = (self.settings.clone(), self.seq, self.log_time(), self.shared.check);
        let old_zone = settings.timezone.clone();
        let mut state = Overlay::new(self);
        let (mut decisions, mut reached) = (Vec::new(), BTreeSet::new());
        for request in requests {
            let decision =
                decide::decide(&mut state, &Occasion { settings: &settings, sender, seq, now, check }, request)?;
            state.absorb(&decision);
            seq += i64::from(is_logged(request, &decision));
            settings = decision.settings.clone().unwrap_or(settings);
            reached.extend(feed::files_reached(&mut state, &settings.timezone, &decision.records)?);
            decisions.push(decision);
        }
        if settings.timezone != old_zone {
            reached.extend(feed::all_files(&mut state, &old_zone)?);
            reached.extend(feed::all_files(&mut state, &settings.timezone)?);
        }
        let digests = |state: &mut Overlay<'_>| -> Read<BTreeMap<&FeedFile, Digest>> {
            reached.iter().map(|file| Ok((file, Digest::of_bytes(feed::build(state, file)?.as_bytes())))).collect()
        };
        let after = digests(&mut state)?;
        let before = digests(&mut Overlay::new(self))?;
        Ok((decisions, reached.iter().filter(|file| before[file] != after[file]).map(FeedFile::to_string).collect()))
    }

    fn save_claims(&mut self, claims: &[SavedClaim]) -> Read<()> {
        let id = self.id;
        let key_and_order = |SavedClaim { record, claim, .. }: &SavedClaim| {
            cells![id, record, claim.id.as_str(), claim.order.epoch, claim.order.own, claim.order.run, claim.order.row]
        };
        let whole = |saved: &SavedClaim| {
            let mut cells = key_and_order(saved);
            cells.extend(cells![&saved.claim.source, &saved.claim.input, to_json(&saved.claim.statement)]);
            cells
        };
        self.db.write_each(
            "INSERT INTO claim (competition, record, id, epoch, own, run, number, first_run, source, input, statement)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?6, ?8, ?9, ?10)",
            claims.iter().filter(|saved| saved.is_new).map(whole),
        )?;
        self.db.write_each(
            "UPDATE claim SET epoch = ?4, own = ?5, run = ?6, number = ?7 WHERE competition = ?1 AND record = ?2 AND id = ?3",
            claims.iter().filter(|saved| !saved.is_new).map(key_and_order),
        )
    }

    fn save_entry(&mut self, request: &Request, decision: &Decision) -> Read<()> {
        let (kind, mut details) = match request {
            Request::Command(command) => (command.kind.name(), Value::Object(command.members().clone())),
            Request::Rows(batch) => ("import", json!({"source": batch.source, "input": batch.input, "run": batch.run})),
            Request::Apply(_) => ("apply", json!({})),
        };
        if let Some(details) = details.as_object_mut() {
            details.retain(|name, value| name != "reason" && *value != "");
            details
                .extend(decision.settings.as_ref().map(|_| ("settings".to_owned(), json!(decision.setting_changes))));
            details.extend(decision.waits.then(|| ("waiting".to_owned(), true.into())));
        }
        let signed = &decision.signed;
        (self.seq, self.logged) = (signed.seq, signed.time);
        self.db.write(
            "INSERT INTO log (competition, seq, time, sender, type, reason, details) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            cells![self.id, signed.seq, signed.time, &signed.by, kind, signed.reason.as_ref(), details.to_string()],
        )?;
        self.db.write(
            "UPDATE competition SET seq = ?2, time = ?3 WHERE id = ?1",
            cells![self.id, signed.seq, signed.time],
        )?;
        let Some(settings) = &decision.settings else { return Ok(()) };
        self.settings = settings.clone();
        let saved = to_json(&settings.saved);
        let digest = Digest::of_bytes(saved.as_bytes());
        self.db.write(
            "INSERT INTO setting (competition, seq, saved) VALUES (?1, ?2, ?3)",
            cells![self.id, signed.seq, saved],
        )?;
        self.db.write("UPDATE competition SET settings_digest = ?2 WHERE id = ?1", cells![self.id, digest.as_str()])
    }

    fn save_records(&mut self, decision: &Decision) -> Read<()> {
        let (id, seq) = (self.id, self.seq);
        let older = decision.records.iter().filter(|changed| changed.before.exists());
        let sql = "SELECT undo_bytes FROM record WHERE competition = ?1 AND record = ?2";
        let mut undo_bytes = self.db.query_each(sql, older.map(|changed| cells![id, &changed.record]))?.into_iter();
        let (mut records, mut changes) = (Vec::new(), Vec::new());
        for ChangedRecord { record, before, after, changes: published_changes } in &decision.records {
            let (sheet, published) = (to_json(after), after.published.as_ref().map(to_json));
            let (mut step, mut bytes) = (undo::whole(&Value::Null).to_string(), 0);
            if before.exists() {
                let old = undo::to_value(before);
                step = undo::step(&old, &undo::to_value(after)).to_string();
                let held = undo_bytes.next().and_then(|rows| usize::try_from(rows.first()?.int(0)).ok());
                bytes = held.unwrap_or(0) + step.len();
                if bytes > SHEETS_BETWEEN_WHOLE_ONES * (sheet.len() + published.as_ref().map_or(0, String::len)) {
                    (step, bytes) = (undo::whole(&old).to_string(), 0);
                }
            }
            let (is_published, is_removed) =
                (!published_changes.is_empty(), published_changes.iter().any(Change::removes_record));
            changes.push(cells![
                id,
                record,
                seq,
                is_published,
                is_removed,
                bytes == 0,
                step,
                to_json(published_changes)
            ]);
            records.push(cells![id, record, bytes, published, sheet]);
        }
        self.db.write_each(
            "INSERT INTO record (competition, record, undo_bytes, published, sheet) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (competition, record) DO UPDATE
             SET undo_bytes = excluded.undo_bytes, published = excluded.published, sheet = excluded.sheet",
            records,
        )?;
        self.db.write_each(
            "INSERT INTO change (competition, record, seq, is_published, is_removed, is_whole, undo, changes)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            changes,
        )?;
        let tags = |gained: bool| {
            let these = decision.tags.iter().filter(move |(.., has_it)| *has_it == gained);
            these.map(move |(tag, record, _)| cells![id, tag.as_str(), record])
        };
        self.db.write_each("DELETE FROM tag WHERE competition = ?1 AND tag = ?2 AND record = ?3", tags(false))?;
        self.db.write_each("INSERT INTO tag (competition, tag, record) VALUES (?1, ?2, ?3)", tags(true))
    }
}
