//! Finds and redirects the ids of other records in all that one source says about a record.

use std::sync::Arc;

use crate::model::id::RecordRef;
use crate::model::references::{Redirects, in_value, redirect_field};
use crate::state::claim::SourceValues;

/// Lists the records that a source's values name, its siblings' values included.
pub(crate) fn in_source_values(source_values: &SourceValues) -> Vec<RecordRef> {
    let mut found = Vec::new();
    for (field, stated) in source_values.with_siblings().flat_map(|source_values| &source_values.fields) {
        in_value(field.shape(), &stated.0, &mut found);
    }
    found
}

/// Replaces each redirected id in a source's values, and in those of its siblings.
pub(crate) fn redirect_source_values(source_values: &mut SourceValues, redirects: &Redirects) {
    if redirects.is_empty() {
        return;
    }
    for (field, stated) in &mut source_values.fields {
        redirect_field(field, Arc::make_mut(&mut stated.0), redirects);
    }
    if let Some(siblings) = &mut source_values.siblings {
        siblings.redirect(redirects);
        // Two keys that have become one may make siblings agree. The log number is 0 here; the caller that publishes
        // these values sets the real one.
        source_values.combine_siblings(0);
    }
}
