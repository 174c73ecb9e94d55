//! TCP connections that can be cut at once, whichever library or task holds them.

use std::net::Shutdown;
use std::time::Duration;

use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use socket2::{SockRef, Socket};
use tokio::net::TcpStream;
use tower_service::Service;

use super::TransportError;
use crate::net::http::root_cause;

/// How long one address of a host is tried before the next is tried beside it.
const HAPPY_EYEBALLS_TIMEOUT: Duration = Duration::from_millis(300);

/// A second handle on a socket. When the handle is dropped, or the process is killed, the connection is reset. After a
/// plain close the kernel would go on sending what is queued, and an old version could arrive after a newer one.
#[derive(Default)]
pub(super) struct ResetOnDrop(Option<Socket>);

impl ResetOnDrop {
    pub fn on(stream: &TcpStream) -> Result<Self, TransportError> {
        let socket = SockRef::from(stream).try_clone().map_err(TransportError::broken)?;
        socket.set_linger(Some(Duration::ZERO)).map_err(TransportError::broken)?;
        Ok(Self(Some(socket)))
    }

    /// Closes the connection in good order, with no reset.
    pub fn release(self) {
        if let Some(socket) = &self.0 {
            drop(socket.set_linger(None));
        }
    }
}

impl Drop for ResetOnDrop {
    /// Shuts the socket down. That wakes any task of a library that waits on the socket, which then ends.
    fn drop(&mut self) {
        if let Some(socket) = &self.0 {
            drop(socket.shutdown(Shutdown::Both));
        }
    }
}

/// Makes a connector for plain TCP, which tries a host's IPv6 and IPv4 addresses side by side.
pub(super) fn dialler() -> HttpConnector {
    let mut dialler = HttpConnector::new();
    dialler.enforce_http(false);
    dialler.set_nodelay(true);
    dialler.set_happy_eyeballs_timeout(Some(HAPPY_EYEBALLS_TIMEOUT));
    dialler
}

pub(super) fn unreachable(error: impl std::error::Error + 'static) -> TransportError {
    let hint = "check the host and the port, and that the server is up";
    TransportError::new(format!("cannot connect: {}", root_cause(&error)), hint).blaming_host()
}

pub(super) async fn dial(host: &str, port: u16) -> Result<(TcpStream, ResetOnDrop), TransportError> {
    let address: Uri = format!("tcp://{host}:{port}").parse().map_err(unreachable)?;
    let stream = dialler().call(address).await.map_err(unreachable)?.into_inner();
    let reset_guard = ResetOnDrop::on(&stream)?;
    Ok((stream, reset_guard))
}
