//! `omnium completions` and `omnium manual` make shell completions and man pages from the argument parser.

use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use omnium_core::model::refusal::{Code, Refusal};

use crate::cli::print::print;
use crate::cli::{Cli, Exit, Outcome};

#[derive(Args)]
pub(crate) struct Completions {
    shell: Shell,
}

#[derive(Args)]
pub(crate) struct Manual {
    /// The folder to write them in, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Completions {
    pub fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "omnium", &mut script);
        print(&String::from_utf8_lossy(&script))
    }
}

impl Manual {
    pub fn run(self) -> Outcome {
        let written =
            std::fs::create_dir_all(&self.folder).and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder));
        written.map(|()| Exit::Done).map_err(|error| {
            Refusal::new(
                Code::Unavailable,
                format!("cannot write in {}: {error}", self.folder.display()),
                "check the path and its rights",
            )
        })
    }
}
