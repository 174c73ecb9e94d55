//! Destinations: what each holds of each file, and the commands on them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use omnium_engine::publishing::{DestinationState, FileDelivery, FileState};

use super::prelude::*;
use crate::http::console::components::health::lag;
use crate::http::console::form_command;
use crate::workers::delivery::DestinationTest;

const FILES_A_PAGE: usize = 50;

fn commands(context: &PageContext<'_>, destination: &DestinationState) -> Markup {
    let command = |kind| json!({"type": kind, "destination": destination.code});
    html! {
        @if destination.switched_off.is_some() { (context.button("primary", "Switch on", &command("switch_on"))) } @else {
            (context.ask("Resend", &command("resend"), |form| form.input("files", "Only these files", "", "live.json, results/*")))
            (context.confirm("Switch off", &command("switch_off")))
        }
    }
}

fn held(holding: &FileDelivery) -> Markup {
    html! { (state(holding.state.name())) @if holding.state != FileState::Current { " " span.number { (lag(holding.lag_ms)) } } }
}

/// What is furthest behind comes first, and then what was sent last.
fn urgency(holding: &FileDelivery) -> (bool, i64, Option<jiff::Timestamp>) {
    (holding.state != FileState::Current, holding.lag_ms, holding.since)
}

fn search(context: &PageContext<'_>) -> Markup {
    filters(context.request.asking().input("q", "File", "", "results/hockey"))
}

pub(in crate::http::console) fn grid(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> PageResult {
    let all = txn.destinations_with_files()?;
    let mut files = BTreeMap::<&str, Vec<Option<&FileDelivery>>>::new();
    for (column, (_, holdings)) in all.iter().enumerate() {
        for holding in holdings.iter().filter(|holding| holding.file.contains(context.asked("q"))) {
            files.entry(&holding.file).or_insert_with(|| vec![None; all.len()])[column] = Some(holding);
        }
    }
    let mut files = Vec::from_iter(files);
    files.sort_by_cached_key(|(_, cells)| {
        Reverse(cells.iter().flatten().map(|holding| (urgency(holding).0, cells.iter().flatten().count())).max())
    });
    let (shown, pager) = paged(context.request, &files, FILES_A_PAGE);
    let page_of = |one: &DestinationState| context.url(format_args!("clients/{}", one.code));
    let destinations = html! { @for (one, _) in &all { tr data-key=(one.code) {
        td { a href=(page_of(one)) { b { (one.code) } } div.dim { (one.url) } }
        td { (context.destination_state(one)) }
        td { (context.destination_health(one)) }
        td { div.tools { (commands(context, one)) } }
    } } };
    let headings: Vec<&str> = ["File"].into_iter().chain(all.iter().map(|(one, _)| one.code.as_str())).collect();
    let cells = html! { @for (file, cells) in shown { tr data-key=(file) {
        th scope="row" { code { (file) } }
        @for (cell, (one, _)) in cells.iter().zip(&all) { td { @if let Some(holding) = cell { a.bare href={ (page_of(one)) "?q=" (file) } { (held(holding)) } } } }
    } } };
    let nothing = "No client is sent files. An admin adds a destination in the settings.";
    Ok(Page::new(
        "Clients",
        html! {
            section.panel.stacks data-key="all" { (table_or(nothing, "Destinations", &["Destination", "State", "Lag", "_Commands"], destinations)) }
            @if !all.is_empty() { (search(context)) (plain_panel("Files", html! { (table_or("No file fits.", "Files by destination", &headings, cells)) (pager) })) }
        },
    ))
}

pub(in crate::http::console) fn one(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> PageResult {
    let found = txn.destinations_with_files()?.into_iter().find(|(one, _)| one.code == context.request.path.text("id"));
    let (destination, mut holdings) = found
        .ok_or_else(|| Refusal::new(Code::NotFound, "there is no such client", "the page of clients lists them"))?;
    holdings.retain(|holding| holding.file.contains(context.asked("q")));
    holdings.sort_by_key(|holding| Reverse(urgency(holding)));
    let (shown, pager) = paged(context.request, &holdings, FILES_A_PAGE);
    let mut shown = shown.to_vec();
    txn.add_attempts(&destination.code, &mut shown)?;
    let rows = html! { @for holding in &shown { tr data-key=(holding.file) {
        th scope="row" { code { (holding.file) } }
        td { (held(holding)) }
        td.number { (holding.version.map_or("none".to_owned(), |version| version.to_string())) @if holding.version != holding.newest { " of " (holding.newest.unwrap_or_default()) } }
        td {
            @if let Some(error) = &holding.error { p { (error) } }
            @if let Some(last) = holding.attempts.first() { details {
                summary { (context.time(last.time)) ", " (counted(holding.attempts.len(), "attempt")) }
                @for attempt in &holding.attempts { p { (context.time(attempt.time)) " version " (attempt.version) ", " (attempt.milliseconds) " ms: " (attempt.error.as_deref().unwrap_or("it landed")) } }
            } }
        }
        td { (context.button("small", "Resend", &json!({"type": "resend", "destination": destination.code, "files": [holding.file]}))) }
    } } };
    let body = html! {
        div.banner.calm { (context.destination_health(&destination)) }
        (search(context))
        section.panel.stacks { (table_or("No file fits.", "Files", &["File", "State", "#Version held", "History", "_Resend"], rows)) (pager) }
    };
    let test = context.request.form("test").post("one", html! {}, html! { button { "Test the connection" } });
    Ok(Page::new(&destination.code, body)
        .lead(html! { (context.destination_state(&destination)) " " (destination.url) " takes " (destination.files.join(", ")) })
        .tools(html! { @if context.request.can(Role::Operator) { (test) } (commands(context, &destination)) }))
}

pub(in crate::http::console) fn take(request: &PageRequest, posted: &Posted) -> Result<FormOutcome, Refusal> {
    if posted.fields.text("form") != "test" {
        return form_command::take(request, posted);
    }
    request.sender()?.require(Role::Operator, "test a destination")?;
    request.engine().operations().site()?.require()?;
    let settings = request.engine().settings(request.competition())?;
    let trial = tokio::runtime::Handle::current()
        .block_on(DestinationTest::of(settings.destination(request.path.text("id"))?, request.engine().now()));
    Ok(FormOutcome::Notice(html! { @for step in &trial.steps {
        p data-keep { b { (words(step.step)) } " " (health::verdict(step.ok)) " " (step.detail) @if let Some(hint) = &step.hint { "; " (hint) } }
    } }))
}
