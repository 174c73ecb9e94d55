//! The desk: what needs a person now, and all that the next shift must know.

use omnium_core::alert::OpenAlert;
use omnium_engine::Status;

use super::prelude::*;
use crate::console::show::health::verdict;

const MOST_NEEDS: usize = 10;
/// With more than this, one that is well gets a single line.
const MOST_IN_FULL: usize = 4;
const MOST_LIVE: usize = 30;
const MOST_NEXT: usize = 6;
const MOST_DEEDS: usize = 8;

fn duty(cx: &PageContext<'_>, status: &Status) -> Markup {
    let is_mine = status.on_duty.as_ref().is_some_and(|duty| duty.person == cx.visit.name());
    html! {
        @match &status.on_duty {
            Some(duty) => span { "On duty: " b { (duty.person) } ", until " (cx.local(duty.until, "%a %H:%M")) },
            None => span { "Nobody is on duty" },
        }
        @if !is_mine { (cx.button("", "Take the duty", &json!({"type": "take_duty"}))) }
        @else if status.on_duty.as_ref().is_some_and(|duty| duty.taken) { (cx.button("", "Leave the duty", &json!({"type": "leave_duty"}))) }
    }
}

/// An effect is listed beside its cause only if it has a mend of its own.
fn needs(cx: &PageContext<'_>, view: &mut Txn<'_>, status: &Status) -> StoreResult<Markup> {
    let is_listed = |alert: &&OpenAlert| alert.hidden_by.is_none() || alert.details.contains_key("offer");
    let mut alerts: Vec<&OpenAlert> = status.alerts.iter().filter(is_listed).collect();
    alerts.sort_by_key(|alert| alert.acknowledged.is_some() || alert.silenced_until.is_some());
    alerts.truncate(MOST_NEEDS);
    let first = Paging { after: None, limit: MOST_NEEDS };
    let (approvals, overrides) = (view.approvals(&first)?.items, view.overrides(&first)?.items);
    let needs = html! {
        @for approval in &approvals { (cx.approval(approval)) }
        (cx.alerts(view, alerts.iter().copied())?)
        @for open in overrides.iter().filter(|open| open.agrees || open.orphaned) {
            li.need.info data-key={ (open.record) "/" (open.path) } data-kind="override" {
                div.line { (badge("hand", "Set by hand")) b { (cx.path(&open.path.to_string())) } (cx.link(&open.record)) }
                p { @if open.agrees { "The feed now says the same." } @else { "Its row is gone, so it does nothing." } }
                div.tools { (super::open::release(cx, &open.record, &open.path)) }
            }
        }
    };
    let all = html! { @if cx.stamp.alerts > 0 { a href=(cx.url("alerts")) { "All " (counted(cx.stamp.alerts as usize, "alert")) } } };
    Ok(panel(
        "Needs a person",
        all,
        html! { @if needs.0.is_empty() { (empty("Nothing needs you now.")) } @else { ul.needs { (needs) } } },
    ))
}

fn health(cx: &PageContext<'_>, status: &Status) -> Markup {
    let mut inputs = Vec::from_iter(&status.inputs);
    inputs.sort_by_key(|input| input.ok);
    let silent: Vec<&str> =
        status.workers.iter().filter(|worker| !worker.ok).map(|worker| worker.beat.name.name()).collect();
    html! {
        (panel("Sources", html! { a href=(cx.url("sources")) { "Runs" } }, html! {
            @if status.inputs.is_empty() { (empty("There is no source.")) }
            ul.health { @for input in inputs { li data-key=(input.name) {
                div.line { b { (input.name) } (verdict(input.ok)) }
                @if !input.ok || status.inputs.len() <= MOST_IN_FULL { (cx.input_health(input)) }
            } } }
        }))
        (panel("Clients", html! { a href=(cx.url("clients")) { "Files" } }, html! {
            @if status.destinations.is_empty() { (empty("No client is sent files.")) }
            ul.health { @for one in &status.destinations { li {
                div.line { a href=(cx.url(format_args!("clients/{}", one.code))) { b { (one.code) } } (cx.destination_state(one)) }
                (cx.destination_health(one))
            } } }
        }))
        (plain_panel("omnium", html! { ul.health {
            li { div.line { b { "Workers" } (verdict(silent.is_empty())) } @if !silent.is_empty() { p { "Silent: " (silent.join(", ")) } } }
            @for channel in &status.channels { li { div.line { b { "Channel " (channel.code) } (verdict(channel.ok)) } @if let Some(error) = &channel.error { p { (error) } } } }
            @if !status.warnings.is_empty() { li { @for warning in &status.warnings { p.dim { (capital(warning)) "." } } } }
        } }))
    }
}

