//! The `sftp://` transport.

mod ssh;

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use omnium_core::settings::{Replace, Sftp};
use russh::client::Handle;
use russh_sftp::client::RawSftpSession;
use russh_sftp::client::error::Error;
use russh_sftp::protocol::{FileAttributes, OpenFlags, Packet, StatusCode};

use super::error::{FULL_HINT, REPLACE_HINT};
use super::{Opened, OutgoingFile, SendProgress, SendStep, Session, TransportError, names};

const POSIX_RENAME: &str = "posix-rename@openssh.com";
/// The size of one write. Every server takes a packet of 32 KiB, and this leaves room for its head.
const BYTES_PER_WRITE: usize = 32_000;
const MAX_WRITES_IN_FLIGHT: usize = 32;
/// A timeout for the library that is never reached, so that the destination's own limits come first.
const LIBRARY_TIMEOUT_SECONDS: u64 = 2 * 366 * 24 * 60 * 60;
const CLOSED_CHECK_INTERVAL: Duration = Duration::from_millis(250);
const RIGHTS_HINT: &str = "check that the user may write in the folder";

struct SftpSession {
    sftp: RawSftpSession,
    ssh: Handle<ssh::PinnedKeys>,
    root: String,
    replace: Replace,
    has_posix_rename: bool,
}

/// Runs `work`, and fails it if the SSH connection closes. The library never answers a request that is made just as the
/// session ends.
async fn while_open<T>(
    ssh: &Handle<ssh::PinnedKeys>,
    work: impl Future<Output = Result<T, TransportError>>,
) -> Result<T, TransportError> {
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(CLOSED_CHECK_INTERVAL, &mut work).await {
            Ok(done) => return done,
            Err(_) if ssh.is_closed() => return Err(session_ended()),
            Err(_) => {}
        }
    }
}

pub(super) async fn open(settings: &Sftp, progress: &mut SendProgress) -> Result<Opened, TransportError> {
    let (ssh, reset_guard) = ssh::open(settings, progress).await?;
    progress.enter(SendStep::Folder);
    let mut channel = ssh.channel_open_session().await.map_err(TransportError::broken)?;
    channel.request_subsystem(true, "sftp").await.map_err(TransportError::broken)?;
    loop {
        match channel.wait().await {
            Some(russh::ChannelMsg::Success) => break,
            Some(russh::ChannelMsg::Failure) | None => {
                return Err(TransportError::new(
                    "the server offers SSH, but no SFTP",
                    "ask its owner to turn SFTP on for this user",
                ));
            }
            Some(_) => {}
        }
    }
    let sftp = RawSftpSession::new(channel.into_stream());
    sftp.set_timeout(LIBRARY_TIMEOUT_SECONDS);
    let version = while_open(&ssh, async { sftp.init().await.map_err(TransportError::broken) }).await?;
    let has_posix_rename = version.extensions.contains_key(POSIX_RENAME);
    let root = settings.server.folder.clone();
    let replace = settings.server.replace;
    let server = SftpSession { sftp, ssh, root, replace, has_posix_rename };
    while_open(&server.ssh, server.check_root()).await?;
    progress.pass(SendStep::Folder, || format!("{} is there", server.root));
    Ok((Box::new(server), reset_guard))
}

impl SftpSession {
    fn path(&self, name: &str) -> String {
        if self.root == "." { name.to_owned() } else { format!("{}/{name}", self.root) }
    }

    async fn check_root(&self) -> Result<(), TransportError> {
        match self.sftp.stat(&self.root).await {
            Ok(found) if found.attrs.file_type().is_file() && found.attrs.is_regular() => {
                Err(TransportError::no_folder(&self.root, "it is a file"))
            }
            Err(Error::Status(status)) if status.status_code == StatusCode::NoSuchFile => {
                Err(TransportError::no_folder(&self.root, status.error_message))
            }
            // A drop box may take files and show nothing.
            other => ignore_refusal(other),
        }
    }

    /// Opens a file for writing, and gives its handle. In the usual case this is one request: folders are made, and a
    /// file that is in the way is removed, only after a refusal.
    async fn create(&self, name: &str, flags: OpenFlags) -> Result<String, TransportError> {
        let flags = flags | OpenFlags::WRITE | OpenFlags::CREATE;
        let open = || self.sftp.open(self.path(name), flags, FileAttributes::empty());
        let mut opened = open().await;
        if matches!(opened, Err(Error::Status(_))) {
            self.check_root().await?;
            for folder in names::folders(name) {
                ignore_refusal(self.sftp.mkdir(self.path(folder), FileAttributes::empty()).await)?;
            }
            if flags.contains(OpenFlags::EXCLUDE) {
                self.remove_if_present(name).await?;
            }
            opened = open().await;
        }
        opened.map(|opened| opened.handle).map_err(|error| write_error(name, error))
    }

    async fn store(&self, name: &str, flags: OpenFlags, body: &[u8]) -> Result<(), TransportError> {
        let handle = self.create(name, flags).await?;
        let written = self.write(&handle, body).await;
        // Some servers store the file only when it is closed.
        let closed = self.sftp.close(handle).await;
        written.and(closed.map(drop)).map_err(|error| write_error(name, error))
    }

