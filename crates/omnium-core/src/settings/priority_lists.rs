//! Reads priority lists as people write them, and refuses one that names an unknown source or input.

use std::collections::BTreeMap;

use super::{Source, SourceOrder};
use crate::base::error::InputError;
use crate::base::text::quote;
use crate::model::field::Group;
use crate::model::id::SourceCode;

/// The entry of a list that stands for every declared source that the list does not name.
pub(crate) const THE_REST: &str = "*";

/// Priority lists as people wrote them, by group.
pub type Lists = BTreeMap<Group, Vec<SourceCode>>;

/// Checks a list that a person wrote against the declared sources and their inputs.
pub fn read_list(names: &[String], declared: &[Source]) -> Result<Vec<SourceCode>, InputError> {
    let built_in = [SourceCode::HAND, SourceCode::DERIVED, THE_REST];
    let known: Vec<&str> = declared.iter().map(|source| source.code.as_str()).chain(built_in).collect();

    if names.is_empty() {
        return Err(InputError::new(
            "is an empty list",
            "name at least one source; [\"hand\"] lets only people decide",
        ));
    }
    for (index, name) in names.iter().enumerate() {
        let named_input = name
            .split_once('/')
            .and_then(|(code, input)| Some((declared.iter().find(|source| source.code.as_str() == code)?, input)));
        if let Some((source, input)) = named_input {
            check_input(source, input)?;
        } else if !known.contains(&name.as_str()) {
            return Err(InputError::unknown("source", name, &known));
        }
        if names[..index].contains(name) {
            return Err(InputError::new(format!("names {} twice", quote(name)), "give each source one place"));
        }
    }
    Ok(names.iter().map(|name| SourceCode::new(name)).collect())
}

/// Checks that a list may name this input: it must exist, and its source must be ordered by arrival.
fn check_input(source: &Source, input: &str) -> Result<(), InputError> {
    if input.is_empty() {
        return Err(InputError::new(format!("names no input after {}/", source.code), "write SOURCE, or SOURCE/INPUT"));
    }
    source.input(Some(input))?;
    if source.order != SourceOrder::Arrival {
        let cause = format!("names an input of {}, whose inputs are ordered by {}", source.code, source.order);
        return Err(InputError::new(cause, "name the source alone, or make the input a source of its own"));
    }
    Ok(())
}
