//! What a TLS client asks of a server's certificate.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub enum TlsTrust {
    /// Any certificate is accepted. The connection is safe from listeners, but not from an impostor.
    Anyone,
    /// The certificate must be signed by one of those in this file, and may be for any name.
    Signed(PathBuf),
    /// The certificate must be for the host's name, and signed by one of those in this file or, without a file, by one
    /// of the system's.
    Named(Option<PathBuf>),
}
