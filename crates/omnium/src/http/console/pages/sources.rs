//! Each input's health and recent runs, and the report cards.

use std::collections::HashMap;
use std::sync::Mutex;

use jiff::{SignedDuration, Timestamp};
use omnium_core::Seq;
use omnium_core::query::report_card::ReportCard;
use omnium_engine::imports::{Run, RunStatus};
use omnium_engine::lock;
use omnium_engine::queries::InputState;

use super::prelude::*;
use crate::http::console::components::health::verdict;

const RUNS_IN_A_CHART: usize = 40;
const BAR: usize = 8;
const HEIGHT: usize = 44;
/// The cards read every finished fixture, so while the log moves they are worked out this seldom.
const CARDS_KEPT_FOR: SignedDuration = SignedDuration::from_secs(60);

/// With the log's number and the time at which they were worked out.
type Dated = (Seq, Timestamp, Vec<ReportCard>);

/// By competition.
#[derive(Default)]
pub(in crate::http::console) struct Cards(Mutex<HashMap<String, Dated>>);

fn cards(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> Result<Markup, Refusal> {
    let kept = &context.request.console.kept.cards.0;
    let code = &context.settings.code;
    let held = lock(kept).get(code).cloned();
    let (_, time, cards) =
        match held.filter(|(seq, time, _)| *seq == txn.seq() || context.now.duration_since(*time) < CARDS_KEPT_FOR) {
            Some(held) => held,
            None => {
                let fresh = (txn.seq(), context.now, txn.report_cards(None, &Paging::ALL)?.items);
                lock(kept).insert(code.clone(), fresh.clone());
                fresh
            }
        };
    let late = |milliseconds: Option<i64>| {
        milliseconds.map_or(String::new(), |late| format!("{:.1} s", late as f64 / 1_000.0))
    };
    let rows = html! { @for card in cards.iter().filter(|card| card.official > 0) { tr {
        td { b { (card.source) } }
        td.number { (card.stated) " of " (card.official) }
        td.number { @if let Some(share) = (card.matched * 100).checked_div(card.stated) { (card.matched) " (" (share) "%)" } }
        td.number { (card.first) } td.number { (late(card.median_late_ms)) } td.number { (late(card.worst_late_ms)) }
    } } };
    let headings = ["Source", "#Had a result", "#Matched", "#Was first", "#Median lateness", "#Worst"];
    Ok(panel(
        "Report cards",
        html! { span.dim { "Against the official results at " (context.time(time)) } },
        table_or("No result is official yet.", "Report cards", &headings, rows),
    ))
}

/// A bar for each run, oldest first, as high as its rows are many.
fn chart(context: &PageContext<'_>, runs: &[Run]) -> Markup {
    let most = runs.iter().map(|run| run.counts.rows).max().unwrap_or(0).max(1);
    html! { svg.chart width=(RUNS_IN_A_CHART * BAR) height=(HEIGHT) role="img" aria-label={ "Rows in the last " (counted(runs.len(), "run")) } {
        @for (place, run) in runs.iter().rev().enumerate() {
            @let height = if run.status == RunStatus::Applied { (run.counts.rows * HEIGHT / most).max(3) } else { HEIGHT };
            @let tone = match run.status {
                RunStatus::Failed | RunStatus::Held => "bad",
                _ if run.counts.rejected > 0 => "warn",
                RunStatus::Applied if run.counts.changed > 0 => "good",
                _ => "calm",
            };
            rect class=(tone) x=(place * BAR) y=(HEIGHT - height) width=(BAR - 2) height=(height) {
                title { "Run " (run.id.unwrap_or_default()) " at " (context.local(run.started, "%T")) ": " (run.status) ", " (run.counts.rows) " rows, " (run.counts.changed) " changed" }
            }
        }
    } }
}

fn input(context: &PageContext<'_>, txn: &mut ReadTxn<'_>, input: &InputState) -> StoreResult<Markup> {
    let name = &input.name;
    let runs = txn.newest_runs(Some(&input.name), None, RUNS_IN_A_CHART)?;
    Ok(html! { li data-key=(name) {
        div {
            div.line { b { (name) } (verdict(input.ok)) }
            (context.input_health(input))
            @if let Some(last) = runs.first().filter(|run| run.counts.rejected > 0) { p { (badge("warn", &format!("{} of its last run rejected", counted(last.counts.rejected, "row")))) } }
        }
        div { @if runs.is_empty() { span.dim { "No run yet" } } @else { (chart(context, &runs)) } }
        div.tools {
            @if context.settings.pulled(name).is_ok() { (context.button("", "Pull it now", &json!({"type": "reread", "source": name}))) }
            a href=(context.url(format_args!("runs?input={name}"))) { "Runs" }
        }
    } })
}

pub(in crate::http::console) fn page(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> PageResult {
    let inputs = txn.inputs()?.iter().map(|one| input(context, txn, one)).collect::<StoreResult<Vec<_>>>()?;
    let legend = html! { (badge("good", "Changed something")) (badge("calm", "No change")) (badge("warn", "Rows rejected")) (badge("bad", "Held or failed")) };
    let body = html! {
        (panel("Inputs", legend, html! { @if inputs.is_empty() { (empty("There is no source.")) } ul.health.inputs { @for input in inputs { (input) } } }))
        (cards(context, txn)?)
    };
    Ok(Page::new("Sources", body)
        .lead(html! { "Upstream is what a source says of its own checks. Ours is whether omnium hears it." })
        .tools(html! {
            a.button href=(context.url("runs")) { "All runs" }
            @if context.request.can(Role::Operator) { a.button.primary href=(context.url("upload")) { "Upload a file" } }
        }))
}
