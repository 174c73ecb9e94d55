//! A served competition with a client that takes its files by webhook.

use super::upstream::{Asked, Upstream, status};
use super::*;

pub const QUICK_RETRIES: &str = "first_retry = '10ms'\nlongest_retry = '40ms'";

pub struct Client {
    pub receiver: Upstream,
    pub site: Site,
}

impl Asked {
    pub fn file(&self) -> &str {
        &self.headers["omnium-file"]
    }
}

impl Client {
    /// `keys` are more for its destination, whose code is `news`. It has had its files.
    pub fn taking(files: &[&str], keys: &str) -> Self {
        let receiver = Upstream::new(|_| status(204));
        let destination =
            format!("[[destination]]\ncode = 'news'\nurl = '{}'\nfiles = {files:?}\n{keys}", receiver.url);
        let client = Self { site: Site::with("", &destination), receiver };
        client.wait_until_current();
        client
    }

    pub fn state(&self) -> Value {
        self.site.desk.read(|txn| txn.destinations(&omnium_engine::Paging::ALL))["items"][0].take()
    }

    #[track_caller]
    pub fn wait_for(&self, member: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        eventually(&format!("{member} is {value}"), || Some(self.state()).filter(|state| state[member] == value))
    }

    #[track_caller]
    pub fn wait_until_current(&self) {
        self.wait_for("behind", 0);
    }

    /// The files that it is sent while `act` is done, and until it is current again, by name.
    #[track_caller]
    pub fn gets(&self, act: impl FnOnce(&Desk)) -> Vec<String> {
        let before = self.receiver.asked().len();
        act(&self.site.desk);
        self.wait_until_current();
        let mut files: Vec<String> =
            self.receiver.asked()[before..].iter().map(|asked| asked.file().to_owned()).collect();
        files.sort();
        files
    }
}
