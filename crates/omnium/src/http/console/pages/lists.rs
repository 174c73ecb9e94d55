//! The lists of events and of participants.

use super::prelude::*;
use crate::http::console::components::fixture::states;

const LINES_A_PAGE: usize = 60;

/// Leads to the editor of a record that is not there yet.
pub(super) fn creating(context: &PageContext<'_>, kind: Kind) -> Markup {
    html! { @if context.request.can(Role::Operator) { a.button href=(context.url(format_args!("{kind}/new/edit?new=1"))) { "New " (kind) } } }
}

pub(in crate::http::console) fn events(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> PageResult {
    let form = context.request.asking();
    let sport = context.request.query.get("sport");
    let mut lines = context.search_index.search(Kind::Event, context.asked("q"));
    lines.retain(|line| sport.is_none_or(|sport| line.sport.as_deref() == Some(sport)));
    lines.sort_by_key(|line| (&line.sport, line.name(), line.id()));
    let (shown, pager) = paged(context.request, &lines, LINES_A_PAGE);
    let events = txn.those_published(shown.iter().map(|line| line.record.clone()).collect())?;
    let rows = html! { @for (record, event) in &events { tr data-key=(record.id) {
        td.dim { (words(event.text(BuiltinField::Sport).unwrap_or_default())) }
        td { a href=(context.url(record)) { (context.search_index.name(Kind::Event, record.id.as_str())) } }
        @for medal in ["gold", "silver", "bronze"] {
            td { @for row in event.rows(BuiltinField::Medals).iter().filter(|row| row["medal"] == medal) { div { span class={ "medal dot " (medal) } {} (context.side_name(row)) (context.org_tag(row, &event.frozen_affiliations)) } } }
        }
        td { (states(event)) }
    } } };
    let body = html! {
        (filters(html! { (form.input("q", "Search", "", "")) (form.choice("sport", "Sport", "All", context.sports(Kind::Event))) }))
        section.panel.stacks { (table_or("No event fits.", "Events", &["Sport", "Event", "Gold", "Silver", "Bronze", "_State"], rows)) (pager) }
    };
    Ok(Page::new("Events", body).lead(html! { (counted(lines.len(), "event")) }).tools(creating(context, Kind::Event)))
}

pub(in crate::http::console) fn participants(context: &PageContext<'_>, _: &mut ReadTxn<'_>) -> PageResult {
    let form = context.request.asking();
    let org = context.request.query.get("org");
    let sort = context.request.query.get("type");
    let mut lines = context.search_index.search(Kind::Participant, context.asked("q"));
    lines.retain(|line| {
        org.is_none_or(|org| line.org.as_deref() == Some(org))
            && sort.is_none_or(|sort| line.is_team == (sort == "team"))
    });
    lines.sort_unstable_by(|a, b| a.name().cmp(b.name()).then_with(|| a.id().cmp(b.id())));
    let (shown, pager) = paged(context.request, &lines, LINES_A_PAGE);
    let rows = html! { @for line in shown { tr data-key=(line.id()) {
        td { (context.link(&line.record)) }
        td { @if let Some(org) = &line.org { (context.named(Kind::Org, org)) } }
        td.dim { @if line.is_team { "Team" } }
        td { code { (line.id()) } }
    } } };
    let body = html! {
        (filters(html! { (form.input("q", "Search", "", "")) (context.org_choice()) (form.choice("type", "Type", "All", ["person", "team"])) }))
        section.panel { (table_or("Nobody fits.", "Participants", &["Name", "Org", "Type", "Id"], rows)) (pager) }
    };
    Ok(Page::new("Participants", body)
        .lead(html! { (counted(lines.len(), "participant")) })
        .tools(creating(context, Kind::Participant)))
}
