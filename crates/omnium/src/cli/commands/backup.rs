//! `omnium backup`, `restore` and `adopt`.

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

fn failed(result_action: &str, file: &Path, error: &io::Error) -> Refusal {
    Refusal::new(
        Code::Unavailable,
        format!("cannot {result_action} {}: {error}", file.display()),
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

    /// Only its owner can read it, and it has its name only once it is whole and on the disk.
    fn write(&self, engine: &Engine) -> Result<Backup, Refusal> {
        let file = &self.file;
        let failed = |error: io::Error| failed("write", &self.file, &error);
        let is_spare =
            |old: File| old.metadata().is_ok_and(|about| about.len() == 0) || BackupReader::open(old).is_ok();
        if file.exists() && !(file.is_file() && File::open(file).is_ok_and(is_spare)) {
            let cause = format!("{} is there, and is no backup", file.display());
            return Err(Refusal::new(Code::WrongState, cause, "name another file"));
        }
        let whole = std::path::absolute(file).map_err(failed)?;
        let folder = whole.parent().unwrap_or(&whole);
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
        let from: Box<dyn io::Read> = match self.file == Path::new("-") {
            true => Box::new(io::stdin().lock()),
            false => Box::new(File::open(&self.file).map_err(|error| failed("read", &self.file, &error))?),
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
        let sender =
            self.name.map_or(Ok(Sender::Shell), |name| engine.access().user(&name).map(|user| user.sender()))?;
        let is_news = engine.operations().adopt(&sender)?;
        let site = engine.operations().site()?.here;
        context.print(&json!({"site": site, "changed": is_news}), |_| match is_news {
            true => format!(
                "Adopted at {}. Every record is published again, and every file will be sent again.\n",
                plain(&site)
            ),
            false => format!("It is adopted at {} already.\n", plain(&site)),
        })
    }
}
