//! The stored copies of the files that destinations take, and of all clients' own. A change marks them, and a builder
//! catches up.

mod build;
mod build_cache;
mod mark;

use jiff::Timestamp;
use omnium_core::base::digest::Digest;
use omnium_core::base::error::StoreResult;
use omnium_core::feed::{Contents, FeedBuilder, RenderCache, Rendered};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::settings::Settings;
use omnium_core::settings::file_name::FeedFile;
use omnium_core::{Seq, feed};

pub use self::build_cache::BuildCache;
pub(crate) use self::mark::is_wanted;
use crate::db::params;
use crate::txn::ReadTxn;

/// A stored file's newest version.
#[derive(Clone, Debug)]
pub struct Version {
    pub version: Seq,
    pub time: Timestamp,
    pub body: String,
}

pub struct Fetched {
    /// `None` if it has the digest that the caller holds.
    pub new: Option<(Digest, String)>,
    /// Whether it stays so until the log moves.
    pub is_current: bool,
}

impl ReadTxn<'_> {
    pub fn file(&self, name: &str) -> Result<FeedFile, Refusal> {
        self.settings.file(name).map_err(|fault| Refusal::of(Code::NotFound, fault))
    }

    /// The file as it is now.
    pub fn feed(&mut self, file: &FeedFile) -> Result<String, Refusal> {
        self.feed_under(&self.settings.clone(), file).map(|built| built.body)
    }

    /// The file as it would be under other settings.
    pub fn feed_under(&mut self, settings: &Settings, file: &FeedFile) -> Result<Rendered, Refusal> {
        let formats = self.shared.formats;
        let render = &|contents: Contents<'_>| formats.render(contents);
        FeedBuilder { state: self, settings, render, cache: &mut RenderCache::default() }.build(file)
    }

    pub fn files_of_feed(&mut self, settings: &Settings, code: &str) -> StoreResult<Vec<FeedFile>> {
        Ok(feed::all_files(self, settings)?.into_iter().filter(|file| file.feed() == code).collect())
    }

    /// Each version of a stored file, with the log entry of the first change that went into it.
    pub fn versions_of(&mut self, name: &str) -> StoreResult<Vec<(Seq, Seq)>> {
        let sql = "SELECT version, (SELECT seq FROM log WHERE competition = ?1 AND log.time <= file_version.time ORDER BY log.time DESC LIMIT 1)
                   FROM file_version WHERE competition = ?1 AND name = ?2 ORDER BY version";
        let rows = self.db.query(sql, params![self.id, name])?;
        rows.iter().map(|row| Ok((row.int(0)?, row.maybe_int(1)?.unwrap_or(0)))).collect()
    }

    pub fn stored_version(&mut self, name: &str) -> StoreResult<Option<Version>> {
        let sql = "SELECT file.version, file.changed, file_body.body FROM file, file_body
                   WHERE file.competition = ?1 AND file.name = ?2 AND file_body.competition = ?1 AND file_body.name = ?2";
        let Some(row) = self.db.one(sql, params![self.id, name])? else { return Ok(None) };
        Ok(Some(Version { version: row.int(0)?, time: row.time(1)?, body: row.into_string(2)? }))
    }

    /// A standard file as it is now. A client's own, which can take long, and one that cannot be built, as it was last
    /// built.
    pub fn fetch(
        &mut self,
        file: &FeedFile,
        held: Option<&Digest>,
        build_cache: &mut BuildCache,
    ) -> Result<Fetched, Refusal> {
        let name = file.to_string();
        let sql = "SELECT digest, touched - built, error FROM file WHERE competition = ?1 AND name = ?2";
        let row = self.db.one(sql, params![self.id, &name])?;
        let (digest, is_marked, error) = match &row {
            Some(row) => (row.text(0)?, row.int(1)? > 0, row.maybe_text(2)?),
            None => ("", true, None),
        };
        let failing = |cause: &str| {
            Refusal::new(
                Code::Unavailable,
                format!("{name} cannot be built: {cause}"),
                "the desk has an alert that says more",
            )
        };
        if let Some(error) = error.filter(|_| digest.is_empty()) {
            return Err(failing(error));
        }
        if digest.is_empty() || is_marked && file.feed().is_empty() {
            match build_cache.build(self, |build| build(file))? {
                Ok(Rendered { body, .. }) => {
                    let digest = Digest::of_bytes(body.as_bytes());
                    return Ok(Fetched { new: (held != Some(&digest)).then_some((digest, body)), is_current: true });
                }
                Err(refusal) if digest.is_empty() => return Err(failing(&refusal.cause)),
                Err(_) => {}
            }
        }
        let digest = Some(Digest::from_stored(digest)).filter(|digest| Some(digest) != held);
        let body = if digest.is_some() { self.stored_version(&name)?.map(|stored| stored.body) } else { None };
        Ok(Fetched { new: digest.zip(body), is_current: !is_marked })
    }
}
