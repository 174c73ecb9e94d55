//! `file://`: a folder on this host.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Writes beside the file and renames, so that a reader sees the old bytes or the new. Both steps are synced, since a
/// file that is recorded as delivered is not sent again.
pub(super) fn replace(path: &Path, body: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let as_the_umask_allows = Permissions::from_mode(0o666);
    let mut part = tempfile::Builder::new().prefix(".omnium-").permissions(as_the_umask_allows).tempfile_in(folder)?;
    part.write_all(body)?;
    part.as_file().sync_data()?;
    part.persist(path)?;
    File::open(folder)?.sync_all()
}
