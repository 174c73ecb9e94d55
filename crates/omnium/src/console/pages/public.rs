//! The public results. They show what is published, and nothing of where it came from.

use omnium_core::field::Status;

use super::fixtures::FIXTURES_A_PAGE;
use super::prelude::*;
use crate::console::directory::IndexEntry;
use crate::console::show::fixture::states;

const MOST_BESIDE: usize = 8;

fn is_finished(line: &IndexEntry) -> bool {
    line.status == Some(Status::Finished)
}

pub(in crate::console) fn live(cx: &PageContext<'_>, view: &mut Txn<'_>) -> PageResult {
    let (live, next) = (
        cx.fixtures_where(IndexEntry::is_live),
        cx.fixtures_where(|line| line.start > Some(cx.now) && line.result_status.name() == "none"),
    );
    let latest: Vec<&IndexEntry> =
        cx.fixtures_where(|line| is_finished(line) && line.day.is_some()).into_iter().rev().take(MOST_BESIDE).collect();
    let (live, pager) = paged(cx.visit, &live, FIXTURES_A_PAGE);
    Ok(Page::new("Live", html! {
        section.panel { (cx.fixture_list(view, live, "Nothing is in play.")?) (pager) }
        @if !next.is_empty() { (plain_panel("Next", cx.fixture_list(view, &next[..next.len().min(MOST_BESIDE)], "")?)) }
        @if !latest.is_empty() { (plain_panel("Latest results", cx.fixture_list(view, &latest, "")?)) }
    }).lead(zone(cx)))
}

fn zone(cx: &PageContext<'_>) -> Markup {
    html! { "Times are in " (cx.settings.timezone.iana_name().unwrap_or("local time")) "." }
}

fn listed(cx: &PageContext<'_>, view: &mut Txn<'_>, title: &str, is_wanted: fn(&IndexEntry) -> bool) -> PageResult {
    let (lines, filters) = cx.chosen_fixtures(&[], is_wanted);
    let (shown, pager) = paged(cx.visit, &lines, FIXTURES_A_PAGE);
    Ok(Page::new(
        title,
        html! { (filters) section.panel { (cx.fixture_list(view, shown, "No fixture fits.")?) (pager) } },
    )
    .lead(zone(cx)))
}

pub(in crate::console) fn schedule(cx: &PageContext<'_>, view: &mut Txn<'_>) -> PageResult {
    listed(cx, view, "Schedule", |_| true)
}

pub(in crate::console) fn finished(cx: &PageContext<'_>, view: &mut Txn<'_>) -> PageResult {
    listed(cx, view, "Results", is_finished)
}

pub(in crate::console) fn fixture(cx: &PageContext<'_>, view: &mut Txn<'_>) -> PageResult {
    let record = cx.record()?;
    let fixture = view
        .one_published(&record)?
        .ok_or_else(|| Refusal::new(Code::NotFound, "there is no such fixture", "look for it in the schedule"))?;
    let standings =
        fixture.event().map(|event| super::related::standings(cx, view, &event)).transpose()?.unwrap_or_default();
    let lead = html! {
        (states(&fixture)) " " (cx.billing(&fixture))
        @if let Some(start) = fixture.start() { " · " (cx.local(start, "%a %-d %b, %H:%M")) }
        @if let Some(venue) = fixture.text(BuiltinField::Venue) { " · " (venue) }
    };
    let body = html! { section.panel { (cx.result(&fixture)) } (cx.scorecard(&fixture)) (standings) };
    Ok(Page::new(cx.title(record.kind, record.id.as_str()), body).lead(lead))
}
