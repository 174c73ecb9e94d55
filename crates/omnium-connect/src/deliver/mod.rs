//! Puts one feed file at one destination, whole or not at all.

mod folder;

use omnium_core::feed::FeedFile;
use omnium_core::settings::{Destination, Transport};

/// The error is for a person, and holds no secret.
pub fn send(destination: &Destination, file: &FeedFile, body: &[u8]) -> Result<(), String> {
    match &destination.transport {
        Transport::Folder(root) => {
            let path = root.join(file.to_string());
            folder::replace(&path, body).map_err(|error| format!("cannot write {}: {error}", path.display()))
        }
        Transport::Remote => Err("this version of omnium delivers to file:// only".to_owned()),
    }
}
