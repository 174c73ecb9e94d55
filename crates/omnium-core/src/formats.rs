//! The seam between the rules and the file formats, which `omnium-connect` implements.

use std::sync::Arc;

use crate::base::document::SettingsError;
use crate::base::error::InputError;
use crate::decide::import::native_row::{ReadRow, Remarks, RowReader};
use crate::feed::{Contents, Rendered};
use crate::model::id::{RecordRef, SourceCode};
use crate::model::refusal::Refusal;
use crate::settings::{Format, Input, Settings};

/// Tells a mapping whether the competition holds a record or, given a source, whether that source has made claims about
/// the record.
pub type Lookup = Arc<dyn Fn(&RecordRef, Option<&SourceCode>) -> bool + Send + Sync>;

/// Reads what sources send and writes what clients get. Neither the core nor the engine knows any file format.
pub trait Formats: Send + Sync {
    /// Refuses settings whose encodings, mappings, layouts or email addresses cannot work.
    fn check(&self, settings: &Settings) -> Result<(), SettingsError>;

    /// Turns a payload into rows, and hands each to `sink`. `payload` is the bytes, with their format if that is known.
    /// `name` is what errors call the payload.
    fn read(
        &self,
        payload: (&[u8], Option<Format>),
        name: &str,
        input: &Input,
        reader: &RowReader,
        lookup: Lookup,
        sink: &mut dyn FnMut(ReadRow),
    ) -> Result<Remarks, Refusal>;

    /// Writes one file of a client's custom feed, in its layout and format.
    fn render(&self, contents: Contents<'_>) -> Result<Rendered, InputError>;
}
