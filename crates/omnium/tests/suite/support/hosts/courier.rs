//! Sends to one destination with no store or queue in front of it.

use omnium_connect::deliver;
use omnium_connect::deliver::{DestinationClient, Failure, OutgoingFile, StepResult};
use omnium_core::base::error::InputError;
use omnium_core::settings::{SettingsFile, Transport};
use tokio::runtime::{Builder, Runtime};

use crate::support::*;

/// A key that is `null` is left out.
pub fn destination(code: &str, keys: &Value) -> String {
    let keys = with(json!({"code": code, "files": ["*"]}), keys.clone());
    let set = keys.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
    set.fold("[[destination]]\n".to_owned(), |text, (key, value)| format!("{text}{key} = {value}\n"))
}

pub fn transport(keys: &Value) -> Result<Transport, InputError> {
    let file = SettingsFile::read(&settings(&destination("news", keys)), &omnium_connect::check);
    file.map(|file| file.settings.destinations[0].transport.clone()).map_err(|(_, fault)| fault)
}

pub struct Courier {
    pub link: DestinationClient,
    transport: Transport,
    runtime: Runtime,
}

impl Courier {
    pub fn to(keys: Value) -> Self {
        let transport = transport(&keys).unwrap();
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        Self { link: DestinationClient::new(&transport), transport, runtime }
    }

    fn outgoing(name: &str, body: &str) -> OutgoingFile {
        let name = name.to_owned();
        let id = "msg_7".to_owned();
        let body = body.to_owned().into();
        OutgoingFile { name, version: 7, id, content_type: "application/json", body, now: jiff::Timestamp::now() }
    }

    pub fn send(&mut self, name: &str, body: &str) -> Result<(), Failure> {
        self.runtime.block_on(self.link.send(&Self::outgoing(name, body)))
    }

    /// Drops the send when `wait` returns.
    pub fn send_until(&mut self, name: &str, body: &str, wait: impl FnOnce() + Send) {
        let outgoing = Self::outgoing(name, body);
        let (tell, told) = tokio::sync::oneshot::channel();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                wait();
                tell.send(())
            });
            self.runtime.block_on(async {
                tokio::select! {
                    sent = self.link.send(&outgoing) => panic!("the send ended by itself: {sent:?}"),
                    _ = told => {}
                }
            });
        });
    }

    pub fn test(&self) -> Vec<StepResult> {
        self.runtime.block_on(deliver::test(&self.transport, jiff::Timestamp::now()))
    }

    /// The test's steps, with `!` after one that fails.
    pub fn steps(&self) -> String {
        let steps =
            self.test().into_iter().map(|checked| format!("{}{}", checked.step, if checked.ok { "" } else { "!" }));
        steps.collect::<Vec<_>>().join(", ")
    }
}
