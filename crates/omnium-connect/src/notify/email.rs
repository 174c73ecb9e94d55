//! Email over SMTP.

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

const MAX_BYTES: usize = 1024 * 1024;

/// Or the key that is wrong.
pub(super) fn envelope(email: &Email) -> Result<MessageBuilder, (&'static str, InputError)> {
    let mailbox = |key, text: &str| {
        let fault = || {
            InputError::new(format!("{} is not an email address", quote(text)), "write it like \"desk@example.com\"")
        };
        text.parse::<Mailbox>().map_err(|_| (key, fault()))
    };
    let from = mailbox("from", &email.from)?;
    let id = format!("<{}@{}>", Digest::of(&std::time::SystemTime::now()).as_str(), from.email.domain());
    let builder = lettre::Message::builder().from(from).message_id(Some(id));
    email.to.iter().try_fold(builder, |builder, to| Ok(builder.to(mailbox("to", to)?)))
}

fn tls(host: &str, ca_file: Option<&Path>) -> Result<TlsParameters, InputError> {
    let hint = "name a file of PEM certificates in ca_file, or leave it out to trust the system's";
    let cannot = |why: &dyn std::fmt::Display| InputError::new(format!("cannot set up TLS: {why}"), hint);
    let mut builder = TlsParameters::builder(host.to_owned());
    if let Some(path) = ca_file {
        let pem = std::fs::read(path).map_err(|error| cannot(&error))?;
        let roots = Certificate::from_pem(&pem).map_err(|error| cannot(&error))?;
        builder = builder.certificate_store(CertificateStore::None).add_root_certificate(roots);
    }
    builder.build().map_err(|error| cannot(&error))
}

pub(super) async fn send(url: &Url, email: &Email, message: &Message) -> Result<(), Failure> {
    let host = url.host_str().filter(|_| matches!(url.scheme(), "smtp" | "smtps") && url.password().is_none());
    let not_smtp = || {
        InputError::new("its url is not smtp://HOST:PORT or smtps://HOST:PORT", "give user and password their own keys")
    };
    let host = host.ok_or_else(not_smtp)?.trim_matches(['[', ']']);
    let ca_file = email.ca_file.as_deref();
    let (port, tls) = match url.scheme() {
        "smtps" => (SUBMISSIONS_PORT, Tls::Wrapper(tls(host, ca_file)?)),
        _ if email.has_tls.unwrap_or(!is_loopback(url)) => (SUBMISSION_PORT, Tls::Required(tls(host, ca_file)?)),
        _ => (SUBMISSION_PORT, Tls::None),
    };
    // The channel's own limit is around all of this.
    let mut transport = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(host)
        .port(url.port().unwrap_or(port))
        .tls(tls)
        .timeout(None);
    let mut secrets = Secrets::default();
    if let (Some(user), Some(password)) = (&email.user, &email.password) {
        transport = transport.credentials(Credentials::new(user.clone(), secrets.read(password)?));
    }
    let mail = envelope(email).map_err(|(_, fault)| fault)?.subject(message.title()).header(ContentType::TEXT_PLAIN);
    let mail = mail.body(message.text(MAX_BYTES, str::len));
    let mail =
        mail.map_err(|error| InputError::new(format!("cannot write the email: {error}"), "check from and to"))?;
    transport.build().send(mail).await.map(drop).map_err(|error: Error| {
        let (hint, retry) = match error.is_permanent() {
            true => ("check user, password, from and to", Retry::Seldom),
            false => ("check url and tls, and that the server is up", Retry::Soon),
        };
        // A server's words can repeat the password in base64, so those about signing in are left out.
        let said = error.status().map_or(secrets.mask(&error.to_string()), |code| format!("it answered {code}"));
        Failure::new(format!("the mail server did not take it: {}", shorten(&said, 300)), hint, retry)
    })
}
