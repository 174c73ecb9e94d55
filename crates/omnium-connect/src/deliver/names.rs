//! The names that a file has at a destination.

use omnium_core::base::text::quote;

use super::TransportError;

/// Refuses a name that could lead out of the destination's folder, or end an FTP command.
pub(super) fn check(name: &str) -> Result<(), TransportError> {
    let is_safe =
        |part: &str| !matches!(part, "" | "." | "..") && !part.contains(|c: char| c.is_control() || c == '\\');
    if name.split('/').all(is_safe) {
        return Ok(());
    }
    Err(TransportError::new(format!("{} is not a safe name for a file", quote(name)), "change the feed's file name"))
}

/// Gives the name under which a file is written before it is renamed. Each file has one such name, which a send first
/// clears: so leftovers cannot pile up, and a rename that a hung server does late finds no old bytes to put over newer
/// ones.
pub(super) fn temporary(name: &str) -> String {
    let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
    format!("{folder}.{file}.part")
}

/// Gives the folders that lead to a file, outermost first.
pub(super) fn folders(name: &str) -> Vec<&str> {
    name.match_indices('/').map(|(slash, _)| &name[..slash]).collect()
}
