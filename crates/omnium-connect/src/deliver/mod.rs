//! Puts one feed file at one destination, whole or not at all.

mod folder;

use jiff::{SignedDuration, Timestamp};
use omnium_core::settings::Transport;
use serde::Serialize;

pub struct Parcel {
    pub name: String,
    pub version: i64,
    pub id: String,
    pub content_type: &'static str,
    pub body: bytes::Bytes,
    pub now: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub step: &'static str,
    pub cause: String,
    pub hint: String,
    pub is_of_host: bool,
    pub retry_after: Option<SignedDuration>,
    pub is_gone: bool,
}

#[derive(Serialize)]
pub struct Checked {
    pub step: &'static str,
    pub ok: bool,
    pub detail: String,
    pub hint: Option<String>,
}

pub struct Link(Transport);

impl Link {
    pub fn new(transport: &Transport) -> Self {
        Self(transport.clone())
    }

    pub async fn send(&mut self, parcel: &Parcel) -> Result<(), Failure> {
        let path = self.0.folder.as_ref().map(|folder| folder.join(&parcel.name));
        let sent =
            path.map_or(Err(std::io::ErrorKind::Unsupported.into()), |path| folder::replace(&path, &parcel.body));
        sent.map_err(|error| Failure {
            step: "write",
            cause: error.to_string(),
            hint: "check the folder".to_owned(),
            is_of_host: false,
            retry_after: None,
            is_gone: false,
        })
    }

    pub fn rest(&mut self) {}
}

pub async fn test(_: &Transport, _: Timestamp) -> Vec<Checked> {
    Vec::new()
}
