//! Renders what belongs to a record: an event's tables and bracket, and the fixtures, teams and medals that name it.

use omnium_core::model::record::Affiliations;
use omnium_core::settings::file_name::FeedFile;
use omnium_core::state::index_key::IndexKey;

use super::medals::feed_items;
use super::prelude::*;

const FIXTURES_PER_PAGE: usize = 40;
const COLUMNS: [&str; 8] = ["played", "won", "drawn", "lost", "for", "against", "difference", "points"];

/// Renders an event's group tables and its bracket.
pub(super) fn standings(
    context: &PageContext<'_>,
    txn: &mut ReadTxn<'_>,
    event: &RecordRef,
) -> Result<Markup, Refusal> {
    let stages = feed_items(txn, &FeedFile::Standings(event.id.clone()))?;
    let group = |group: &Value| {
        let rows = html! { @for row in items(&group["rows"]) { tr {
            td.number.place { (text(&row["rank"])) }
            td.who { (context.competitor(row, &Affiliations::default())) }
            @for column in COLUMNS { td.number { @if column == "points" { b { (text(&row[column])) } } @else { (text(&row[column])) } } }
        } } };
        let stage = text(&group["stage"]);
        plain_panel(
            &stage,
            table(&stage, &["#Rank", "Team", "#P", "#W", "#D", "#L", "#For", "#Agst", "#Diff", "#Pts"], rows),
        )
    };
    Ok(html! {
        div.groups.tables { @for stage in items(&stages).iter().filter(|stage| stage["type"] == "group") { (group(stage)) } }
        @if let Some(bracket) = context.bracket(items(&stages)) { (plain_panel("Bracket", bracket)) }
    })
}

fn medals(context: &PageContext<'_>, txn: &mut ReadTxn<'_>, org: &RecordRef) -> Result<Markup, Refusal> {
    let won = feed_items(txn, &FeedFile::TeamMedals(org.id.clone()))?;
    let rows = html! { @for row in items(&won) { tr {
        td { (state(&text(&row["medal"]))) }
        td { (context.named(Kind::Event, &text(&row["event"]))) }
        td { (context.named(Kind::Participant, &text(&row["competitor"]))) }
    } } };
    let links = html! { @for list in ["fixtures", "participants"] { a href=(context.url(format_args!("{list}?org={}", org.id))) { "Its " (list) } } };
    Ok(panel("Medals", links, table_or("It has won no medal.", "Medals", &["Medal", "Event", "Won by"], rows)))
}

/// Renders an org's medals, or for any other kind of record, the records that name it.
pub(super) fn of(context: &PageContext<'_>, txn: &mut ReadTxn<'_>, record: &RecordRef) -> Result<Markup, Refusal> {
    if record.kind == Kind::Org {
        return medals(context, txn, record);
    }
    let naming = txn.indexed(&[IndexKey::naming(record)])?.concat();
    let entries = naming.iter().filter_map(|other| context.search_index.get(other.kind, other.id.as_str()));
    let (mut fixtures, others): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.record.kind == Kind::Fixture);
    fixtures.sort_by_key(|entry| entry.schedule_order());
    // On a fixture's page, `from` pages through the actions, so this list has no pager there.
    let (shown, pager) = if record.kind == Kind::Fixture {
        (&fixtures[..fixtures.len().min(100)], html! {})
    } else {
        paged(context.request, &fixtures, FIXTURES_PER_PAGE)
    };
    Ok(html! {
        @if !others.is_empty() { (plain_panel("Teams and events", html! { ul.health { @for entry in others.iter().take(100) { li {
            (context.link(&entry.record)) " " span.dim { (entry.record.kind) }
        } } } })) }
        @if !fixtures.is_empty() { (plain_panel("Fixtures", html! { (context.fixture_list(txn, shown, "")?) (pager) })) }
    })
}
