//! The fixtures that a source's own key could mean, by sport, competitors and nearness in time.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, ToSpan};

use crate::base::error::StoreResult;
use crate::model::field::BuiltinField;
use crate::model::id::{Kind, RecordRef};
use crate::model::record::Published;
use crate::settings::Settings;
use crate::state::identity::Identity;
use crate::state::index_key::IndexKey;
use crate::state::store::State;

const SAME_START: SignedDuration = SignedDuration::from_mins(15);
/// Also the gap between two fixtures of one day when either has no start.
const CLOSE: SignedDuration = SignedDuration::from_hours(1);
/// A start in the wrong zone, or a fixture that has moved.
const FAR: SignedDuration = SignedDuration::from_hours(36);

/// For each competitor who is not linked yet, whom their name could stand for.
pub(crate) type NameOptions = BTreeMap<RecordRef, Vec<RecordRef>>;

#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub record: RecordRef,
    pub gap: SignedDuration,
    /// Close in time, and with the same competitors.
    pub fits: bool,
    /// The links between competitors that it bears out, if it fits.
    pub bears_out: Vec<(RecordRef, RecordRef)>,
    /// The competitors, of the row and of the held fixture, that have no counterpart.
    pub unmatched: (Vec<RecordRef>, Vec<RecordRef>),
}

struct Competitor {
    /// The record that their key stands for now.
    record: RecordRef,
    is_linked: bool,
    has_name: bool,
}

struct StatedFixture {
    values: Published,
    competitors: Vec<Competitor>,
}

fn gap(settings: &Settings, a: &Published, b: &Published) -> Option<SignedDuration> {
    let gap = match (a.start().zip(b.start()), a.day(&settings.timezone).zip(b.day(&settings.timezone))) {
        (Some((a, b)), _) => a.duration_since(b).abs(),
        (None, Some((a, b))) => a.duration_since(b).abs().max(CLOSE),
        (None, None) => FAR,
    };
    (gap <= FAR).then_some(gap)
}

fn compare(
    settings: &Settings,
    own: &StatedFixture,
    options: &NameOptions,
    record: RecordRef,
    held: &Published,
) -> Option<Candidate> {
    let sports = own.values.text(BuiltinField::Sport).zip(held.text(BuiltinField::Sport));
    let gap = gap(settings, &own.values, held).filter(|_| sports.is_none_or(|(a, b)| a == b))?;
    let mut theirs: BTreeSet<RecordRef> = held.competitors().collect();
    let size = theirs.len().max(own.competitors.len());
    let is_open = theirs.len().min(own.competitors.len()) < 2;
    let mut bears_out = Vec::new();
    let mut strangers = Vec::new();
    let rest: Vec<&Competitor> =
        own.competitors.iter().filter(|competitor| !theirs.remove(&competitor.record)).collect();
    for competitor in rest {
        let options = options.get(&competitor.record).into_iter().flatten();
        match options.filter(|option| theirs.contains(option)).collect::<Vec<_>>()[..] {
            [only] => bears_out.extend(theirs.take(only).map(|only| (competitor.record.clone(), only))),
            _ => strangers.push(competitor),
        }
    }
    let shared = own.competitors.len() - strangers.len();
    let is_same = shared >= 2 && if size == 2 { shared == 2 } else { shared * 3 >= size * 2 };
    let has_starts = own.values.start().is_some() && held.start().is_some();
    // A team can meet two others in a day, but not in an hour.
    let overlaps = shared * 3 >= size.max(1)
        && gap <= CLOSE
        && (has_starts || strangers.iter().all(|stranger| !stranger.is_linked));
    let cannot_tell = (is_open || strangers.iter().all(|stranger| !stranger.is_linked && !stranger.has_name))
        && sports.is_some()
        && gap <= if has_starts { SAME_START } else { CLOSE };
    let unmatched = (strangers.iter().map(|stranger| stranger.record.clone()).collect(), theirs.into_iter().collect());
    (is_same || overlaps || cannot_tell).then_some(Candidate {
        record,
        gap,
        fits: is_same && gap <= CLOSE && (sports.is_some() || bears_out.is_empty()),
        bears_out,
        unmatched,
    })
}

/// Those that it may be, best first.
pub(crate) fn candidates(
    state: &mut dyn State,
    settings: &Settings,
    record: &RecordRef,
    options: &NameOptions,
) -> StoreResult<Vec<Candidate>> {
    let record_state = state.record_state(record)?;
    let (Some(key), Some(source_values)) = (&record_state.key, record_state.said_by_owner()) else {
        return Ok(Vec::new());
    };
    let values = Published {
        fields: source_values.fields.iter().map(|(field, stated)| (field.clone(), stated.0.clone())).collect(),
        ..Published::default()
    };
    let mut competitors = Vec::new();
    for competitor in values.competitors().collect::<BTreeSet<_>>() {
        let record_state = state.record_state(&competitor)?;
        let is_linked = record_state.redirect().is_some()
            || record_state.identity == Some(Identity::Own)
            || record_state.sources.len() > 1;
        let has_name = record_state.own_name().is_some_and(|name| {
            record_state.stated(BuiltinField::Name).is_string() || !name.contains(|c: char| c.is_ascii_digit())
        });
        competitors.push(Competitor { record: super::canonical_id(state, &competitor)?, is_linked, has_name });
    }
    let days = values
        .day(&settings.timezone)
        .into_iter()
        .flat_map(|day| (-2..=2).filter_map(move |days: i64| day.checked_add(days.days()).ok()));
    let index_keys: Vec<IndexKey> = days
        .map(IndexKey::day)
        .chain(competitors.iter().map(|competitor| IndexKey::naming(&competitor.record)))
        .chain([IndexKey::hidden()])
        .collect();
    let own = StatedFixture { values, competitors };
    let near = state.with_any_index_key(Kind::Fixture, &index_keys)?;
    let mut candidates = Vec::new();
    for (other, held) in near.iter().zip(state.record_states(&near)?) {
        if other == record || held.is_known_to(&key.source) {
            continue;
        }
        if let Some(values) = held.values_to_match(settings, Kind::Fixture) {
            candidates.extend(compare(settings, &own, options, other.clone(), &values));
        }
    }

    candidates.sort_by_key(|candidate| (!candidate.fits, candidate.unmatched.0.len(), candidate.gap));
    Ok(candidates)
}

/// The one that fits, or that fits and is much nearer in time than any other.
pub(crate) fn certain(candidates: &[Candidate]) -> Option<&Candidate> {
    let mut fitting: Vec<&Candidate> = candidates.iter().filter(|candidate| candidate.fits).collect();
    fitting.sort_by_key(|candidate| candidate.gap);
    fitting
        .first()
        .copied()
        .filter(|best| fitting.get(1).is_none_or(|next| best.bears_out.is_empty() && best.gap * 3 < next.gap))
}
