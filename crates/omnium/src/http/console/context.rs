//! The context that every page of a competition is rendered with.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use omnium_core::base::error::StoreResult;
use omnium_core::model::id::{Id, Kind, RecordRef};
use omnium_core::model::parse::ValueParser;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::settings::Settings;
use omnium_engine::ReadTxn;
use omnium_engine::queries::ChangeToken;

use super::request::PageRequest;
use super::routes::PageKind;
use super::search_index::SearchIndex;

pub(super) struct PageContext<'a> {
    pub request: &'a PageRequest,
    pub search_index: &'a SearchIndex,
    pub settings: Arc<Settings>,
    pub change_token: ChangeToken,
    pub now: Timestamp,
    /// Whether the page belongs to the public results.
    pub is_public: bool,
}

impl<'a> PageContext<'a> {
    pub fn new(request: &'a PageRequest, txn: &mut ReadTxn<'_>, search_index: &'a SearchIndex) -> StoreResult<Self> {
        let settings = txn.settings().clone();
        let is_public = matches!(request.route.kind, PageKind::Public(_));
        Ok(Self {
            request,
            search_index,
            settings,
            change_token: txn.change_token()?,
            now: request.engine().now(),
            is_public,
        })
    }

    /// Returns the URL of `path` under this competition, in the console or the public results as this page is.
    pub fn url(&self, path: impl std::fmt::Display) -> String {
        let url = format!("/{}/{}/{path}", if self.is_public { "results" } else { "console" }, self.settings.code);
        url.trim_end_matches('/').to_owned()
    }

    /// Returns a parameter of the query, trimmed, or an empty string if it is missing.
    pub fn query_text(&self, name: &str) -> &'a str {
        self.request.query.text(name)
    }

    pub fn today(&self) -> Date {
        self.settings.timezone.to_datetime(self.now).date()
    }

    /// Returns the record that the page's path names. A path that has no kind names a fixture.
    pub fn record(&self) -> Result<RecordRef, Refusal> {
        let kind = self.request.path.get("kind").map_or(Ok(Kind::Fixture), Kind::read_singular_or_plural);
        let record = kind.and_then(|kind| Ok(RecordRef::new(kind, Id::parse(self.request.path.text("id"))?)));
        record.map_err(|_| Refusal::new(Code::NotFound, "there is no such page", "check the address"))
    }

    /// Returns the past moment that the `at` parameter asks for, if there is one.
    pub fn at(&self) -> Result<Option<Timestamp>, Refusal> {
        let Some(text) = self.request.query.get("at") else { return Ok(None) };
        Ok(Some(ValueParser::in_zone(self.settings.timezone.clone()).instant(&text.into())?))
    }
}
