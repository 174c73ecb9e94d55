//! Sends a message as an email, over SMTP.

use std::path::Path;

use lettre::message::header::ContentType;
use lettre::message::{Mailbox, MessageBuilder};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, CertificateStore, Tls, TlsParameters};
use lettre::transport::smtp::{Error, SUBMISSION_PORT, SUBMISSIONS_PORT};
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use omnium_core::base::digest::Digest;
use omnium_core::base::error::InputError;
use omnium_core::base::text::{quote, shorten};
use omnium_core::operations::alerting::message::Message;
use omnium_core::settings::{Email, is_loopback};
use url::Url;

use super::{Failure, Retry};
use crate::net::secret::Secrets;

const MAX_TEXT_BYTES: usize = 1024 * 1024;

/// Starts an email with its sender, recipients and id. An error comes with the settings key whose address is wrong.
pub(super) fn envelope(email: &Email) -> Result<MessageBuilder, (&'static str, InputError)> {
    let mailbox = |key, text: &str| {
        text.parse::<Mailbox>().map_err(|_| {
            let cause = format!("{} is not an email address", quote(text));
            (key, InputError::new(cause, "write it like \"desk@example.com\""))
        })
    };
    let from = mailbox("from", &email.from)?;
    let id = format!("<{}@{}>", Digest::of(&std::time::SystemTime::now()).as_str(), from.email.domain());
    let builder = lettre::Message::builder().from(from).message_id(Some(id));
    email.to.iter().try_fold(builder, |builder, to| Ok(builder.to(mailbox("to", to)?)))
}

fn tls_parameters(host: &str, ca_file: Option<&Path>) -> Result<TlsParameters, InputError> {
    let hint = "name a file of PEM certificates in ca_file, or leave it out to trust the system's";
    let setup_error = |why: &dyn std::fmt::Display| InputError::new(format!("cannot set up TLS: {why}"), hint);
    let mut builder = TlsParameters::builder(host.to_owned());
    if let Some(path) = ca_file {
        let pem = std::fs::read(path).map_err(|error| setup_error(&error))?;
        let roots = Certificate::from_pem(&pem).map_err(|error| setup_error(&error))?;
        builder = builder.certificate_store(CertificateStore::None).add_root_certificate(roots);
    }
    builder.build().map_err(|error| setup_error(&error))
}

pub(super) async fn send(url: &Url, email: &Email, message: &Message) -> Result<(), Failure> {
    let is_smtp = matches!(url.scheme(), "smtp" | "smtps") && url.password().is_none();
    let host = match url.host_str() {
        Some(host) if is_smtp => host.trim_matches(['[', ']']),
        _ => {
            let cause = "its url is not smtp://HOST:PORT or smtps://HOST:PORT";
            return Err(InputError::new(cause, "give user and password their own keys").into());
        }
    };
    let ca_file = email.ca_file.as_deref();
    let (port, tls) = match url.scheme() {
        "smtps" => (SUBMISSIONS_PORT, Tls::Wrapper(tls_parameters(host, ca_file)?)),
        _ if email.has_tls.unwrap_or(!is_loopback(url)) => {
            (SUBMISSION_PORT, Tls::Required(tls_parameters(host, ca_file)?))
        }
        _ => (SUBMISSION_PORT, Tls::None),
    };
    // The transport needs no timeout of its own, since the caller puts the channel's around the whole send.
    let mut transport = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(host)
        .port(url.port().unwrap_or(port))
        .tls(tls)
        .timeout(None);
    let mut secrets = Secrets::default();
    if let (Some(user), Some(password)) = (&email.user, &email.password) {
        transport = transport.credentials(Credentials::new(user.clone(), secrets.read(password)?));
    }
    let mail = envelope(email).map_err(|(_, error)| error)?.subject(message.title()).header(ContentType::TEXT_PLAIN);
    let mail = mail.body(message.text(MAX_TEXT_BYTES, str::len));
    let mail =
        mail.map_err(|error| InputError::new(format!("cannot write the email: {error}"), "check from and to"))?;
    transport.build().send(mail).await.map(drop).map_err(|error: Error| {
        let (hint, retry) = if error.is_permanent() {
            ("check user, password, from and to", Retry::Seldom)
        } else {
            ("check url and tls, and that the server is up", Retry::Soon)
        };
        // A server's reply can repeat the password in base64, so only its status code is shown.
        let reason = match error.status() {
            Some(code) => format!("it answered {code}"),
            None => secrets.mask(&error.to_string()),
        };
        Failure::new(format!("the mail server did not take it: {}", shorten(&reason, 300)), hint, retry)
    })
}
