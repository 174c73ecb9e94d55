//! The lists of events and of participants.

use super::prelude::*;
use crate::console::show::fixture::states;

const LINES_A_PAGE: usize = 60;

/// Leads to the editor of a record that is not there yet.
pub(super) fn creating(cx: &PageContext<'_>, kind: Kind) -> Markup {
    html! { @if cx.visit.can(Role::Operator) { a.button href=(cx.url(format_args!("{kind}/new/edit?new=1"))) { "New " (kind) } } }
}

pub(in crate::console) fn events(cx: &PageContext<'_>, view: &mut Txn<'_>) -> PageResult {
    let (form, sport) = (cx.visit.asking(), cx.visit.query.get("sport"));
    let mut lines = cx.directory.search(Kind::Event, cx.asked("q"));
    lines.retain(|line| sport.is_none_or(|sport| line.sport.as_deref() == Some(sport)));
    lines.sort_by_key(|line| (&line.sport, line.name(), line.id()));
    let (shown, pager) = paged(cx.visit, &lines, LINES_A_PAGE);
    let events = view.those_published(shown.iter().map(|line| line.record.clone()).collect())?;
    let rows = html! { @for (record, event) in &events { tr data-key=(record.id) {
        td.dim { (words(event.text(BuiltinField::Sport).unwrap_or_default())) }
        td { a href=(cx.url(record)) { (cx.directory.name(Kind::Event, record.id.as_str())) } }
        @for medal in ["gold", "silver", "bronze"] {
            td { @for row in event.rows(BuiltinField::Medals).iter().filter(|row| row["medal"] == medal) { div { span class={ "medal dot " (medal) } {} (cx.side_name(row)) (cx.org_tag(row, &event.frozen_affiliations)) } } }
        }
        td { (states(event)) }
    } } };
    let body = html! {
        (filters(html! { (form.input("q", "Search", "", "")) (form.choice("sport", "Sport", "All", cx.sports(Kind::Event))) }))
        section.panel.stacks { (table_or("No event fits.", "Events", &["Sport", "Event", "Gold", "Silver", "Bronze", "_State"], rows)) (pager) }
    };
    Ok(Page::new("Events", body).lead(html! { (counted(lines.len(), "event")) }).tools(creating(cx, Kind::Event)))
}

pub(in crate::console) fn participants(cx: &PageContext<'_>, _: &mut Txn<'_>) -> PageResult {
    let (form, org, sort) = (cx.visit.asking(), cx.visit.query.get("org"), cx.visit.query.get("type"));
    let mut lines = cx.directory.search(Kind::Participant, cx.asked("q"));
    lines.retain(|line| {
        org.is_none_or(|org| line.org.as_deref() == Some(org))
            && sort.is_none_or(|sort| line.is_team == (sort == "team"))
    });
    lines.sort_unstable_by(|a, b| a.name().cmp(b.name()).then_with(|| a.id().cmp(b.id())));
    let (shown, pager) = paged(cx.visit, &lines, LINES_A_PAGE);
    let rows = html! { @for line in shown { tr data-key=(line.id()) {
        td { (cx.link(&line.record)) }
        td { @if let Some(org) = &line.org { (cx.named(Kind::Org, org)) } }
        td.dim { @if line.is_team { "Team" } }
        td { code { (line.id()) } }
    } } };
    let body = html! {
        (filters(html! { (form.input("q", "Search", "", "")) (cx.org_choice()) (form.choice("type", "Type", "All", ["person", "team"])) }))
        section.panel { (table_or("Nobody fits.", "Participants", &["Name", "Org", "Type", "Id"], rows)) (pager) }
    };
    Ok(Page::new("Participants", body)
        .lead(html! { (counted(lines.len(), "participant")) })
        .tools(creating(cx, Kind::Participant)))
}
