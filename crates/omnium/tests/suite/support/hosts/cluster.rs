//! A PostgreSQL of a test's own, with TLS, which it may restart.

use std::path::PathBuf;

use super::{Host, Kind};
use crate::support::Database;

fn control() -> String {
    format!("'{}'/*/bin/pg_ctl --pgdata data --log log --silent", super::unpacked("usr/lib/postgresql").display())
}

pub struct Cluster {
    pub port: u16,
    host: Host,
}

impl Cluster {
    /// `settings` are lines for its configuration, which win over the usual ones.
    pub fn start(settings: &str) -> Self {
        let host = Host::start(Kind::Folder);
        let port = super::net::free_port();
        host.make_certificates();
        let usual = "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = off\nssl = on
                     ssl_cert_file = '../host.pem'\nssl_key_file = '../host.key'";
        host.secret("more.conf", &format!("port = {port}\n{usual}\n{settings}\n"));
        let control = control();
        host.shell(&format!(
            "{control} init -o '--username omnium --auth trust --encoding UTF8 --locale C.UTF-8 --no-sync'
             cat more.conf >>data/postgresql.conf; {control} start"
        ));
        Self { port, host }
    }

    /// It must be dropped first.
    pub fn database(&self) -> Database {
        Database::on(&format!("postgres://omnium@127.0.0.1:{}", self.port))
    }

    pub fn authority(&self) -> PathBuf {
        self.host.path("ca.pem")
    }

    /// `mode` is `fast`, or `immediate` for a crash.
    pub fn restart(&self, mode: &str) {
        let control = control();
        self.host.shell(&format!("{control} stop --mode {mode}; {control} start"));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let control = control();
        self.host.shell(&format!("{control} stop --mode immediate || true"));
    }
}