    async fn write(&self, handle: &str, body: &[u8]) -> Result<(), Error> {
        for start in (0..body.len()).step_by(BYTES_PER_WRITE * MAX_WRITES_IN_FLIGHT) {
            let offsets = (start..body.len()).step_by(BYTES_PER_WRITE).take(MAX_WRITES_IN_FLIGHT);
            let chunk = |offset: usize| body[offset..body.len().min(offset + BYTES_PER_WRITE)].to_vec();
            let writes: Vec<_> = offsets.map(|offset| self.sftp.write(handle, offset as u64, chunk(offset))).collect();
            for written in join_all(writes).await {
                written?;
            }
        }
        Ok(())
    }

    /// Removes a file if it can. A refusal is no error, since the file may not be there.
    async fn remove_if_present(&self, name: &str) -> Result<(), TransportError> {
        ignore_refusal(self.sftp.remove(self.path(name)).await)
    }

    /// Renames a file, by OpenSSH's extension if the server has it and the target may exist. By the protocol, a plain
    /// rename refuses to replace a file.
    async fn rename(&self, from: String, to: String) -> Result<(), Error> {
        if !self.has_posix_rename || self.replace == Replace::DeleteThenRename {
            return self.sftp.rename(from, to).await.map(drop);
        }
        let paths = [from, to].map(|path| [&(path.len() as u32).to_be_bytes(), path.as_bytes()].concat());
        match self.sftp.extended(POSIX_RENAME, paths.concat()).await? {
            Packet::Status(status) if status.status_code == StatusCode::Ok => Ok(()),
            Packet::Status(status) => Err(status.into()),
            _ => Err(Error::UnexpectedPacket),
        }
    }

    async fn store_and_rename(
        &self,
        temporary: &str,
        outgoing: &OutgoingFile,
        progress: &mut SendProgress,
    ) -> Result<(), TransportError> {
        // The upload always makes a new file, since one that was cut off may still be writing to an old file of this
        // name.
        self.store(temporary, OpenFlags::EXCLUDE | OpenFlags::TRUNCATE, &outgoing.body).await?;
        progress.enter(SendStep::Replace);
        if self.replace == Replace::DeleteThenRename {
            self.remove_if_present(&outgoing.name).await?;
        }
        let renamed = self.rename(self.path(temporary), self.path(&outgoing.name)).await;
        renamed
            .map_err(|error| transport_error(&format!("rename {temporary} to {}", outgoing.name), REPLACE_HINT, error))
    }

    async fn deliver(&self, outgoing: &OutgoingFile, progress: &mut SendProgress) -> Result<(), TransportError> {
        if self.replace == Replace::Overwrite {
            return self.store(&outgoing.name, OpenFlags::TRUNCATE, &outgoing.body).await;
        }
        let temporary = names::temporary(&outgoing.name);
        let put = self.store_and_rename(&temporary, outgoing, progress).await;
        if put.is_err() {
            drop(self.remove_if_present(&temporary).await);
        }
        put
    }
}

#[async_trait]
impl Session for SftpSession {
    async fn put(&mut self, outgoing: &OutgoingFile, progress: &mut SendProgress) -> Result<(), TransportError> {
        while_open(&self.ssh, self.deliver(outgoing, progress)).await
    }

    async fn remove(&mut self, name: &str, _: &mut SendProgress) -> Result<(), TransportError> {
        let removed = async {
            let removed = self.sftp.remove(self.path(name)).await;
            removed.map(drop).map_err(|error| transport_error(&format!("remove {name}"), RIGHTS_HINT, error))
        };
        while_open(&self.ssh, removed).await
    }
}

/// Takes the server's refusal as success, and keeps any other error.
fn ignore_refusal<T>(done: Result<T, Error>) -> Result<(), TransportError> {
    match done {
        Ok(_) | Err(Error::Status(_)) => Ok(()),
        Err(error) => Err(broken(error)),
    }
}

/// Gives the error for a write that failed. This version of the protocol has no code for a full disk, so a general
/// failure is taken for one.
fn write_error(name: &str, error: Error) -> TransportError {
    if matches!(&error, Error::Status(status) if status.status_code == StatusCode::Failure) {
        return transport_error(&format!("write {name}, most likely because the disk is full"), FULL_HINT, error);
    }
    transport_error(&format!("write {name}"), RIGHTS_HINT, error)
}

/// Turns the library's error into a `TransportError`. `action` is what was tried, in words that follow "cannot".
fn transport_error(action: &str, hint: &str, error: Error) -> TransportError {
    let Error::Status(status) = error else { return broken(error) };
    let text = if status.error_message.is_empty() { status.status_code.to_string() } else { status.error_message };
    TransportError::new(format!("cannot {action}: the server said {text}"), hint)
}

fn session_ended() -> TransportError {
    TransportError::broken("the SFTP session has ended")
}

fn broken(error: Error) -> TransportError {
    match error {
        // The library's message for this error is about its own insides.
        Error::UnexpectedBehavior(_) => session_ended(),
        other => TransportError::broken(other),
    }
}