fn hand_over(cx: &PageContext<'_>, view: &mut Txn<'_>, status: &Status) -> StoreResult<Markup> {
    let overridden = view.tagged(&[omnium_core::tag::IndexKey::overridden()])?.concat().len();
    let unofficial = cx.directory.all(Kind::Fixture).filter(|line| line.result_status.name() == "unofficial").count();
    let protested = cx.fixtures_where(|line| line.result_status.name() == "protested");
    let deeds = view.journal(None, Some(true), None, MOST_DEEDS, 1)?;
    Ok(plain_panel(
        "For the next shift",
        html! { ul.health {
            li { a href=(cx.url("fixtures?status=unofficial")) { (counted(unofficial, "unofficial result")) } " · " a href=(cx.url("overrides")) { (counted(overridden, "record")) " with overrides" } }
            @for line in protested.iter().take(MOST_NEEDS) { li { div.line { (cx.link(&line.record)) (state("protested")) } } }
            @for silence in &status.silences { li { (super::alerts::silence(cx, silence)) } }
            @for deed in deeds.iter().map(|deed| &deed.entry) { li {
                p { (cx.time(deed.time)) " " b { (deed.by) } " " a href=(cx.url(format_args!("log/{}", deed.seq))) { (words(&deed.kind)) } " " (super::log::object(cx, deed)) }
                @if let Some(reason) = &deed.reason { p.dim { (reason) } }
            } }
        } },
    ))
}

pub(in crate::console) fn page(cx: &PageContext<'_>, view: &mut Txn<'_>) -> PageResult {
    let (status, live) = (view.status()?, cx.fixtures_where(|line| line.is_live()));
    let next = cx.fixtures_where(|line| line.start > Some(cx.now) && line.result_status.name() == "none");
    let all_live =
        html! { @if live.len() > MOST_LIVE { a href=(cx.url("fixtures?status=live")) { "All " (live.len()) } } };
    let body = html! {
        @if let Err(copy) = status.site.require() { p.banner.bad { b { (capital(&copy.cause)) "." } " " (capital(&copy.hint)) "." } }
        @if cx.directory.all(Kind::Fixture).next().is_none() && cx.visit.can(Role::Operator) { p.banner.calm data-key="first" {
            "There are no fixtures yet. " a href=(cx.url("upload")) { "Upload a schedule" } ", with columns such as "
            code { "key, sport, start, competitor" } ", or " a href=(cx.url("fixture/new/edit?new=1")) { "make one by hand" } "."
        } }
        div.columns {
            div {
                (needs(cx, view, &status)?)
                (panel("Live", all_live, cx.fixture_list(view, &live[..live.len().min(MOST_LIVE)], "Nothing is in play.")?))
                @if !next.is_empty() { (plain_panel("Next", cx.fixture_list(view, &next[..next.len().min(MOST_NEXT)], "")?)) }
            }
            div { (health(cx, &status)) (hand_over(cx, view, &status)?) }
        }
    };
    let lead = html! {
        (if status.ok { badge("good", "All is well") } else { badge("bad", "Needs attention") })
        " " (cx.local(cx.now, "%A %-d %B, %H:%M")) " " (cx.settings.timezone.iana_name().unwrap_or_default())
    };
    Ok(Page::new("Desk", body).lead(lead).tools(duty(cx, &status)))
}
