//! A rehearsal's report, for people.

use std::cmp::Reverse;

use omnium_core::base::text::{counted, describe, shorten};

use crate::plain_text::table::Table;
use crate::plain_text::{brief, plain, time};
use crate::rehearsal::{Delay, Difference, Fired, Refused, Report};

const MAX_LINES: usize = 20;

fn clock(time: jiff::Timestamp) -> String {
    time.strftime("%H:%M:%S").to_string()
}

/// The first of them, under their title.
fn section<T, const N: usize>(
    title: String,
    head: [&str; N],
    items: &[T],
    cells: impl Fn(&T) -> [String; N],
) -> String {
    let mut table = Table::headed(&head);
    items.iter().take(MAX_LINES).for_each(|item| table.add(cells(item)));
    let more =
        (items.len() > MAX_LINES).then(|| format!("  and {} more, which --json lists\n", items.len() - MAX_LINES));
    format!("\n{title}\n{}{}", table.text("  "), more.unwrap_or_default())
}

fn differences(all: &[Difference]) -> String {
    let mut sorted: Vec<&Difference> = all.iter().collect();
    sorted.sort_by_key(|one| one.until.map(|until| Reverse(until.duration_since(one.from))));
    let lasting = all.iter().filter(|one| one.until.is_none()).count();
    let title = match all.len() {
        0 => "Nothing would have been published differently.".to_owned(),
        count => format!("Published differently: {}, {lasting} to the end; the longest first", counted(count, "value")),
    };
    section(title, ["from", "until", "record", "field", "on the day", "rehearsed"], &sorted, |one| {
        let until = one.until.map_or("the end".to_owned(), clock);
        [clock(one.from), until, one.record.to_string(), one.field.clone(), brief(&one.recorded), brief(&one.rehearsed)]
    })
}

fn refused(all: &[Refused]) -> String {
    section(
        format!("Would have been refused: {}", counted(all.len(), "command")),
        ["time", "by", "command", "why"],
        all,
        |one| {
            [
                clock(one.time),
                one.by.clone(),
                ["type", "record", "run"]
                    .iter()
                    .filter_map(|name| one.command.get(name))
                    .map(describe)
                    .collect::<Vec<_>>()
                    .join(" "),
                one.cause.clone(),
            ]
        },
    )
}

fn alerts(all: &[Fired]) -> String {
    let standing = |one: &Fired| match (one.recorded, one.rehearsed) {
        (false, _) => (0, "new"),
        (true, Some(false)) => (1, "gone"),
        (true, Some(true)) => (2, "same"),
        (true, None) => (3, "on the day"),
    };
    let mut sorted: Vec<&Fired> = all.iter().collect();
    sorted.sort_by_key(|one| standing(one).0);
    let [new, gone, same, carried] = [0, 1, 2, 3].map(|rank| all.iter().filter(|one| standing(one).0 == rank).count());
    let title = format!(
        "Alerts: {} would have fired, {new} of them new; {gone} gone; {carried} more on the day that cannot be rehearsed",
        new + same
    );
    section(title, ["time", "change", "kind", "to", "text"], &sorted, |one| {
        let channels = Vec::from_iter(one.channels.iter().map(String::as_str)).join(",");
        [clock(one.time), standing(one).1.to_owned(), one.kind.to_string(), channels, shorten(&one.text, 160)]
    })
}

fn delays(all: &[Delay]) -> String {
    let title =
        if all.is_empty() { "There is no destination." } else { "Delay to each client, without its own network" };
    let milliseconds = |delay: Option<u64>| delay.map_or("-".to_owned(), |delay| format!("{delay} ms"));
    section(title.to_owned(), ["destination", "sends", "median", "99th", "worst", "still lacks"], all, |one| {
        let [median, p99, worst] = [one.median_ms, one.p99_ms, one.worst_ms].map(milliseconds);
        let lacks = if one.behind > 0 { counted(one.behind, "file") } else { String::new() };
        [one.destination.clone(), one.sends.to_string(), median, p99, worst, lacks]
    })
}

pub(crate) fn for_people(report: &Report) -> String {
    let Report { competition, day, from, until, runs, commands, milliseconds, .. } = report;
    let head = format!(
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
    [head, differences(&report.differences), refused, alerts(&report.alerts), delays(&report.destinations)].concat()
}
