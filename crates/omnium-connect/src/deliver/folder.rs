//! The `file://` transport, which writes to a folder on this host. The folder may be a mount that hangs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::{fs, io};

use async_trait::async_trait;
use tokio::sync::oneshot;

use super::{Opened, OutgoingFile, ResetOnDrop, SendProgress, SendStep, Session, TransportError, names};

type FolderLock = tokio::sync::Mutex<()>;

/// The lock of each folder that is in use. A call to a disk cannot be stopped. So each folder has one thread at a time,
/// whichever client started it: threads do not pile up behind a hung disk, and an old write cannot end after a newer
/// one.
static FOLDER_LOCKS: Mutex<BTreeMap<PathBuf, Weak<FolderLock>>> = Mutex::new(BTreeMap::new());

struct Folder {
    root: PathBuf,
    lock: Arc<FolderLock>,
}

pub(super) async fn open(root: &Path, progress: &mut SendProgress) -> Result<Opened, TransportError> {
    progress.enter(SendStep::Folder);
    let folder = Folder { root: root.to_owned(), lock: lock_for(root) };
    let path = root.to_owned();
    // Only the last folder of the path is made. A path that is wrong further up is more likely a slip, or a share that
    // is not mounted.
    let made =
        folder.run_locked(move |_| if path.is_dir() { Ok(false) } else { fs::create_dir(path).map(|()| true) }).await;
    let is_new = made.map_err(|error| io_error("make the folder", root, &error))?;
    progress
        .pass(SendStep::Folder, || format!("{} {}", root.display(), if is_new { "has been made" } else { "is there" }));
    Ok((Box::new(folder), ResetOnDrop::default()))
}

fn lock_for(root: &Path) -> Arc<FolderLock> {
    let mut locks = FOLDER_LOCKS.lock().unwrap_or_else(PoisonError::into_inner);
    locks.retain(|_, lock| lock.strong_count() > 0);
    let lock = locks.get(root).and_then(Weak::upgrade).unwrap_or_default();
    locks.insert(root.to_owned(), Arc::downgrade(&lock));
    lock
}

impl Folder {
    /// Runs `work` on a thread of its own, under the folder's lock. `work` can ask whether the send has been dropped.
    /// The thread is not the runtime's, since the runtime would wait for it on exit.
    async fn run_locked<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Fn() -> bool) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let guard = self.lock.clone().lock_owned().await;
        let (sender, receiver) = oneshot::channel();
        std::thread::Builder::new().name("folder".to_owned()).spawn(move || {
            let done = work(&|| sender.is_closed());
            drop(guard);
            drop(sender.send(done));
        })?;
        receiver.await.map_err(io::Error::other)?
    }
}

#[async_trait]
impl Session for Folder {
    async fn put(&mut self, outgoing: &OutgoingFile, _: &mut SendProgress) -> Result<(), TransportError> {
        let temporary = self.root.join(names::temporary(&outgoing.name));
        let path = self.root.join(&outgoing.name);
        let root = self.root.clone();
        let body = outgoing.body.clone();
        let put = self
            .run_locked(move |is_dropped| {
                fs::metadata(root.parent().unwrap_or(&root)).and_then(|_| replace(&temporary, &path, &body, is_dropped))
            })
            .await;
        put.map_err(|error| io_error("write", &self.root.join(&outgoing.name), &error))
    }

    async fn remove(&mut self, name: &str, _: &mut SendProgress) -> Result<(), TransportError> {
        let path = self.root.join(name);
        let removed = self.run_locked(move |_| fs::remove_file(path)).await;
        removed.map_err(|error| io_error("remove", &self.root.join(name), &error))
    }
}

/// Writes `body` to `temporary`, and renames that to `path`, unless the send has been dropped. Both the bytes and the
/// rename are synced, since a file that is recorded as delivered is not sent again.
fn replace(temporary: &Path, path: &Path, body: &[u8], is_dropped: &dyn Fn() -> bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    drop(fs::remove_file(temporary));
    let mut file = File::create_new(temporary)?;
    let written = file.write_all(body).and_then(|()| file.sync_data());
    if fs::symlink_metadata(temporary)?.ino() != file.metadata()?.ino() {
        return Err(io::Error::other("another process is writing the same file"));
    }
    let renamed = written
        .and_then(|()| if is_dropped() { Err(ErrorKind::Interrupted.into()) } else { fs::rename(temporary, path) });
    if renamed.is_err() {
        drop(fs::remove_file(temporary));
    }
    renamed?;
    File::open(folder)?.sync_all()
}

fn io_error(verb: &str, path: &Path, error: &io::Error) -> TransportError {
    let cause = format!("cannot {verb} {}: {error}", path.display());
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            TransportError::new(format!("the disk is full: {cause}"), "free some space on it, or raise the quota")
        }
        ErrorKind::NotFound => TransportError::new(cause, "make or mount the folder above it, or mend url"),
        _ => TransportError::new(cause, "check that the path is a folder that omnium's user may write in"),
    }
}
