//! The schemas of replies other than records. The contract tests hold real replies against them.

use omnium_core::decide::RowOutcome;
use omnium_core::model::alert::Severity;
use omnium_core::model::change::WinReason;
use omnium_core::model::record::ResultStatus;
use omnium_core::model::refusal::Code;
use omnium_core::model::sender::Role;
use omnium_core::query::why::ClaimOutcome;
use omnium_core::rules::identity::ReviewState;
use omnium_core::rules::priority::Level;
use omnium_engine::imports::RunStatus;
use omnium_engine::publishing::FileState;
use serde_json::Value;

use super::schema::*;

pub(super) fn signed<const N: usize>(members: [(&'static str, Value); N]) -> Value {
    object(members.into_iter().chain([
        ("by", text()),
        ("seq", integer()),
        ("time", time()),
        ("reason?", or_null(text())),
    ]))
}

fn why() -> Value {
    let claim = object([
        ("source", text()),
        ("path?", text()),
        ("value", any()),
        ("outcome", one_of_names(ClaimOutcome::NAMES)),
        ("seq", integer()),
        ("time", or_null(time())),
        ("by?", text()),
        ("reason?", text()),
        ("official?", flag()),
        (
            "inputs?",
            list(object([
                ("input", text()),
                ("page?", text()),
                ("value", any()),
                ("outcome", one_of_names(ClaimOutcome::NAMES)),
                ("seq", integer()),
                ("time", or_null(time())),
                ("official?", flag()),
            ])),
        ),
    ]);
    let field = object([
        ("value", any()),
        ("source", or_null(text())),
        ("reason", text()),
        ("ground", one_of_names(WinReason::NAMES)),
        ("group", text()),
        ("list", list(text())),
        ("list_level", one_of_names(Level::NAMES)),
        ("claims", list(claim)),
    ]);
    object([
        ("record", text()),
        ("published", flag()),
        ("revision?", integer()),
        ("result_status?", one_of_names(ResultStatus::NAMES)),
        ("version?", integer()),
        ("correction?", flag()),
        ("hidden?", signed([])),
        ("locked?", signed([])),
        ("aliases?", list(object([("record", text()), ("source", or_null(text())), ("key", or_null(text()))]))),
        ("fields", map(field)),
    ])
}

fn run() -> Value {
    let counts =
        ["rows", "rejected", "waiting", "stale", "changed", "outranked", "unchanged"].map(|name| (name, integer()));
    object([
        ("id", or_null(integer())),
        ("status", one_of_names(RunStatus::NAMES)),
        ("source", text()),
        ("input?", text()),
        ("file?", text()),
        ("started", time()),
        ("mapping_version", integer()),
        ("replay_of?", integer()),
        ("held_because?", text()),
        ("sample?", list(named("RunRow"))),
        ("counts", object(counts)),
        ("error?", text()),
        ("rejected_rows?", list(named("RejectedRow"))),
        ("unknown_codes?", map(list(text()))),
        ("warnings?", list(text())),
        ("changes?", list(named("Change"))),
        ("files?", list(text())),
        ("destinations?", list(text())),
    ])
}

fn of_the_desk() -> Schemas {
    let open_override = [
        ("record", text()),
        ("path", text()),
        ("value", any()),
        ("feed_source", or_null(text())),
        ("feed_value", any()),
        ("agrees", flag()),
        ("orphaned", flag()),
    ];
    let row = [
        ("number", integer()),
        ("line", integer()),
        ("record", or_null(text())),
        ("outcome", one_of_names(RowOutcome::NAMES)),
        ("raw", any()),
        ("mapped", any()),
        ("cause?", text()),
        ("hint?", text()),
    ];
    let suggestion = object([("record", text()), ("name", text()), ("why", text())]);
    let review = [
        ("record", text()),
        ("state", one_of_names(ReviewState::NAMES)),
        ("source", text()),
        ("key", text()),
        ("name", text()),
        ("suggestions", list(suggestion)),
    ];
    by_name([
        ("Why", why()),
        ("Run", run()),
        ("RunRow", object(row)),
        ("Review", object(review)),
        ("RejectedRow", object([("line", integer()), ("cause", text()), ("hint", text()), ("raw", any())])),
        ("Override", signed(open_override)),
        ("Approval", signed([("record", text()), ("type", text()), ("values", map(any()))])),
    ])
}

fn of_delivery() -> Schemas {
    let destination = [
        ("code", text()),
        ("url", text()),
        ("files", list(text())),
        ("severity", one_of_names(Severity::NAMES)),
        ("switched_off", or_null(object([("by", text()), ("time", time()), ("reason", text())]))),
        ("behind", integer()),
        ("behind_since", or_null(time())),
        ("lag_ms", integer()),
        ("dead_letters", integer()),
        ("last_sent", or_null(time())),
        ("error", or_null(text())),
    ];
    let attempt = [("time", time()), ("version", integer()), ("milliseconds", integer()), ("error?", text())];
    let holding = [
        ("file", text()),
        ("state", one_of_names(FileState::NAMES)),
        ("version", or_null(integer())),
        ("since", or_null(time())),
        ("newest", or_null(integer())),
        ("behind_since", or_null(time())),
        ("lag_ms", integer()),
        ("error", or_null(text())),
        ("attempts", list(object(attempt))),
    ];
    let step = object([("step", text()), ("ok", flag()), ("detail", text()), ("hint", or_null(text()))]);
    let trial = [("destination", text()), ("ok", flag()), ("steps", list(step))];
    by_name([("Destination", object(destination)), ("Holding", object(holding)), ("Trial", object(trial))])
}

fn of_the_log() -> Schemas {
    let change =
        [("record", text()), ("path", text()), ("old", any()), ("new", any()), ("source?", text()), ("why?", text())];
    let setting = object([("key", text()), ("old", any()), ("new", any())]);
    let touched = object([("record", text()), ("revision", integer()), ("removed", flag())]);
    let changes = || list(named("Change"));
    by_name([
        ("Change", object(change)),
        (
            "Reply",
            object([
                ("seq", integer()),
                ("changes", changes()),
                ("settings?", list(setting)),
                ("waiting?", flag()),
                ("repeat?", flag()),
                ("warnings?", list(text())),
                ("run?", named("Run")),
                ("build_errors?", list(text())),
                ("needs_confirmation?", text()),
                ("files?", list(text())),
                ("destinations?", list(text())),
            ]),
        ),
        ("LogEntry", signed([("type", text()), ("details", map(any())), ("changes", changes())])),
        ("ChangeEntry", object([("seq", integer()), ("time", time()), ("records", list(touched))])),
    ])
}

pub(super) fn schemas() -> Schemas {
    let role = || one_of_names(Role::NAMES);
    let problem = [
        ("type", text()),
        ("title", text()),
        ("status", integer()),
        ("code", one_of_names(Code::NAMES)),
        ("detail", text()),
        ("hint", text()),
        ("maybe_saved?", flag()),
    ];
    let general = by_name([
        ("Object", map(any())),
        ("Problem", object(problem)),
        (
            "Competition",
            object([
                ("code", text()),
                ("name", text()),
                ("timezone", or_null(text())),
                ("public", flag()),
                ("seq", integer()),
            ]),
        ),
        ("Feed", object([("items", list(map(any())))])),
        (
            "Session",
            object([
                ("token", text()),
                ("name", text()),
                ("role", or_null(role())),
                ("competitions", map(role())),
                ("expires", time()),
            ]),
        ),
        (
            "Me",
            object([
                ("name", text()),
                ("role?", or_null(role())),
                ("competitions?", map(role())),
                ("competition?", text()),
            ]),
        ),
        (
            "AccessEntry",
            object([
                ("id", integer()),
                ("time", time()),
                ("by", text()),
                ("type", one_of_names(omnium_engine::access::AccessEvent::NAMES)),
                ("subject", text()),
                ("details", map(any())),
            ]),
        ),
    ]);
    [general, of_the_desk(), of_delivery(), of_the_log()].concat()
}
