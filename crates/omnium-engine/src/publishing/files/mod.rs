//! Stored feed files: the standard files that a destination takes, and all files of custom feeds. A change marks the
//! files that it affects, and a builder builds them again afterwards.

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
    /// The time of the first change that went into this version.
    pub time: Timestamp,
    pub body: String,
}

/// The answer to a client's request for a file.
pub struct Fetched {
    /// The file's digest and body. It is `None` if the file has the digest that the caller already holds.
    pub new: Option<(Digest, String)>,
    /// Whether this answer stays right until the log moves. It is false for a stored copy that waits to be built again.
    pub is_current: bool,
}

impl ReadTxn<'_> {
    /// Finds the feed file that has this name.
    pub fn file(&self, name: &str) -> Result<FeedFile, Refusal> {
        self.settings.file(name).map_err(|error| Refusal::of(Code::NotFound, error))
    }

    /// Builds a file from the records as they are now.
    pub fn feed(&mut self, file: &FeedFile) -> Result<String, Refusal> {
        self.feed_under(&self.settings.clone(), file).map(|built| built.body)
    }

    /// Builds a file as it would be under other settings.
    pub fn feed_under(&mut self, settings: &Settings, file: &FeedFile) -> Result<Rendered, Refusal> {
        let formats = self.shared.formats;
        let render = &|contents: Contents<'_>| formats.render(contents);
        FeedBuilder { state: self, settings, render, cache: &mut RenderCache::default() }.build(file)
    }

    pub fn files_of_feed(&mut self, settings: &Settings, code: &str) -> StoreResult<Vec<FeedFile>> {
        Ok(feed::all_files(self, settings)?.into_iter().filter(|file| file.feed() == code).collect())
    }

    /// Lists the versions of a stored file, each with the log entry of the first change that went into it.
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

    /// Gets a file for a client, who may already hold the one with `held_digest`. A standard file is given as it is
    /// now. A custom feed's file, which can take long to build, is given as it was last built. So is any file that
    /// cannot be built now.
    pub fn fetch(
        &mut self,
        file: &FeedFile,
        held_digest: Option<&Digest>,
        build_cache: &mut BuildCache,
    ) -> Result<Fetched, Refusal> {
        let name = file.to_string();
        let sql = "SELECT digest, touched - built, error FROM file WHERE competition = ?1 AND name = ?2";
        let row = self.db.one(sql, params![self.id, &name])?;
        let (digest, is_marked, error) = match &row {
            Some(row) => (row.text(0)?, row.int(1)? > 0, row.maybe_text(2)?),
            None => ("", true, None),
        };
        let cannot_build = |cause: &str| {
            Refusal::new(
                Code::Unavailable,
                format!("{name} cannot be built: {cause}"),
                "the desk has an alert that says more",
            )
        };
        if digest.is_empty()
            && let Some(error) = error
        {
            return Err(cannot_build(error));
        }
        let is_standard = file.feed().is_empty();
        if digest.is_empty() || (is_marked && is_standard) {
            match build_cache.build(self, |build| build(file))? {
                Ok(Rendered { body, .. }) => {
                    let digest = Digest::of_bytes(body.as_bytes());
                    let new = if held_digest == Some(&digest) { None } else { Some((digest, body)) };
                    return Ok(Fetched { new, is_current: true });
                }
                Err(refusal) if digest.is_empty() => return Err(cannot_build(&refusal.cause)),
                Err(_) => {}
            }
        }
        let digest = Digest::from_stored(digest);
        if held_digest == Some(&digest) {
            return Ok(Fetched { new: None, is_current: !is_marked });
        }
        let new = self.stored_version(&name)?.map(|stored| (digest, stored.body));
        Ok(Fetched { new, is_current: !is_marked })
    }
}
