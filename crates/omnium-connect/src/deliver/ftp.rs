//! The `ftp://` and `ftps://` transports, in passive mode.

use std::io;
use std::net::SocketAddr;

use async_trait::async_trait;
use jiff::SignedDuration;
use omnium_core::base::error::InputError;
use omnium_core::settings::{Ftp, Replace};
use suppaftp::tokio::{AsyncRustlsConnector, AsyncRustlsFtpStream as Control};
use suppaftp::types::FileType;
use suppaftp::{FtpError, FtpResult, Mode, Status};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::error::{FULL_HINT, REPLACE_HINT};
use super::http::connected_detail;
use super::{ErrorScope, Opened, OutgoingFile, SendProgress, SendStep, Session, TransportError, names, socket};
use crate::net::{secret, tls};

/// The reply code with which a server ends the session.
const CLOSING_CODE: u32 = 421;

struct FtpSession {
    control: Control,
    /// The absolute path of the destination's folder, if the server tells it.
    root: Option<String>,
    replace: Replace,
}

pub(super) async fn open(
    settings: &Ftp,
    connect_timeout: SignedDuration,
    progress: &mut SendProgress,
) -> Result<Opened, TransportError> {
    let server = &settings.server;
    let password = server.password.as_deref().map(secret::read).transpose()?;
    if password.as_ref().is_some_and(|password| password.contains(['\r', '\n'])) {
        return Err(
            InputError::new("the password has more than one line", "keep only the password in the secret").into()
        );
    }
    let tls = if settings.has_tls { Some(tls::connector(settings.ca_file.as_deref())?) } else { None };
    progress.pass_secrets(&server.password);

    progress.enter(SendStep::Connect);
    let (stream, reset_guard) = socket::dial(&server.host, server.port).await?;
    let is_ipv6 = stream.peer_addr().is_ok_and(|address| address.is_ipv6());
    let hint = "check the port, and whether the server wants ftp://, ftps:// or implicit_tls";
    let greeted = greet(stream, settings, tls.map(Into::into)).await;
    let mut control = greeted.map_err(|error| transport_error("open a session", hint, error))?;
    progress.pass(SendStep::Connect, || connected_detail(settings.has_tls));

    progress.enter(SendStep::SignIn);
    let hint = "check password, and the user in url; a server that demands TLS needs ftps://";
    let signed_in = control.login(server.user.as_str(), password.as_deref().unwrap_or("omnium@")).await;
    signed_in.map_err(|error| transport_error(&format!("sign in as {}", server.user), hint, error))?;
    let prepared = prepare(&mut control, settings.is_tls_implicit).await;
    prepared.map_err(|error| transport_error("set up transfers", "look in the server's log", error))?;
    progress.pass(SendStep::SignIn, || format!("signed in as {}", server.user));

    progress.enter(SendStep::Folder);
    if server.folder != "." {
        change_folder(&mut control, &server.folder).await?;
    }
    let root = ignore_refusal(control.pwd().await).map_err(TransportError::broken)?;
    progress.pass(SendStep::Folder, || format!("{} is there", root.as_ref().unwrap_or(&server.folder)));

    control.set_mode(if is_ipv6 { Mode::ExtendedPassive } else { Mode::Passive });
    // Without this, the library would dial whatever address the server names.
    control.set_passive_nat_workaround(true);
    let control = control.passive_stream_builder(move |address| Box::pin(dial_data(address, connect_timeout)));
    Ok((Box::new(FtpSession { control, root, replace: server.replace }), reset_guard))
}

/// Reads the server's greeting, and starts TLS before or after it, as the settings say.
async fn greet(stream: TcpStream, settings: &Ftp, tls: Option<AsyncRustlsConnector>) -> FtpResult<Control> {
    let host = settings.server.host.trim_matches(['[', ']']);
    match tls {
        None => Control::connect_with_stream(stream).await,
        Some(tls) if settings.is_tls_implicit => Control::connect_secure_implicit_with_stream(stream, tls, host).await,
        Some(tls) => Control::connect_with_stream(stream).await?.into_secure(tls, host).await,
    }
}

/// Sets a session that is signed in up for binary transfers.
async fn prepare(control: &mut Control, is_tls_implicit: bool) -> FtpResult<()> {
    // The library asks for TLS on data connections only after explicit TLS.
    if is_tls_implicit {
        control.custom_command("PBSZ 0", &[Status::CommandOk]).await?;
        control.custom_command("PROT P", &[Status::CommandOk]).await?;
    }
    control.transfer_type(FileType::Binary).await
}

async fn change_folder(control: &mut Control, folder: &str) -> Result<(), TransportError> {
    control.cwd(folder).await.map_err(|error| match refusal_reply(&error) {
        Some((_, text)) => TransportError::no_folder(folder, text),
        None => TransportError::broken(error),
    })
}

/// Opens the data connection of one transfer.
async fn dial_data(address: SocketAddr, limit: SignedDuration) -> FtpResult<TcpStream> {
    let dialled = timeout(limit.unsigned_abs(), TcpStream::connect(address)).await;
    let stream = dialled.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
    let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    stream.map_err(|error| FtpError::ConnectionError(io::Error::other(NoDataPort(address.port(), error))))
}

#[derive(Debug, thiserror::Error)]
#[error("cannot connect to the server's data port {0}: {1}")]
struct NoDataPort(u16, io::Error);

