//! Parses a `postgres://` URL, and connects to the database that it names. `sslmode` and `sslrootcert` mean what they
//! mean to libpq.

use std::path::PathBuf;

use omnium_core::base::error::InputError;
use omnium_core::base::tls_trust::TlsTrust;
use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config, Connection, Error, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::db::TlsClient;
use crate::db::location::URL_HINT;

type Stream = <MakeRustlsConnect as tokio_postgres::tls::MakeTlsConnect<Socket>>::Stream;

const MODES: [&str; 5] = ["disable", "prefer", "require", "verify-ca", "verify-full"];

#[derive(Clone)]
pub(in crate::db) struct Address {
    config: Config,
    tls: MakeRustlsConnect,
}

/// Works out from `sslmode` and `sslrootcert` whether to use TLS, and which certificates to trust.
fn trust(mode: &str, roots: Option<&str>) -> Result<(SslMode, TlsTrust), InputError> {
    let file = roots.filter(|roots| *roots != "system").map(PathBuf::from);
    match (mode, file) {
        ("disable", _) => Ok((SslMode::Disable, TlsTrust::Anyone)),
        ("verify-full", file) => Ok((SslMode::Require, TlsTrust::Named(file))),
        ("prefer", file) if roots != Some("system") => {
            Ok((SslMode::Prefer, file.map_or(TlsTrust::Anyone, TlsTrust::Signed)))
        }
        ("require" | "verify-ca", Some(file)) => Ok((SslMode::Require, TlsTrust::Signed(file))),
        ("require", None) if roots.is_none() => Ok((SslMode::Require, TlsTrust::Anyone)),
        _ if MODES.contains(&mode) => Err(InputError::new(
            format!("sslmode={mode} does not check the host's name, so it cannot trust the system's authorities"),
            "use sslmode=verify-full, or name your own authority's file in sslrootcert",
        )),
        _ => {
            Err(InputError::new("the database URL has an unknown sslmode", format!("use one of: {}", MODES.join(", "))))
        }
    }
}

impl Address {
    pub fn parse(url: &str, tls: TlsClient) -> Result<Self, InputError> {
        // The query is looked for after the `@`, since a password may hold a question mark.
        let host = url.find('@').unwrap_or(0);
        let (base, query) = url.split_at(url[host..].find('?').map_or(url.len(), |mark| host + mark));
        let mut pairs: Vec<&str> = query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()).collect();
        let mut take_parameter = |name: &str| {
            let last = pairs.extract_if(.., |pair| pair.starts_with(name)).last();
            last.map(|pair| percent_decode_str(&pair[name.len()..]).decode_utf8_lossy())
        };
        let mode = take_parameter("sslmode=");
        let roots = take_parameter("sslrootcert=");
        if pairs.iter().any(|pair| pair.starts_with("sslcert=") || pair.starts_with("sslkey=")) {
            return Err(InputError::new("omnium cannot sign in to PostgreSQL with a certificate", "use a password"));
        }
        let default_mode = if roots.as_deref() == Some("system") { "verify-full" } else { "prefer" };
        let (mode, trust) = trust(mode.as_deref().unwrap_or(default_mode), roots.as_deref())?;
        // The error shows neither the URL nor the parser's message, since both may hold a password.
        let config = format!("{base}?{}", pairs.join("&")).parse::<Config>();
        let mut config = config.map_err(|_| InputError::new("the database URL cannot be read", URL_HINT))?;
        config.ssl_mode(mode).application_name("omnium");
        Ok(Self { config, tls: MakeRustlsConnect::new(tls(&trust, "sslrootcert")?) })
    }

    /// Returns the database's name, which defaults to the user's.
    pub fn name(&self) -> &str {
        self.config.get_dbname().or(self.config.get_user()).unwrap_or_default()
    }

    /// Returns `HOST:PORT/DATABASE`.
    pub fn site(&self) -> String {
        let config = &self.config;
        let host = match (config.get_hosts().first(), config.get_hostaddrs().first()) {
            (Some(Host::Tcp(name)), _) => name.to_lowercase(),
            (Some(Host::Unix(folder)), _) => folder.display().to_string(),
            (None, address) => address.map(ToString::to_string).unwrap_or_default(),
        };
        format!("{host}:{}/{}", config.get_ports().first().unwrap_or(&5432), self.name())
    }

    /// Returns the address of another database on the same server.
    pub(super) fn with_database(&self, name: &str) -> Self {
        let mut other = self.clone();
        other.config.dbname(name);
        other
    }

    pub(super) async fn connect(&self) -> Result<(Client, Connection<Socket, Stream>), Error> {
        self.config.connect(self.tls.clone()).await
    }
}
