//! What a TLS client asks of a server's certificate.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub enum TlsTrust {
    /// Nothing: the connection is kept from listeners, and not from an impostor.
    Anyone,
    /// That one of a file's certificates has signed it, for whatever name.
    Signed(PathBuf),
    /// That it is for the host's name, and signed by one of a file's certificates, or else by one of the system's.
    Named(Option<PathBuf>),
}