impl FtpSession {
    /// Uploads a file. If the server refuses it, this makes the file's folders and tries once more.
    async fn store(&mut self, name: &str, body: &[u8]) -> Result<(), TransportError> {
        let hint = "check that the user may write in the folder, and that the server's disk is not full";
        let refused = |error| transport_error(&format!("write {name}"), hint, error);
        let mut data = match self.control.put_with_stream(name).await {
            Err(error) if refusal_reply(&error).is_some_and(|(code, _)| matches!(code, 450 | 451 | 550..=553)) => {
                if let Some(root) = &self.root {
                    change_folder(&mut self.control, root).await?;
                }
                for folder in names::folders(name) {
                    ignore_refusal(self.control.mkdir(folder).await).map_err(refused)?;
                }
                self.control.put_with_stream(name).await
            }
            other => other,
        }
        .map_err(refused)?;
        let mut written = data.write_all(body).await;
        if written.is_ok() {
            written = data.flush().await;
        }
        // A server that stops reading says why on the control connection.
        match data.finish().await {
            Ok(()) => written.map_err(TransportError::broken),
            Err(FtpError::ConnectionError(error)) => {
                let hint = "look in the server's log, and check that its disk is not full";
                let cause =
                    format!("the server broke off the upload of {name}, as it does when its disk is full: {error}");
                Err(TransportError { scope: ErrorScope::Connection, ..TransportError::new(cause, hint) })
            }
            Err(error) => Err(refused(error)),
        }
    }

    /// Removes a file if it can. A refusal is no error, since the file may not be there.
    async fn remove_if_present(&mut self, name: &str) -> Result<(), TransportError> {
        ignore_refusal(self.control.rm(name).await).map(drop).map_err(TransportError::broken)
    }

    async fn store_and_rename(
        &mut self,
        temporary: &str,
        outgoing: &OutgoingFile,
        progress: &mut SendProgress,
    ) -> Result<(), TransportError> {
        self.store(temporary, &outgoing.body).await?;
        progress.enter(SendStep::Replace);
        if self.replace == Replace::DeleteThenRename {
            self.remove_if_present(&outgoing.name).await?;
        }
        let renamed = self.control.rename(temporary, &outgoing.name).await;
        renamed
            .map_err(|error| transport_error(&format!("rename {temporary} to {}", outgoing.name), REPLACE_HINT, error))
    }
}

#[async_trait]
impl Session for FtpSession {
    async fn put(&mut self, outgoing: &OutgoingFile, progress: &mut SendProgress) -> Result<(), TransportError> {
        if self.replace == Replace::Overwrite {
            return self.store(&outgoing.name, &outgoing.body).await;
        }
        let temporary = names::temporary(&outgoing.name);
        // An upload that was cut off may still be writing to a file of this name.
        self.remove_if_present(&temporary).await?;
        let put = self.store_and_rename(&temporary, outgoing, progress).await;
        if put.is_err() {
            drop(self.remove_if_present(&temporary).await);
        }
        put
    }

    async fn remove(&mut self, name: &str, _: &mut SendProgress) -> Result<(), TransportError> {
        self.control
            .rm(name)
            .await
            .map_err(|error| transport_error(&format!("remove {name}"), "check the user's rights", error))
    }
}

/// Gives the code and text of the server's refusal, if the error is one and the session goes on after it.
fn refusal_reply(error: &FtpError) -> Option<(u32, String)> {
    let FtpError::UnexpectedResponse(response) = error else { return None };
    // The code is read from the text, since the library's own status has no place for some codes.
    let text = String::from_utf8_lossy(&response.body).into_owned();
    let code = text.get(..3)?.parse().ok()?;
    if code == CLOSING_CODE { None } else { Some((code, text)) }
}

/// Turns the server's refusal into `None`, and keeps any other error.
fn ignore_refusal<T>(done: FtpResult<T>) -> FtpResult<Option<T>> {
    match done {
        Ok(value) => Ok(Some(value)),
        Err(error) if refusal_reply(&error).is_some() => Ok(None),
        Err(error) => Err(error),
    }
}

/// Turns the library's error into a `TransportError`. `action` is what was tried, in words that follow "cannot".
fn transport_error(action: &str, hint: &str, error: FtpError) -> TransportError {
    match (refusal_reply(&error), error) {
        (Some((451 | 452 | 552, text)), _) => TransportError::new(
            format!("cannot {action}, most likely because the disk is full: the server said {text}"),
            FULL_HINT,
        ),
        (Some((code, text)), _) => {
            let error = TransportError::new(format!("cannot {action}: the server said {text}"), hint);
            // These codes mean that the user is not signed in, or that no data connection can be had.
            if matches!(code, 425 | 521 | 522 | 530) { error.blaming_host() } else { error }
        }
        (_, FtpError::SecureError(why)) => TransportError::tls_failed(why.trim_start_matches("Secure error: ")),
        (_, FtpError::ConnectionError(error)) if error.get_ref().is_some_and(|inner| inner.is::<NoDataPort>()) => {
            TransportError::new(error.to_string(), "open the server's passive ports in every firewall on the way")
                .blaming_host()
        }
        (_, FtpError::ConnectionError(error)) => TransportError::broken(error),
        (_, error) => TransportError::broken(error),
    }
}
