//! Writes a rehearsal's report as text, for people.

use std::cmp::Reverse;

use omnium_core::base::text::{counted, describe, shorten};

use crate::plain_text::table::Table;
use crate::plain_text::{brief, plain, time};
use crate::rehearsal::{Delay, Difference, FiredAlert, RefusedCommand, Report};

const MAX_LINES: usize = 20;

fn time_of_day(time: jiff::Timestamp) -> String {
    time.strftime("%H:%M:%S").to_string()
}

/// Writes a title and a table of the first `MAX_LINES` items, and says how many more there are.
fn section<T, const N: usize>(
    title: String,
    header: [&str; N],
    items: &[T],
    cells: impl Fn(&T) -> [String; N],
) -> String {
    let mut table = Table::with_header(&header);
    for item in items.iter().take(MAX_LINES) {
        table.add(cells(item));
    }
    let mut text = format!("\n{title}\n{}", table.text("  "));
    if items.len() > MAX_LINES {
        text += &format!("  and {} more, which --json lists\n", items.len() - MAX_LINES);
    }
    text
}

fn differences(all: &[Difference]) -> String {
    let mut sorted: Vec<&Difference> = all.iter().collect();
    sorted.sort_by_key(|item| item.until.map(|until| Reverse(until.duration_since(item.from))));
    let lasting = all.iter().filter(|item| item.until.is_none()).count();
    let title = match all.len() {
        0 => "Nothing would have been published differently.".to_owned(),
        count => format!("Published differently: {}, {lasting} to the end; the longest first", counted(count, "value")),
    };
    section(title, ["from", "until", "record", "field", "on the day", "rehearsed"], &sorted, |item| {
        let until = item.until.map_or("the end".to_owned(), time_of_day);
        [
            time_of_day(item.from),
            until,
            item.record.to_string(),
            item.field.clone(),
            brief(&item.recorded),
            brief(&item.rehearsed),
        ]
    })
}

fn refused(all: &[RefusedCommand]) -> String {
    let title = format!("Would have been refused: {}", counted(all.len(), "command"));
    section(title, ["time", "by", "command", "why"], all, |refused| {
        let words: Vec<String> =
            ["type", "record", "run"].iter().filter_map(|name| refused.command.get(name)).map(describe).collect();
        [time_of_day(refused.time), refused.by.clone(), words.join(" "), refused.cause.clone()]
    })
}

fn alerts(all: &[FiredAlert]) -> String {
    let rank_and_label = |item: &FiredAlert| match (item.recorded, item.rehearsed) {
        (false, _) => (0, "new"),
        (true, Some(false)) => (1, "gone"),
        (true, Some(true)) => (2, "same"),
        (true, None) => (3, "on the day"),
    };
    let mut sorted: Vec<&FiredAlert> = all.iter().collect();
    sorted.sort_by_key(|item| rank_and_label(item).0);
    let [new, gone, same, carried] =
        [0, 1, 2, 3].map(|rank| all.iter().filter(|item| rank_and_label(item).0 == rank).count());
    let title = format!(
        "Alerts: {} would have fired, {new} of them new; {gone} gone; {carried} more on the day that cannot be rehearsed",
        new + same
    );
    section(title, ["time", "change", "kind", "to", "text"], &sorted, |item| {
        let channels = Vec::from_iter(item.channels.iter().map(String::as_str)).join(",");
        [
            time_of_day(item.time),
            rank_and_label(item).1.to_owned(),
            item.kind.to_string(),
            channels,
            shorten(&item.text, 160),
        ]
    })
}

fn delays(all: &[Delay]) -> String {
    let title =
        if all.is_empty() { "There is no destination." } else { "Delay to each client, without its own network" };
    let milliseconds = |delay: Option<u64>| delay.map_or("-".to_owned(), |delay| format!("{delay} ms"));
    section(title.to_owned(), ["destination", "sends", "median", "99th", "worst", "still lacks"], all, |item| {
        let [median, p99, worst] = [item.median_ms, item.p99_ms, item.worst_ms].map(milliseconds);
        let lacks = if item.behind > 0 { counted(item.behind, "file") } else { String::new() };
        [item.destination.clone(), item.sends.to_string(), median, p99, worst, lacks]
    })
}

pub(crate) fn for_people(report: &Report) -> String {
    let Report { competition, day, from, until, runs, commands, milliseconds, .. } = report;
    let summary = format!(
        "Rehearsed {}{} on {day}: {} and {}, from {} to {}, in {:.1} s. Times are UTC.\n",
        if report.whole { "" } else { "a part of " },
        plain(competition),
        counted(*runs, "run"),
        counted(*commands, "command"),
        time(*from),
        time(*until),
        *milliseconds as f64 / 1e3
    );
    let refused = if report.refused.is_empty() { String::new() } else { refused(&report.refused) };
    [summary, differences(&report.differences), refused, alerts(&report.alerts), delays(&report.destinations)].concat()
}
