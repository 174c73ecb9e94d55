//! Builds marked files, and gives a new version to those whose bytes differ. One that fails keeps its last good
//! version, and stays marked.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use omnium_core::Seq;
use omnium_core::base::digest::Digest;
use omnium_core::base::error::StoreResult;
use omnium_core::feed::Rendered;
use omnium_core::model::alert::{Alert, AlertChange, AlertKind};
use omnium_core::model::refusal::Refusal;
use omnium_core::settings::file_name::{FeedFile, is_custom_group};

use super::BuildCache;
use super::mark::named_files;
use crate::db::params;
use crate::publishing::Publishing;
use crate::txn::{ReadTxn, WriteTxn};

const MAX_FILES_A_BUILD: usize = 200;
/// A build stops early past either, which bounds its memory, the time for which saving it holds up commands, and the
/// wait of a file that is marked meanwhile.
const MAX_BYTES_A_BUILD: usize = 4 * 1024 * 1024;
const MAX_BUILD: Duration = Duration::from_millis(100);
/// A change of the records or the settings has it tried at once.
const REST_AFTER_FAILURE: SignedDuration = SignedDuration::from_secs(5);

struct Built {
    file: FeedFile,
    outcome: Result<(Digest, Rendered), Refusal>,
}

/// What was built from one picture of the competition.
struct BuiltFiles {
    seq: Seq,
    time: Timestamp,
    files: Vec<Built>,
}

impl Publishing<'_> {
    /// Builds some of a lane's marked files, and returns their names. Those that clients have come before new ones, and
    /// those that have waited longest first.
    pub fn build_files(
        &self,
        competition: &str,
        group: &str,
        build_cache: &mut BuildCache,
    ) -> Result<Vec<String>, Refusal> {
        let _span = tracing::info_span!("build", competition, group).entered();
        let batch = self.engine.read(competition, |txn| Ok(txn.build_marked(group, build_cache)?))?;
        let names: Vec<String> = batch.files.iter().map(|built| built.file.to_string()).collect();
        if !names.is_empty() {
            self.engine.write(competition, move |txn| Ok(txn.save_files(&batch)?))?;
        }
        Ok(names)
    }
}

impl ReadTxn<'_> {
    /// Those that have files to be built now.
    pub fn marked_groups(&mut self) -> StoreResult<Vec<String>> {
        let sql = "SELECT DISTINCT lane FROM file WHERE competition = ?1 AND touched > built AND not_before <= ?2";
        self.db.texts(sql, params![self.id, self.now])
    }

    fn build_marked(&mut self, group: &str, build_cache: &mut BuildCache) -> StoreResult<BuiltFiles> {
        let sql = "SELECT name FROM file WHERE competition = ?1 AND lane = ?2 AND touched > built AND not_before <= ?3
                   ORDER BY error IS NOT NULL, built = 0, marked LIMIT ?4";
        let names = self.db.texts(sql, params![self.id, group, self.now, MAX_FILES_A_BUILD])?;
        let marked: Vec<FeedFile> = names.iter().filter_map(|name| self.settings.file(name).ok()).collect();
        let mut batch = BuiltFiles { seq: self.seq, time: self.logged, files: Vec::new() };
        let mut bytes = 0;
        let start = Instant::now();
        build_cache.build(self, |build| {
            for file in marked {
                let outcome = build(&file).map(|built| (Digest::of_bytes(built.body.as_bytes()), built));
                bytes += outcome.as_ref().map_or(0, |(_, built)| built.body.len());
                batch.files.push(Built { file, outcome });
                if bytes > MAX_BYTES_A_BUILD || start.elapsed() > MAX_BUILD {
                    break;
                }
            }
        })?;
        Ok(batch)
    }
}

