//! Runs a scraper, without a shell, and takes what it prints.

use std::io;
use std::process::Stdio;

use jiff::SignedDuration;
use omnium_core::settings::Program;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};

use super::fill::Filler;
use super::{Answer, Failure, Fetched};
use crate::net::secret::Secrets;

/// The rest of the environment holds the database's password and other inputs' secrets, which stderr could give away.
const INHERITED: &[&str] = &["PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR"];
const KEPT_STDERR_BYTES: usize = 256 * 1024;
const SHOWN_STDERR_CHARS: usize = 300;

/// A scraper's own children, such as a browser, end with it.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        // It fails if they have all ended.
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

pub(super) async fn run(
    program: &Program,
    filler: &mut Filler<'_>,
    limit: SignedDuration,
    most_bytes: usize,
) -> Result<Fetched, Failure> {
    let mut command = Command::new(&program.path);
    command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    for argument in &program.arguments {
        command.arg(filler.argument(argument)?);
    }
    for (name, value) in &program.env {
        command.env(name, filler.text(value)?);
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
    let path = &program.path;
    let cannot = |error: io::Error| Failure::new(format!("cannot run {path}: {error}"), "check its path and its mode");
    let mut child = command.spawn().map_err(cannot)?;
    let group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    let (stdout, stderr) =
        child.stdout.take().zip(child.stderr.take()).ok_or_else(|| cannot(io::ErrorKind::BrokenPipe.into()))?;
    let output = async move {
        let _group = group;
        let mut bytes = Vec::new();
        stdout.take(most_bytes as u64 + 1).read_to_end(&mut bytes).await.map_err(cannot)?;
        if bytes.len() > most_bytes {
            return Err(Failure::too_large(most_bytes));
        }
        match child.wait().await.map_err(cannot)? {
            status if status.success() => Ok(bytes),
            status => Err(Failure::new(format!("{path} ended with {status}"), "run it by hand to see why")),
        }
    };
    let mut ended = None;
    let mut said = Vec::new();
    let both = async { tokio::join!(async { ended = Some(output.await) }, keep_end(stderr, &mut said)) };
    drop(tokio::time::timeout(limit.unsigned_abs(), both).await);
    let late = || Err(Failure::new(format!("{path} was killed after {limit:#}"), "mend it, or raise pull.timeout"));
    match ended.unwrap_or_else(late) {
        Ok(bytes) => Ok(Fetched::Answers { answers: vec![Answer { bytes, format: None }], etag: None }),
        Err(mut failure) => {
            failure.fault.cause += &last_words(&said, &filler.secrets);
            Err(failure)
        }
    }
}

async fn keep_end(mut stderr: ChildStderr, said: &mut Vec<u8>) {
    while stderr.read_buf(said).await.is_ok_and(|count| count > 0) {
        if said.len() > 2 * KEPT_STDERR_BYTES {
            said.drain(..said.len() - KEPT_STDERR_BYTES);
        }
    }
}

/// Masked before it is cut, since half a secret would not be known for one.
fn last_words(said: &[u8], secrets: &Secrets) -> String {
    let text = secrets.mask(&String::from_utf8_lossy(said));
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).collect();
    let line = words.join(" ");
    match line.char_indices().rev().nth(SHOWN_STDERR_CHARS) {
        Some((start, _)) => format!(": …{}", &line[start..]),
        None if line.is_empty() => line,
        None => format!(": {line}"),
    }
}
