//! A competition's status as text, for `omnium status` and the daily digest.

use omnium_core::base::text::counted;
use omnium_engine::queries::{Database, InputState, SideHealth, Status};

use super::table::Table;
use super::table_row::TableRow;
use super::{plain, time};

const MAX_ALERTS_SHOWN: usize = 20;

fn mark(is_ok: bool) -> &'static str {
    if is_ok { "ok" } else { "FAULT" }
}

fn inputs(status: &Status) -> Table {
    let mut table = Table::default();
    for InputState { name, ok, upstream, ours, .. } in &status.inputs {
        let line = |side: &SideHealth| [mark(side.ok).to_owned(), side.text.clone()];
        table.add([mark(*ok), name, "upstream"].map(str::to_owned).into_iter().chain(line(upstream)));
        table.add(["", "", "ours"].map(str::to_owned).into_iter().chain(line(ours)));
    }
    table
}

fn destinations(status: &Status) -> Table {
    let mut table = Table::default();
    for one in &status.destinations {
        let (state, note) = match (&one.switched_off, &one.error, one.behind_since) {
            (Some(off), ..) => ("OFF", format!("switched off by {} at {}: {}", off.by, time(off.time), off.reason)),
            (_, Some(error), _) => (mark(false), error.clone()),
            (_, _, Some(since)) => ("behind", format!("{}, since {}", counted(one.behind, "file"), time(since))),
            _ => (
                mark(true),
                one.last_sent.map_or("nothing sent yet".to_owned(), |sent| format!("last sent at {}", time(sent))),
            ),
        };
        table.add([state, &one.code, &note]);
    }
    table
}

fn channels(status: &Status) -> Table {
    let mut table = Table::default();
    for one in &status.channels {
        let sent = one.last_sent.map_or("nothing sent yet".to_owned(), |sent| format!("last sent at {}", time(sent)));
        table.add([mark(one.ok), &one.code, one.kind.name(), one.error.as_ref().unwrap_or(&sent)]);
    }
    table
}

fn workers(status: &Status) -> Table {
    let mut table = Table::default();
    for one in &status.workers {
        let restarts = (one.beat.restarts > 0).then(|| format!(", {}", counted(one.beat.restarts as usize, "restart")));
        let standbys =
            (!one.beat.standbys.is_empty()).then(|| format!("; standing by: {}", one.beat.standbys.join(", ")));
        let note = match &one.beat.node {
            Some(node) if one.ok => {
                format!("on {node}{}{}", restarts.unwrap_or_default(), standbys.unwrap_or_default())
            }
            _ if !status.site.adopted && one.beat.name.needs_adoption() => "off until adopted".to_owned(),
            _ => one.beat.trouble(),
        };
        table.add([mark(one.ok), one.beat.name.name(), &note]);
    }
    table
}

fn alerts(status: &Status) -> Table {
    let mut table = Table::default();
    status.alerts.iter().take(MAX_ALERTS_SHOWN).for_each(|alert| table.add(alert.cells()));
    table
}

fn silences(status: &Status) -> Table {
    let mut table = Table::default();
    for one in &status.silences {
        let of = [one.kind.map(|kind| kind.to_string()), one.subject.clone(), one.sport.clone()];
        let of = of.into_iter().flatten().reduce(|all, next| all + " " + &next).unwrap_or("everything".to_owned());
        table.add([
            one.id.to_string(),
            of,
            format!("until {}", time(one.until)),
            format!("{}: {}", one.by, one.reason),
        ]);
    }
    table
}

/// Destinations come before what can be long, so that a digest which is cut short still has those that are off.
pub fn status_text(status: &Status) -> String {
    let state = if status.ok { "all is well" } else { "NEEDS ATTENTION" };
    let mut lines =
        vec![format!("{}: {state} at {}, log number {}", status.competition, time(status.time), status.seq)];
    lines.extend(status.site.require().err().map(|refusal| format!("NOT ADOPTED: {}", refusal.cause)));
    let Database { kind, version, tls } = &status.database;
    lines.push(match kind.as_str() {
        "sqlite" => format!("Database: SQLite {version}"),
        _ => format!("Database: PostgreSQL {version}, {} TLS", if *tls { "with" } else { "without" }),
    });
    let servers: Vec<&str> = status.servers.iter().map(|server| server.node.as_str()).collect();
    lines.push(format!("Servers: {}", if servers.is_empty() { "none".to_owned() } else { servers.join(", ") }));
    let duty = status.on_duty.as_ref().map(|duty| format!("{}, until {}", duty.person, time(duty.until)));
    lines.push(format!("On duty: {}", duty.as_deref().unwrap_or("nobody")));
    let counts: Vec<String> = status.open_alerts.iter().map(|one| format!("{} {}", one.count, one.kind)).collect();
    lines.push(format!("Open alerts: {}", if counts.is_empty() { "none".to_owned() } else { counts.join(", ") }));
    lines.extend(status.cut_off_runs.iter().map(|run| format!("CUT OFF: {}", run.text)));
    lines.extend(status.warnings.iter().map(|warning| format!("Note: {warning}")));
    let mut text: String = lines.iter().map(|line| plain(line) + "\n").collect();
    for (name, table) in [
        ("Destinations", destinations as fn(&Status) -> Table),
        ("Inputs", inputs),
        ("Channels", channels),
        ("Workers", workers),
        ("Silences", silences),
        ("The gravest alerts", alerts),
    ] {
        text.extend(
            Some(table(status).text("  ")).filter(|rows| !rows.is_empty()).map(|rows| format!("\n{name}\n{rows}")),
        );
    }
    text
}
