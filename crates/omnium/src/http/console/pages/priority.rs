//! The priority lists of the competition, a sport or a record, reordered in place.

use omnium_core::model::field::{BuiltinGroup, Group};
use omnium_core::model::id::SourceCode;
use omnium_core::rules::priority::{Level, Ranking};
use omnium_core::state::record_state::RecordState;

use super::prelude::*;

struct Scope<'a> {
    level: Level,
    sport: Option<&'a str>,
    record: Option<RecordRef>,
}

/// The inputs that a source's entry stands for, if there are several that a list can rank.
fn unranked_inputs(context: &PageContext<'_>, entry: &SourceCode, list: &[SourceCode]) -> Vec<SourceCode> {
    let Some(source) = context.settings.source(entry.as_str()).ok().filter(|source| source.has_siblings()) else {
        return Vec::new();
    };
    let inputs = source.inputs.iter().map(|input| entry.with_input(&input.code));
    let unranked: Vec<SourceCode> = inputs.filter(|input| !list.contains(input)).collect();
    if unranked.len() > 1 { unranked } else { Vec::new() }
}

fn list(
    context: &PageContext<'_>,
    scope: &Scope<'_>,
    group: &Group,
    Ranking { sources, level, .. }: Ranking,
) -> Markup {
    let declared = context.settings.source_codes();
    let name = if let Group::Extra(name) = group { format!("extra/{name}") } else { group.to_string() };
    let command = |sources: Value| json!({"type": "set_priority", "group": name, "sources": sources, "sport": scope.sport, "record": scope.record});
    // While no source is left out, one that is declared later is not either.
    let changed = |class, label: &str, change: &dyn Fn(&mut Vec<SourceCode>)| {
        let mut list = sources.clone();
        change(&mut list);
        let rest = declared.iter().all(|source| list.contains(source)).then_some("*");
        context.button(class, label, &command(list.iter().map(SourceCode::as_str).chain(rest).collect()))
    };
    let left_out = declared.iter().cloned().chain([SourceCode::derived()]).filter(|source| !sources.contains(source));
    let set_for = match level {
        Level::Record => "Set for this record",
        Level::Sport => "Set for this sport",
        Level::Competition => "Set for the competition",
        Level::SportDefault => "The sport's default",
        Level::Default => "The default",
    };
    let beside = html! { span.dim { (set_for) } @if level == scope.level { (context.button("small", "Unset", &command(Value::Null))) } };
    panel(
        &words(&group.to_string()),
        beside,
        html! {
            ol.ranking {
                @for (place, source) in sources.iter().enumerate() { li data-key=(source) {
                    span.place { (place + 1) } b { (source) }
                    div.tools {
                        @if place > 0 { (changed("small", "Up", &|list| list.swap(place - 1, place))) }
                        @if place + 1 < sources.len() { (changed("small", "Down", &|list| list.swap(place, place + 1))) }
                        @for input in unranked_inputs(context, source, &sources) {
                            (changed("small", &format!("Prefer {input}"), &|list| list.insert(place, input.clone())))
                        }
                        @if !source.is_hand() { (changed("small", "Leave out", &|list| drop(list.remove(place)))) }
                    }
                } }
                @for source in left_out { li.out data-key=(source) {
                    span.place { "–" } span { (source) " never wins" }
                    div.tools { (changed("small", "Add", &|list| list.push(source.clone()))) }
                } }
            }
        },
    )
}

pub(in crate::http::console) fn page(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> PageResult {
    let record = context.request.query.get("record").map(RecordRef::parse).transpose()?;
    let sport = context.request.query.get("sport").filter(|_| record.is_none());
    let level = if record.is_some() {
        Level::Record
    } else if sport.is_some() {
        Level::Sport
    } else {
        Level::Competition
    };
    let whole = record.as_ref().map(|record| txn.record_state(record)).transpose()?.unwrap_or_default();
    let record_state = RecordState { lists: whole.lists.clone(), ..RecordState::default() };
    let own_sport = whole.published.as_ref().and_then(|one| one.text(BuiltinField::Sport));
    let mut groups: std::collections::BTreeSet<Group> = BuiltinGroup::ALL.iter().copied().map(Group::from).collect();
    groups.extend(context.settings.priority.keys().chain(record_state.lists.keys()).cloned());
    let kinds = record
        .as_ref()
        .map_or(if sport.is_some() { vec![Kind::Fixture, Kind::Event] } else { Kind::ALL.to_vec() }, |record| {
            vec![record.kind]
        });
    groups.retain(|group| kinds.iter().any(|kind| group.applies_to(*kind)));
    let scope = Scope { level, sport, record };
    let body = html! {
        @if let Some(record) = &scope.record { p.banner { "The lists of " (context.link(record)) " alone. " a href=(context.url("priority")) { "The competition's" } } }
        @else { (filters(context.request.asking().choice("sport", "For", "All sports", context.sports(Kind::Fixture)))) }
        div.groups { @for group in &groups { (list(context, &scope, group, Ranking::of(&context.settings, &record_state, sport.or(own_sport), group))) } }
    };
    Ok(Page::new("Priority", body)
        .lead(html! { "For each field, the highest source that says something wins. A change holds at once." }))
}
