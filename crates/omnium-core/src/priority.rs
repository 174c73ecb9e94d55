//! Which sources count for a group of a record's fields, and in what order.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::fault::Fault;
use crate::field::{Group, KnownGroup};
use crate::id::SourceCode;
use crate::named_enum;
use crate::settings::Settings;
use crate::sheet::Sheet;
use crate::text::quote;

/// Every declared source that the list does not name.
const THE_REST: &str = "*";

/// Lists as people wrote them, by group.
pub type Lists = BTreeMap<Group, Vec<SourceCode>>;

named_enum! {
    /// Where a list was set. The first that is set applies.
    pub enum Level {
        Record = "record",
        Sport = "sport",
        Competition = "competition",
        SportDefault = "sport_default",
        Default = "default",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    /// Highest first, with `*` spelled out and `hand` placed.
    pub sources: Vec<SourceCode>,
    pub level: Level,
    pub taken_over_by: Option<SourceCode>,
}

impl Ranking {
    pub fn of(settings: &Settings, sheet: &Sheet, sport: Option<&str>, group: &Group) -> Self {
        let levels = [
            (Level::Record, Some(&sheet.lists)),
            (Level::Sport, sport.and_then(|sport| settings.priority_by_sport.get(sport))),
            (Level::Competition, Some(&settings.priority)),
            (Level::SportDefault, sport.and_then(|sport| settings.sport_defaults.get(sport))),
        ];
        let (level, mut sources) = match levels.into_iter().find_map(|(level, lists)| Some((level, lists?.get(group)?)))
        {
            Some((level, list)) => (level, spell_out(settings, list)),
            None => (Level::Default, spell_out(settings, default_list(group))),
        };
        let lifted = sheet.taken_over.get(group).map(|taken| &taken.source);
        let lifted = lifted.filter(|source| settings.knows(source));
        if let Some(lifted) = lifted {
            sources.retain(|source| source != lifted && !source.is_hand());
            sources.splice(0..0, [SourceCode::hand(), lifted.clone()]);
        }
        Self { sources, level, taken_over_by: lifted.cloned() }
    }
}

fn default_list(group: &Group) -> &'static [SourceCode] {
    type List = LazyLock<[SourceCode; 2]>;
    static DERIVED_FIRST: List = LazyLock::new(|| [SourceCode::DERIVED, THE_REST].map(SourceCode::new));
    static DERIVED_LAST: List = LazyLock::new(|| [THE_REST, SourceCode::DERIVED].map(SourceCode::new));
    match group {
        Group::Known(KnownGroup::Result | KnownGroup::Table) => &*DERIVED_FIRST,
        _ => &*DERIVED_LAST,
    }
}

fn spell_out(settings: &Settings, list: &[SourceCode]) -> Vec<SourceCode> {
    let mut sources = Vec::with_capacity(settings.sources.len() + 2);
    if !list.iter().any(SourceCode::is_hand) {
        sources.push(SourceCode::hand());
    }
    for entry in list {
        if entry.as_str() == THE_REST {
            let declared = settings.sources.iter().map(|source| &source.code);
            sources.extend(declared.filter(|code| !list.contains(code)).cloned());
        } else if settings.knows(entry) {
            sources.push(entry.clone());
        }
    }
    sources
}

/// Checks a list that a person wrote against the declared sources.
pub fn read_list(names: &[String], declared: &[SourceCode]) -> Result<Vec<SourceCode>, Fault> {
    let built_in = [SourceCode::HAND, SourceCode::DERIVED, THE_REST];
    let known: Vec<&str> = declared.iter().map(SourceCode::as_str).chain(built_in).collect();
    if names.is_empty() {
        return Err(Fault::new("is an empty list", "name at least one source; [\"hand\"] lets only people decide"));
    }
    for (index, name) in names.iter().enumerate() {
        if !known.contains(&name.as_str()) {
            return Err(Fault::unknown("source", name, &known));
        }
        if names[..index].contains(name) {
            return Err(Fault::new(format!("names {} twice", quote(name)), "give each source one place"));
        }
    }
    Ok(names.iter().map(|name| SourceCode::new(name)).collect())
}
