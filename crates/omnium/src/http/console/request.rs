//! One request for a page, and what came of the form that it brought.

use std::cell::Cell;
use std::sync::Arc;

use axum::http::header::AsHeaderName;
use axum::http::request::Parts;
use axum::response::Response;
use maud::Markup;
use omnium_core::base::text::quote;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};
use omnium_engine::Engine;
use omnium_engine::access::Account;

use super::fields::Fields;
use super::routes::Route;
use super::{Console, fields};

pub(super) struct PageRequest {
    pub console: Arc<Console>,
    pub route: &'static Route,
    pub head: Parts,
    pub path: Fields,
    pub query: Fields,
    pub account: Option<Account>,
    /// With the role that they have in the page's competition.
    pub person: Option<Sender>,
    /// What a form has just done.
    pub notice: Option<Markup>,
    pub attempt: Option<FormAttempt>,
}

pub(super) enum FormOutcome {
    Notice(Markup),
    Preview(Markup),
    Whole(Response),
}

/// A form that was previewed or refused, and is to be shown again as it was typed.
pub(super) struct FormAttempt {
    pub typed: Fields,
    pub outcome: Result<Markup, Refusal>,
    /// Whether the page has found a place for the outcome.
    pub is_shown: Cell<bool>,
}

impl FormAttempt {
    pub fn new(typed: Fields, outcome: Result<Markup, Refusal>) -> Self {
        Self { typed, outcome, is_shown: Cell::new(false) }
    }

    /// Whether it was refused for this field: a refusal says so, starts with its name, or quotes what was typed there.
    pub fn blames(&self, name: &str) -> bool {
        let Err(refusal) = &self.outcome else { return false };
        if let Some(field) = refusal.details.get("field") {
            return field == name;
        }
        let newer = refusal.details.get("newer").and_then(|newer| newer["path"].as_str());
        let first = newer.or(refusal.cause.split([' ', ':']).next()).unwrap_or_default();
        first.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || refusal.cause.ends_with(&format!(" needs {name}"))
            || self.typed.get(name).is_some_and(|typed| refusal.cause.contains(&quote(typed)))
    }
}

impl PageRequest {
    pub fn new(console: Arc<Console>, route: &'static Route, path: Fields, head: Parts) -> Self {
        let query = Fields::parse(head.uri.query().unwrap_or_default().as_bytes());
        Self { console, route, head, path, query, account: None, person: None, notice: None, attempt: None }
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.console.engine
    }

    pub fn competition(&self) -> &str {
        self.path.text("code")
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn sender(&self) -> Result<&Sender, Refusal> {
        let hint = "sign in again in another tab, then send this once more";
        self.person.as_ref().ok_or_else(|| Refusal::new(Code::Unauthenticated, "you are signed out", hint))
    }

    pub fn name(&self) -> String {
        self.person.as_ref().map(Sender::to_string).unwrap_or_default()
    }

    pub fn can(&self, least: Role) -> bool {
        matches!(&self.person, Some(Sender::Person { role, .. }) if *role >= least)
    }

    /// Whether they may change what belongs to no one competition.
    pub fn is_admin_of_all(&self) -> bool {
        self.account.as_ref().is_some_and(|account| account.role == Some(Role::Admin))
    }

    pub fn address(&self) -> std::net::IpAddr {
        self.console.proxies.client_of(&self.head)
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.attempt.as_ref()?.outcome.as_ref().err()
    }

    /// This page, with some of its query changed, from the start of its list.
    pub fn with(&self, changed: &[(&str, &str)]) -> String {
        let kept = self.query.iter().filter(|(name, _)| *name != "from" && changed.iter().all(|(own, _)| own != name));
        format!("{}?{}", self.head.uri.path(), fields::query(&kept.chain(changed.iter().copied()).collect::<Vec<_>>()))
    }
}