impl WriteTxn<'_> {
    fn save_files(&mut self, BuiltFiles { seq, time, files }: &BuiltFiles) -> StoreResult<()> {
        let id = self.id;
        let seq = *seq;
        let sql = "SELECT digest, version, error, is_blank, marked FROM file
                   WHERE competition = ?1 AND name = ?2 AND built < ?3 AND touched > 0";
        let stored = self.db.query_each(sql, files.iter().map(|built| params![id, built.file.to_string(), seq]))?;
        let number = self.db.number("SELECT builds FROM competition WHERE id = ?1", params![id])? + 1;
        let mut done = Vec::new();
        let mut failed = Vec::new();
        let mut bodies = Vec::new();
        let mut versions = Vec::new();
        let mut named = None;
        let mut has_mended = false;
        for (Built { file, outcome }, stored) in files.iter().zip(&stored) {
            let (name, Some(stored)) = (file.to_string(), stored.first()) else { continue };
            let (digest, Rendered { body, is_empty }) = match outcome {
                Ok(built) => built,
                Err(Refusal { cause, hint, .. }) => {
                    let again = self.now.checked_add(REST_AFTER_FAILURE).unwrap_or(self.now);
                    if stored.maybe_text(2)?.is_none() && failed.is_empty() {
                        tracing::warn!(competition = self.settings.code, "cannot build {name}: {cause}; {hint}");
                    }
                    failed.push(params![id, name, format!("{cause}; {hint}"), again, seq]);
                    continue;
                }
            };
            has_mended |= stored.maybe_text(2)?.is_some();
            let differs = stored.text(0)? != digest.as_str();
            let is_blank = stored.flag(3)? && *is_empty && !file.always_exists();
            let is_new = match stored.int(1)? {
                0 => !is_blank || named.get_or_insert_with(|| named_files(&self.settings)).contains(file),
                _ => differs,
            };
            bodies.extend(differs.then(|| params![id, &name, body]));
            if is_new {
                versions.push(params![id, &name, seq, stored.time(4)?]);
            }
            done.push(params![id, name, seq, digest.as_str(), is_blank, *time]);
        }
        let has_alerts_to_review = has_mended || !failed.is_empty();
        self.write_each(
            "UPDATE file SET built = ?3, digest = ?4, is_blank = ?5, marked = ?6, error = NULL
             WHERE competition = ?1 AND name = ?2",
            done,
        )?;
        self.write_each(
            "UPDATE file SET error = ?3, not_before = CASE WHEN touched > ?5 THEN not_before ELSE ?4 END
             WHERE competition = ?1 AND name = ?2",
            failed,
        )?;
        self.write_each(
            "INSERT INTO file_body (competition, name, body) VALUES (?1, ?2, ?3)
             ON CONFLICT (competition, name) DO UPDATE SET body = excluded.body",
            bodies,
        )?;
        self.write_each(
            "UPDATE competition SET builds = ?2 WHERE id = ?1",
            Vec::from_iter(versions.first().map(|_| params![id, number])),
        )?;
        self.write_each(
            "UPDATE file SET version = ?3, changed = ?4, number = ?5 WHERE competition = ?1 AND name = ?2",
            versions.iter().map(|version| [version.clone(), params![number]].concat()).collect(),
        )?;
        self.write_each(
            "INSERT INTO file_version (competition, name, version, time) VALUES (?1, ?2, ?3, ?4)",
            versions,
        )?;
        if has_alerts_to_review { self.review_build_alerts() } else { Ok(()) }
    }

    /// One alert for each client's feed that has files which cannot be built, and one for the standard files.
    pub(super) fn review_build_alerts(&mut self) -> StoreResult<()> {
        let sql = "SELECT lane, name, error FROM file
                   WHERE competition = ?1 AND touched > built AND error IS NOT NULL ORDER BY name";
        let rows = self.query(sql, params![self.id])?;
        let open = self.alerts_of(&[AlertKind::BuildFailing])?;
        let mut failing: BTreeMap<String, Vec<_>> = open.into_iter().map(|open| (open.subject, Vec::new())).collect();
        for row in &rows {
            let subject =
                if is_custom_group(row.text(0)?) { format!("feed/{}", row.text(0)?) } else { "feeds".to_owned() };
            failing.entry(subject).or_default().push((row.text(1)?, row.text(2)?));
        }
        let changes = failing.into_iter().map(|(subject, rows)| {
            let alert = rows.first().map(|(name, error)| {
                let others = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
                let text = format!("{name}{others} cannot be built, and clients keep the last good file: {error}");
                Alert::new(AlertKind::BuildFailing, text, self.now)
            });
            AlertChange { subject, cause: "build".to_owned(), alert }
        });
        self.change_alerts(&changes.collect::<Vec<_>>())
    }
}
