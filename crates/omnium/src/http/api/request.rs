//! One request, and the reading of its parts.

use std::sync::Arc;

use axum::extract::Query;
use axum::http::Method;
use axum::http::header::AsHeaderName;
use axum::http::request::Parts;
use jiff::Timestamp;
use omnium_core::base::error::InputError;
use omnium_core::base::text::quote;
use omnium_core::model::parse;
use omnium_core::model::parse::ValueParser;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::Sender;
use omnium_engine::access::Bearer;
use omnium_engine::txn::idempotency::{Idempotency, RequestOptions};
use omnium_engine::{Paging, ReadTxn};
use serde_json::Value;

use super::routes::Route;
use super::{App, access};

pub(super) const MAX_ITEMS_A_PAGE: usize = 1_000;

pub(super) struct ApiRequest {
    pub app: Arc<App>,
    pub route: &'static Route,
    pub head: Parts,
    pub bearer: Option<Bearer>,
    pub body: Vec<u8>,
    path: Vec<(String, String)>,
    query: Vec<(String, String)>,
}

fn find<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    pairs.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
}

impl ApiRequest {
    pub fn new(app: Arc<App>, route: &'static Route, path: Vec<(String, String)>, head: Parts) -> Self {
        let query = Query::try_from_uri(&head.uri).map(|Query(pairs)| pairs).unwrap_or_default();
        Self { app, route, head, bearer: None, body: Vec::new(), path, query }
    }

    pub fn segment(&self, name: &str) -> &str {
        find(&self.path, name).unwrap_or_default()
    }

    pub fn competition(&self) -> &str {
        self.segment("code")
    }

    pub fn sender(&self) -> Result<&Sender, Refusal> {
        self.bearer.as_ref().map(|bearer| &bearer.sender).ok_or_else(access::no_token)
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        find(&self.query, name)
    }

    /// A slip in `dry_run` must not write, nor one in a filter give everything. Names that start with `_`, and any on a
    /// read that takes none, are clients' ways round caches.
    pub fn check_query(&self) -> Result<(), InputError> {
        let known: Vec<&str> = self.route.query.iter().map(|parameter| parameter.name).collect();
        let is_strict = !known.is_empty() || self.route.method == Method::POST;
        for (index, (name, _)) in
            self.query.iter().enumerate().filter(|(_, (name, _))| is_strict && !name.starts_with('_'))
        {
            if !known.contains(&name.as_str()) {
                return Err(InputError::unknown("parameter", name, &known));
            }
            if find(&self.query[..index], name).is_some() {
                return Err(InputError::new(format!("{name} is given twice"), "give it once"));
            }
        }
        Ok(())
    }

    pub fn read<T>(&self, read: impl FnOnce(&mut ReadTxn<'_>) -> Result<T, Refusal>) -> Result<T, Refusal> {
        self.app.engine.read(self.competition(), |txn| {
            if !self.is_person() {
                txn.conceal_hidden();
            }
            read(txn)
        })
    }

    pub fn paging(&self) -> Result<Paging, InputError> {
        let limit = self.query("limit").map_or(Ok(MAX_ITEMS_A_PAGE), |text| {
            let limit = text.parse().ok().filter(|limit| (1..=MAX_ITEMS_A_PAGE).contains(limit));
            limit.ok_or_else(|| {
                InputError::new(format!("limit {} is not from 1 to 1000", quote(text)), "follow next for the rest")
            })
        })?;
        Ok(Paging { after: self.query("after").filter(|after| !after.is_empty()).map(str::to_owned), limit })
    }

    pub fn at(&self, txn: &ReadTxn<'_>) -> Result<Option<Timestamp>, InputError> {
        let reading = ValueParser::in_zone(txn.settings().timezone.clone());
        let read = |text: &str| {
            // The `+` of an offset that was not escaped arrives as a space.
            let mended = text.rsplit_once(' ').and_then(|(time, offset)| format!("{time}+{offset}").parse().ok());
            mended.map_or_else(|| reading.instant(&text.into()).map_err(|fault| fault.about("at")), Ok)
        };
        self.query("at").map(read).transpose()
    }

    pub fn sending(&self) -> Result<RequestOptions, Refusal> {
        let dry_run = self
            .query("dry_run")
            .map(|text| parse::flag(&text.into()))
            .transpose()
            .map_err(|fault| fault.about("dry_run"))?;
        let request = format!("{} {}", self.route.path, self.query("input").unwrap_or_default());
        let keyed = |key: &axum::http::HeaderValue| {
            Idempotency::new(&key.as_bytes().escape_ascii().to_string(), &request, &self.body)
        };
        Ok(RequestOptions {
            dry_run: dry_run.unwrap_or(false),
            idempotency: self.head.headers.get("idempotency-key").map(keyed).transpose()?,
        })
    }

    pub fn json(&self) -> Result<Value, Refusal> {
        let unreadable =
            |error| Refusal::new(Code::Unreadable, format!("the body is not JSON: {error}"), "send one JSON object");
        serde_json::from_slice(&self.body).map_err(unreadable)
    }
}
