//! One file for each page, or for a few that belong together.

pub(super) mod account;
pub(super) mod alerts;
pub(super) mod clients;
pub(super) mod desk;
pub(super) mod door;
pub(super) mod edit;
pub(super) mod fixtures;
pub(super) mod home;
pub(super) mod lists;
pub(super) mod log;
pub(super) mod medals;
pub(super) mod open;
pub(super) mod priority;
pub(super) mod public;
pub(super) mod record;
mod record_head;
mod related;
pub(super) mod runs;
pub(super) mod scorer;
pub(super) mod scorer_sync;
pub(super) mod settings;
pub(super) mod sources;
pub(super) mod upload;
pub(super) mod users;
pub(super) mod why;

/// What nearly every page needs.
mod prelude {
    pub(super) use maud::{Markup, html};
    pub(super) use omnium_core::field::BuiltinField;
    pub(super) use omnium_core::id::{Kind, RecordRef};
    pub(super) use omnium_core::refusal::{Code, Refusal};
    pub(super) use omnium_core::sender::Role;
    pub(super) use omnium_core::state::{State, StoreResult};
    pub(super) use omnium_core::text::counted;
    pub(super) use omnium_engine::{Paging, Txn};
    pub(super) use serde_json::{Value, json};

    pub(super) use crate::console::cx::PageContext;
    pub(super) use crate::console::fields::Posted;
    pub(super) use crate::console::frame::Page;
    pub(super) use crate::console::show::result::{items, text};
    pub(super) use crate::console::show::*;
    pub(super) use crate::console::visit::{FormOutcome, PageRequest};

    pub(super) type PageResult = Result<Page, Refusal>;
}
