//! The schemas of alerts, the status and report cards.

use omnium_core::model::alert::{AlertKind, Severity};
use omnium_core::operations::watch::worker::Worker;
use omnium_core::settings::ChannelType;
use serde_json::Value;

use super::replies::signed;
use super::schema::*;

fn alert() -> Value {
    object([
        ("id", integer()),
        ("kind", one_of_names(AlertKind::NAMES)),
        ("severity", one_of_names(Severity::NAMES)),
        ("subject", text()),
        ("cause", text()),
        ("text", text()),
        ("since", time()),
        ("clients_see", text()),
        ("acknowledged?", signed([])),
        ("silenced_until?", time()),
        ("hidden_by?", integer()),
        ("sport?", text()),
        ("offer?", named("Command")),
    ])
}

fn status() -> Value {
    let (side, maybe_text, maybe_time) =
        (|| object([("ok", flag()), ("text", text())]), || or_null(text()), || or_null(time()));
    let site = [("adopted", flag()), ("here", text()), ("adopted_at", text()), ("restored", flag())];
    let input = [("name", text()), ("ok", flag()), ("heard", maybe_time()), ("upstream", side()), ("ours", side())];
    let channel = [
        ("code", text()),
        ("type", one_of_names(ChannelType::NAMES)),
        ("ok", flag()),
        ("last_sent", maybe_time()),
        ("error", maybe_text()),
    ];
    let worker = [
        ("name", one_of_names(Worker::NAMES)),
        ("ok", flag()),
        ("node", maybe_text()),
        ("beat", maybe_time()),
        ("stopped", flag()),
        ("restarts", integer()),
        ("error", maybe_text()),
        ("standbys", list(text())),
    ];
    let count =
        [("kind", one_of_names(AlertKind::NAMES)), ("severity", one_of_names(Severity::NAMES)), ("count", integer())];
    let silence = [
        ("id", integer()),
        ("kind", maybe_text()),
        ("subject", maybe_text()),
        ("sport", maybe_text()),
        ("until", time()),
        ("by", text()),
        ("reason", text()),
    ];
    object([
        ("competition", text()),
        ("ok", flag()),
        ("time", time()),
        ("seq", integer()),
        ("site", object(site)),
        ("database", object([("kind", one_of_names(&["sqlite", "postgresql"])), ("version", text()), ("tls", flag())])),
        ("servers", list(object([("node", text()), ("beat", time()), ("workers", list(one_of_names(Worker::NAMES)))]))),
        ("inputs", list(object(input))),
        ("cut_off_runs", list(object([("run", integer()), ("input", text()), ("since", time()), ("text", text())]))),
        ("destinations", list(named("Destination"))),
        ("channels", list(object(channel))),
        ("workers", list(object(worker))),
        ("open_alerts", list(object(count))),
        ("alerts", list(named("Alert"))),
        ("silences", list(object(silence))),
        ("on_duty", or_null(object([("person", text()), ("since", time()), ("until", time()), ("taken", flag())]))),
        ("warnings", list(text())),
    ])
}

pub(super) fn schemas() -> Schemas {
    let counts = ["official", "stated", "matched", "first"].map(|name| (name, integer()));
    let times = ["median_late_ms", "worst_late_ms"].map(|name| (name, or_null(integer())));
    let trial = [("channel", text()), ("ok", flag()), ("error", or_null(text())), ("hint", or_null(text()))];
    by_name([
        ("Alert", alert()),
        ("Status", status()),
        ("ReportCard", object([("source", text())].into_iter().chain(counts).chain(times))),
        ("ChannelTrial", object(trial)),
    ])
}
