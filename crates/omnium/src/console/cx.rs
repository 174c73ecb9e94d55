//! What every page of a competition is drawn with.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use omnium_core::id::{Id, Kind, RecordRef};
use omnium_core::refusal::{Code, Refusal};
use omnium_core::settings::Settings;
use omnium_core::state::StoreResult;
use omnium_core::value::ValueParser;
use omnium_engine::{ChangeToken, Txn};

use super::directory::SearchIndex;
use super::routes::Show;
use super::visit::PageRequest;

pub(super) struct PageContext<'a> {
    pub visit: &'a PageRequest,
    pub directory: &'a SearchIndex,
    pub settings: Arc<Settings>,
    pub stamp: ChangeToken,
    pub now: Timestamp,
    /// Whether it is a page of the public results.
    pub is_public: bool,
}

impl<'a> PageContext<'a> {
    pub fn new(visit: &'a PageRequest, view: &mut Txn<'_>, directory: &'a SearchIndex) -> StoreResult<Self> {
        let (settings, is_public) = (view.settings().clone(), matches!(visit.route.show, Show::Public(_)));
        Ok(Self { visit, directory, settings, stamp: view.stamp()?, now: visit.engine().now(), is_public })
    }

    /// Of a page of this competition.
    pub fn url(&self, path: impl std::fmt::Display) -> String {
        let url = format!("/{}/{}/{path}", if self.is_public { "results" } else { "console" }, self.settings.code);
        url.trim_end_matches('/').to_owned()
    }

    pub fn asked(&self, name: &str) -> &'a str {
        self.visit.query.text(name)
    }

    pub fn today(&self) -> Date {
        self.settings.timezone.to_datetime(self.now).date()
    }

    /// The record in the page's path.
    pub fn record(&self) -> Result<RecordRef, Refusal> {
        let kind = self.visit.path.get("kind").map_or(Ok(Kind::Fixture), Kind::read_either);
        let record = kind.and_then(|kind| Ok(RecordRef::new(kind, Id::parse(self.visit.path.text("id"))?)));
        record.map_err(|_| Refusal::new(Code::NotFound, "there is no such page", "check the address"))
    }

    /// The past moment that the page is asked for.
    pub fn at(&self) -> Result<Option<Timestamp>, Refusal> {
        let read = |text: &str| ValueParser::in_zone(self.settings.timezone.clone()).instant(&text.into());
        Ok(self.visit.query.get("at").map(read).transpose()?)
    }
}
