//! Who wins: for each field, the highest source on the group's list that has said something.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::change::Ground;
use crate::field::{Field, Group, Known};
use crate::id::{Kind, SourceCode};
use crate::path::Path;
use crate::priority::Ranking;
use crate::settings::Settings;
use crate::sheet::Sheet;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Winner {
    /// `Null` when the winner says that the field is empty.
    pub value: Value,
    pub source: SourceCode,
    pub ground: Ground,
    /// The parts set by hand that lie over the source's value.
    pub parts: Vec<Path>,
}

/// What a source says about a whole field.
pub(crate) fn said_by<'a>(sheet: &'a Sheet, source: &SourceCode, field: &Field) -> Option<&'a Value> {
    if source.is_hand() {
        return sheet.overrides.get(&field.clone().into()).map(|edit| &edit.value);
    }
    sheet.sources.get(source)?.get(field)
}

/// The whole rule. It has no clock and does not know which claim came first.
pub(crate) fn resolve(sheet: &Sheet, field: &Field, ranking: &Ranking) -> Option<Winner> {
    let ranked = ranking.sources.iter().enumerate();
    let mut speakers = ranked.filter_map(|(place, source)| Some((place, source, said_by(sheet, source, field)?)));
    let (place, source, value) = speakers.next()?;
    let ground = match speakers.next() {
        _ if source.is_hand() => Ground::Override,
        _ if ranking.taken_over_by.as_ref() == Some(source) => Ground::TakeOver,
        Some(_) => Ground::Highest,
        None => Ground::Only,
    };
    let mut winner = Winner { value: value.clone(), source: source.clone(), ground, parts: Vec::new() };
    if ranking.sources[..=place].iter().any(SourceCode::is_hand) {
        for (path, edit) in sheet.overrides.iter().filter(|(path, _)| path.field == *field && path.is_part()) {
            if path.set(&mut winner.value, &edit.value) {
                winner.parts.push(path.clone());
            }
        }
    }
    Some(winner)
}

/// The lists and winners of all of a record's fields, before any lock.
pub(crate) struct Resolution {
    kind: Kind,
    rankings: BTreeMap<Group, Ranking>,
    /// The sport picks lists, so it is itself resolved without the lists of any sport.
    sport_ranking: Ranking,
    /// Every field that anybody has said anything about.
    pub fields: BTreeSet<Field>,
    pub winners: BTreeMap<Field, Winner>,
}

impl Resolution {
    pub fn of(settings: &Settings, kind: Kind, sheet: &Sheet) -> Self {
        let sport_field = Field::from(Known::Sport);
        let sport_ranking = Ranking::of(settings, sheet, None, &sport_field.group(kind));
        let sport = resolve(sheet, &sport_field, &sport_ranking);
        let sport = sport.as_ref().and_then(|winner| winner.value.as_str());
        let stated = sheet.sources.values().flat_map(|said| said.fields.keys());
        let frozen = sheet.standing.lock.iter().flat_map(|lock| lock.fields.keys());
        let fields: BTreeSet<Field> =
            stated.chain(sheet.overrides.keys().map(|path| &path.field)).chain(frozen).cloned().collect();
        let mut rankings = BTreeMap::new();
        for field in &fields {
            rankings.entry(field.group(kind)).or_insert_with_key(|group| Ranking::of(settings, sheet, sport, group));
        }
        let mut resolution = Self { kind, rankings, sport_ranking, fields, winners: BTreeMap::new() };
        let winner = |field: &Field| Some((field.clone(), resolve(sheet, field, resolution.ranking(field))?));
        resolution.winners = resolution.fields.iter().filter_map(winner).collect();
        resolution
    }

    /// The list for one of [`Self::fields`].
    pub fn ranking(&self, field: &Field) -> &Ranking {
        let of_group = self.rankings.get(&field.group(self.kind)).filter(|_| !field.is(Known::Sport));
        of_group.unwrap_or(&self.sport_ranking)
    }

    pub fn value(&self, field: &Field) -> &Value {
        self.winners.get(field).map_or(&Value::Null, |winner| &winner.value)
    }
}
