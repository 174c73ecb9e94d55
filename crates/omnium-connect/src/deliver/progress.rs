//! Which step a send has reached, so that a failure or a time limit can name it.

use std::collections::BTreeMap;

/// The steps of a send, in the order in which they are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SendStep {
    Secrets,
    Connect,
    HostKey,
    SignIn,
    Folder,
    Write,
    Replace,
    Remove,
}

impl SendStep {
    pub fn name(self) -> &'static str {
        match self {
            Self::Secrets => "secrets",
            Self::Connect => "connect",
            Self::HostKey => "host key",
            Self::SignIn => "sign in",
            Self::Folder => "folder",
            Self::Write => "write",
            Self::Replace => "replace",
            Self::Remove => "remove",
        }
    }
}

pub(super) struct SendProgress {
    /// The step that is under way.
    step: SendStep,
    /// The detail of each step that has passed. It is kept only for a test of the destination.
    passed: Option<BTreeMap<SendStep, String>>,
}

impl SendProgress {
    pub fn for_send() -> Self {
        Self { step: SendStep::Secrets, passed: None }
    }

    pub fn for_test() -> Self {
        Self { passed: Some(BTreeMap::new()), ..Self::for_send() }
    }

    pub fn is_test(&self) -> bool {
        self.passed.is_some()
    }

    pub fn step(&self) -> SendStep {
        self.step
    }

    pub fn enter(&mut self, step: SendStep) {
        self.step = step;
    }

    /// Notes, for a test of the destination, that a step has passed. The first detail that a step is given stands.
    pub fn pass(&mut self, step: SendStep, detail: impl FnOnce() -> String) {
        if let Some(passed) = &mut self.passed {
            passed.entry(step).or_insert_with(detail);
        }
    }

    /// Notes that the secrets at these places have been read.
    pub fn pass_secrets<'a>(&mut self, places: impl IntoIterator<Item = &'a String>) {
        self.pass(SendStep::Secrets, || {
            let places: Vec<&str> = places.into_iter().map(String::as_str).collect();
            if places.is_empty() { "none is set".to_owned() } else { format!("read {}", places.join(", ")) }
        });
    }

    pub fn into_passed(self) -> BTreeMap<SendStep, String> {
        self.passed.unwrap_or_default()
    }
}
