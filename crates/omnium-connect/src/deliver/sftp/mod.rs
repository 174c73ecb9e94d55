//! `sftp://`.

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
/// Every server takes a packet of 32 KiB, and this leaves room for its head.
const WRITE_BYTES: usize = 32_000;
const WRITES_AT_ONCE: usize = 32;
/// The link's own limits come first.
const NO_LIMIT_SECONDS: u64 = 2 * 366 * 24 * 60 * 60;
const LOOK_FOR_END_EVERY: Duration = Duration::from_millis(250);
const RIGHTS_HINT: &str = "check that the user may write in the folder";

struct Server {
    sftp: RawSftpSession,
    ssh: Handle<ssh::Pins>,
    root: String,
    replace: Replace,
    has_posix_rename: bool,
}

/// The library never answers a request that is made just as the session ends.
async fn while_open<T>(
    ssh: &Handle<ssh::Pins>,
    work: impl Future<Output = Result<T, TransportError>>,
) -> Result<T, TransportError> {
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(LOOK_FOR_END_EVERY, &mut work).await {
            Ok(done) => return done,
            Err(_) if ssh.is_closed() => return Err(ended()),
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
    sftp.set_timeout(NO_LIMIT_SECONDS);
    let version = while_open(&ssh, async { sftp.init().await.map_err(TransportError::broken) }).await?;
    let has_posix_rename = version.extensions.contains_key(POSIX_RENAME);
    let root = settings.server.folder.clone();
    let replace = settings.server.replace;
    let server = Server { sftp, ssh, root, replace, has_posix_rename };
    while_open(&server.ssh, server.check_root()).await?;
    progress.pass(SendStep::Folder, || format!("{} is there", server.root));
    Ok((Box::new(server), reset_guard))
}

impl Server {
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
            other => tolerate(other),
        }
    }

    /// In the usual case this is one request. What is in the way is cleared only after a refusal.
    async fn create(&self, name: &str, flags: OpenFlags) -> Result<String, TransportError> {
        let flags = flags | OpenFlags::WRITE | OpenFlags::CREATE;
        let open = || self.sftp.open(self.path(name), flags, FileAttributes::empty());
        let mut opened = open().await;
        if matches!(opened, Err(Error::Status(_))) {
            self.check_root().await?;
            for folder in names::folders(name) {
                tolerate(self.sftp.mkdir(self.path(folder), FileAttributes::empty()).await)?;
            }
            if flags.contains(OpenFlags::EXCLUDE) {
                self.clear(name).await?;
            }
            opened = open().await;
        }
        opened.map(|opened| opened.handle).map_err(|error| not_stored(name, error))
    }

    async fn store(&self, name: &str, flags: OpenFlags, body: &[u8]) -> Result<(), TransportError> {
        let handle = self.create(name, flags).await?;
        let written = self.write(&handle, body).await;
        // Some servers store the file only now.
        let closed = self.sftp.close(handle).await;
        written.and(closed.map(drop)).map_err(|error| not_stored(name, error))
    }

    async fn write(&self, handle: &str, body: &[u8]) -> Result<(), Error> {
        for start in (0..body.len()).step_by(WRITE_BYTES * WRITES_AT_ONCE) {
            let offsets = (start..body.len()).step_by(WRITE_BYTES).take(WRITES_AT_ONCE);
            let piece = |offset: usize| body[offset..body.len().min(offset + WRITE_BYTES)].to_vec();
            let writes: Vec<_> = offsets.map(|offset| self.sftp.write(handle, offset as u64, piece(offset))).collect();
            join_all(writes).await.into_iter().try_for_each(|written| written.map(drop))?;
        }
        Ok(())
    }

    async fn clear(&self, name: &str) -> Result<(), TransportError> {
        tolerate(self.sftp.remove(self.path(name)).await)
    }

    /// By the protocol, a plain rename refuses to replace a file.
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
        part: &str,
        outgoing: &OutgoingFile,
        progress: &mut SendProgress,
    ) -> Result<(), TransportError> {
        // Always a new file, since an upload that was cut off may still be writing to an old one of this name.
        self.store(part, OpenFlags::EXCLUDE | OpenFlags::TRUNCATE, &outgoing.body).await?;
        progress.enter(SendStep::Replace);
        if self.replace == Replace::DeleteThenRename {
            self.clear(&outgoing.name).await?;
        }
        let renamed = self.rename(self.path(part), self.path(&outgoing.name)).await;
        renamed.map_err(|error| refusal(&format!("rename {part} to {}", outgoing.name), REPLACE_HINT, error))
    }

    async fn deliver(&self, outgoing: &OutgoingFile, progress: &mut SendProgress) -> Result<(), TransportError> {
        if self.replace == Replace::Overwrite {
            return self.store(&outgoing.name, OpenFlags::TRUNCATE, &outgoing.body).await;
        }
        let part = names::part(&outgoing.name);
        let put = self.store_and_rename(&part, outgoing, progress).await;
        if put.is_err() {
            drop(self.clear(&part).await);
        }
        put
    }
}

#[async_trait]
impl Session for Server {
    async fn put(&mut self, outgoing: &OutgoingFile, progress: &mut SendProgress) -> Result<(), TransportError> {
        while_open(&self.ssh, self.deliver(outgoing, progress)).await
    }

    async fn remove(&mut self, name: &str, _: &mut SendProgress) -> Result<(), TransportError> {
        let removed = async {
            let removed = self.sftp.remove(self.path(name)).await;
            removed.map(drop).map_err(|error| refusal(&format!("remove {name}"), RIGHTS_HINT, error))
        };
        while_open(&self.ssh, removed).await
    }
}

fn tolerate<T>(done: Result<T, Error>) -> Result<(), TransportError> {
    match done {
        Ok(_) | Err(Error::Status(_)) => Ok(()),
        Err(error) => Err(broken(error)),
    }
}

/// This version of the protocol has no code for a full disk.
fn not_stored(name: &str, error: Error) -> TransportError {
    if matches!(&error, Error::Status(status) if status.status_code == StatusCode::Failure) {
        return refusal(&format!("write {name}, most likely because the disk is full"), FULL_HINT, error);
    }
    refusal(&format!("write {name}"), RIGHTS_HINT, error)
}

fn refusal(doing: &str, hint: &str, error: Error) -> TransportError {
    let Error::Status(status) = error else { return broken(error) };
    let said = if status.error_message.is_empty() { status.status_code.to_string() } else { status.error_message };
    TransportError::new(format!("cannot {doing}: the server said {said}"), hint)
}

fn ended() -> TransportError {
    TransportError::broken("the SFTP session has ended")
}

fn broken(error: Error) -> TransportError {
    match error {
        // The library's words for this are about its own insides.
        Error::UnexpectedBehavior(_) => ended(),
        other => TransportError::broken(other),
    }
}
