//! What omnium reads from other systems and sends to them. Importing, delivering and notifying never call each other:
//! they meet in the store.

pub mod deliver;
mod expression;
pub mod import;
pub mod layout;
pub mod net;
pub mod notify;
pub mod pull;

use omnium_core::base::document::SettingsError;
use omnium_core::settings::Settings;

pub use crate::net::tls::client as tls_client;

/// Refuses settings whose encodings, mappings, layouts or email addresses cannot work.
pub fn check(settings: &Settings) -> Result<(), SettingsError> {
    settings.sources.iter().flat_map(|source| &source.inputs).try_for_each(import::check)?;
    notify::check(settings)?;
    settings.feeds.iter().try_for_each(|feed| layout::check(feed))
}
