//! What went wrong in a transport, and how far it reaches.

use std::fmt::Display;

use jiff::SignedDuration;
use omnium_core::base::error::InputError;
use omnium_core::settings::TransportKind;

use super::SendStep;
use crate::net::secret::Secrets;

pub(super) const FULL_HINT: &str = "free some space on the server's disk, or raise the user's quota";
pub(super) const REPLACE_HINT: &str = "if the server cannot rename over a file, set replace = \"delete_then_rename\"; \
                                       if it cannot rename at all, replace = \"overwrite\"";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ErrorScope {
    File,
    /// A new connection may do better.
    Connection,
    Host,
    Gone,
}

/// Its cause may hold a secret. Its hint never does.
#[derive(Debug)]
pub(super) struct TransportError {
    pub fault: InputError,
    pub reach: ErrorScope,
    /// If it is not the step that was under way.
    pub step: Option<SendStep>,
    pub retry_after: Option<SignedDuration>,
    /// Whether the host may have all of the file, and store it later.
    pub may_land: bool,
}

impl From<InputError> for TransportError {
    fn from(fault: InputError) -> Self {
        Self::new(fault.cause, fault.hint).of_host().at(SendStep::Secrets)
    }
}

impl TransportError {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            fault: InputError::new(cause, hint),
            reach: ErrorScope::File,
            step: None,
            retry_after: None,
            may_land: false,
        }
    }

    pub fn broken(why: impl Display) -> Self {
        // rustls adds a link to its manual.
        let why = why.to_string().split(": https://docs.rs").next().unwrap_or_default().to_owned();
        let hint = "check the host and the port, and look in the server's log";
        Self { reach: ErrorScope::Connection, ..Self::new(format!("the connection broke off: {why}"), hint) }
    }

    pub fn late(key: &str, limit: SignedDuration) -> Self {
        let hint = format!("check the host and the way to it, or raise {key}");
        Self::new(format!("timed out: no answer within the {key} of {limit:#}"), hint).of_host()
    }

    pub fn no_tls(why: impl Display) -> Self {
        let why = why.to_string();
        let hint = if why.contains("certificate") {
            "check the host's name; to trust a private authority or the server's own certificate, name it in ca_file"
        } else {
            "check that this port speaks TLS 1.2 or later"
        };
        Self::new(format!("TLS failed: {why}"), hint).of_host()
    }

    pub fn no_folder(folder: &str, why: impl Display) -> Self {
        let hint =
            "make the folder on the server, or mend url: /FOLDER is from the top, and /~/FOLDER from the user's home";
        Self::new(format!("the folder {folder} is missing or cannot be entered: {why}"), hint)
            .of_host()
            .at(SendStep::Folder)
    }

    pub fn of_host(self) -> Self {
        Self { reach: ErrorScope::Host, ..self }
    }

    pub fn unanswered(self) -> Self {
        Self { may_land: true, ..self }
    }

    pub fn at(self, step: SendStep) -> Self {
        Self { step: Some(step), ..self }
    }
}

/// Those that a server is told, and so could repeat.
pub(super) fn secrets_of(kind: &TransportKind) -> Secrets {
    let places = match kind {
        TransportKind::Folder(_) => Vec::new(),
        TransportKind::S3(s3) => s3.keys.iter().flat_map(|(access, secret)| [access, secret]).collect(),
        TransportKind::Sftp(sftp) => sftp.server.password.iter().collect(),
        TransportKind::Ftp(ftp) => ftp.server.password.iter().collect(),
        TransportKind::Webhook(webhook) => webhook.is_url_secret.then_some(&webhook.url).into_iter().collect(),
    };
    let mut secrets = Secrets::default();
    places.into_iter().for_each(|place| drop(secrets.read(place)));
    secrets
}
