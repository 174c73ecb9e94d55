//! One file for each page, or for a few that belong together.

pub(crate) mod account;
pub(crate) mod alerts;
pub(crate) mod clients;
pub(crate) mod desk;
pub(crate) mod edit;
pub(crate) mod fixtures;
pub(crate) mod home;
pub(crate) mod lists;
pub(crate) mod log;
pub(crate) mod medals;
pub(crate) mod open;
pub(crate) mod priority;
pub(crate) mod public;
pub(crate) mod record;
mod record_head;
mod related;
pub(crate) mod runs;
pub(crate) mod scorer;
pub(crate) mod scorer_sync;
pub(crate) mod settings;
pub(crate) mod sign_in;
pub(crate) mod sources;
pub(crate) mod upload;
pub(crate) mod users;
pub(crate) mod why;

/// What nearly every page needs.
mod prelude {
    pub(super) use maud::{Markup, html};
    pub(super) use omnium_core::base::text::counted;
    pub(super) use omnium_core::model::field::BuiltinField;
    pub(super) use omnium_core::model::id::{Kind, RecordRef};
    pub(super) use omnium_core::model::refusal::{Code, Refusal};
    pub(super) use omnium_core::model::sender::Role;
    pub(super) use omnium_core::state::store::{State, StoreResult};
    pub(super) use omnium_engine::{Paging, Txn};
    pub(super) use serde_json::{Value, json};

    pub(super) use crate::http::console::chrome::Page;
    pub(super) use crate::http::console::components::result::{items, text};
    pub(super) use crate::http::console::components::*;
    pub(super) use crate::http::console::context::PageContext;
    pub(super) use crate::http::console::fields::Posted;
    pub(super) use crate::http::console::request::{FormOutcome, PageRequest};

    pub(super) type PageResult = Result<Page, Refusal>;
}
