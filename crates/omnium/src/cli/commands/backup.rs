//! `omnium backup`, `restore` and `adopt` copy a database, and let a copy take its original's place.

use std::fs::File;
use std::io;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use omnium_core::base::text::counted;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::Sender;
use omnium_engine::operations::{Backup, BackupReader};
use omnium_engine::{Engine, Location};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::cli;
use crate::cli::{Context, Exit, Outcome};
use crate::plain_text::{plain, time};

#[derive(Args)]
pub(crate) struct BackUp {
    /// The file to write; - is stdout. It replaces an earlier backup, and nothing else
    file: PathBuf,
}

#[derive(Args)]
pub(crate) struct Restore {
    /// A file that omnium backup wrote; - is stdin
    file: PathBuf,
}

#[derive(Args)]
pub(crate) struct Adopt {
    /// The admin under whose name it is logged
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
}

fn file_error(verb: &str, file: &Path, error: &io::Error) -> Refusal {
    Refusal::new(
        Code::Unavailable,
        format!("cannot {verb} {}: {error}", file.display()),
        "check the path, its rights, and that the disk has room",
    )
}

impl BackUp {
    pub fn run(self, context: &Context) -> Outcome {
        let engine = context.open()?;
        if self.file == Path::new("-") {
            if io::stdout().is_terminal() {
                return Err(Refusal::new(Code::Invalid, "a backup is not text", "name a file, or pipe it"));
            }
            return engine.operations().backup(io::stdout().lock()).map(|_| Exit::Done);
        }
        let backup = self.write(&engine)?;
        let file = plain(&self.file.display().to_string());
        context.print(&backup, |backup| format!("Backed up {} to {file}.\n", counted(backup.rows as usize, "row")))
    }

    /// Writes the backup to its file. Only the owner can read the file, and it gets its name only once it is whole and
    /// on the disk.
    fn write(&self, engine: &Engine) -> Result<Backup, Refusal> {
        let file = &self.file;
        let failed = |error: io::Error| file_error("write", &self.file, &error);
        let is_replaceable =
            |old: File| old.metadata().is_ok_and(|metadata| metadata.len() == 0) || BackupReader::open(old).is_ok();
        if file.exists() && !(file.is_file() && File::open(file).is_ok_and(is_replaceable)) {
            let cause = format!("{} is there, and is no backup", file.display());
            return Err(Refusal::new(Code::WrongState, cause, "name another file"));
        }
        let full_path = std::path::absolute(file).map_err(failed)?;
        let folder = full_path.parent().unwrap_or(&full_path);
        let mut unfinished = NamedTempFile::with_prefix_in(".omnium-backup-", folder).map_err(failed)?;
        let backup = engine.operations().backup(&mut unfinished).map_err(|refusal| Refusal {
            hint: "check the database, and that the disk has room".to_owned(),
            ..refusal
        })?;
        unfinished.as_file().sync_all().map_err(failed)?;
        unfinished.persist(file).map_err(|error| failed(error.error))?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)?;
        Ok(backup)
    }
}

impl Restore {
    pub fn run(self, context: &Context) -> Outcome {
        let from: Box<dyn io::Read> = if self.file == Path::new("-") {
            Box::new(io::stdin().lock())
        } else {
            Box::new(File::open(&self.file).map_err(|error| file_error("read", &self.file, &error))?)
        };
        let backup = BackupReader::open(from)?.restore(&Location::parse(&context.db, omnium_connect::tls_client)?)?;
        context.print(&backup, |Backup { rows, site, time: taken, .. }| {
            format!(
                "Restored {} of {}, as of {}.\nThis copy pulls, sends, alerts and pings nothing until you run omnium adopt.\n",
                counted(*rows as usize, "row"),
                plain(site),
                time(*taken)
            )
        })
    }
}

impl Adopt {
    pub fn run(self, context: &Context) -> Outcome {
        let engine = cli::open(&context.db, false)?;
        let sender = match &self.name {
            Some(name) => engine.access().user(name)?.sender(),
            None => Sender::Shell,
        };
        let has_changed = engine.operations().adopt(&sender)?;
        let site = engine.operations().site()?.here;
        context.print(&json!({"site": site, "changed": has_changed}), |_| {
            if has_changed {
                format!(
                    "Adopted at {}. Every record is published again, and every file will be sent again.\n",
                    plain(&site)
                )
            } else {
                format!("It is adopted at {} already.\n", plain(&site))
            }
        })
    }
}
