//! The imports that nearly every page needs.

pub(super) use maud::{Markup, html};
pub(super) use omnium_core::base::error::StoreResult;
pub(super) use omnium_core::base::text::counted;
pub(super) use omnium_core::model::field::BuiltinField;
pub(super) use omnium_core::model::id::{Kind, RecordRef};
pub(super) use omnium_core::model::refusal::{Code, Refusal};
pub(super) use omnium_core::model::sender::Role;
pub(super) use omnium_core::state::store::State;
pub(super) use omnium_engine::{Paging, ReadTxn};
pub(super) use serde_json::{Value, json};

pub(super) use crate::http::console::chrome::Page;
pub(super) use crate::http::console::components::result::{items, text};
pub(super) use crate::http::console::components::*;
pub(super) use crate::http::console::context::PageContext;
pub(super) use crate::http::console::fields::Posted;
pub(super) use crate::http::console::request::{FormOutcome, PageRequest};

pub(super) type PageResult = Result<Page, Refusal>;
