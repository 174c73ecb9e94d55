//! The real binary, run as a user runs it.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::database::Database;

pub const BINARY: &str = env!("CARGO_BIN_EXE_omnium");

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command, stdin: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command that is refused early reads none of it.
        drop(child.stdin.take().unwrap().write_all(stdin.as_bytes()));
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// As a terminal shows it.
    pub fn screen(&self) -> String {
        format!("{}{}[exit {}]\n", self.stderr, self.stdout, self.status)
    }
}

impl Database {
    /// Runs in the test's folder, on its database.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder()).env("OMNIUM_DB", &self.location).env_remove("OMNIUM_USER");
        let binaries = std::path::Path::new(BINARY).parent().unwrap().display();
        command.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
        command
    }

    /// `line` is what follows `omnium` in a shell.
    pub fn omnium(&self, line: &str) -> Ran {
        self.piped("", line)
    }

    pub fn piped(&self, stdin: &str, line: &str) -> Ran {
        Ran::of(self.command("sh").arg("-c").arg(format!("omnium {line}")), stdin)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.folder().join(name), bytes).unwrap();
        self
    }
}
