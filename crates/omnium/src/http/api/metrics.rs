//! `/metrics`, in Prometheus's text format. Its labels are codes and names of omnium's own, which need no escaping.

use std::fmt::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use jiff::Timestamp;
use omnium_core::model::alert::Severity;
use omnium_core::model::refusal::Refusal;
use omnium_engine::queries::Status;
use omnium_engine::{Engine, lock};

use super::request::ApiRequest;
use super::response::ApiResponse;

pub(super) const TEXT: &str = "text/plain";
/// It needs no token, so it must not be a way to keep the database busy: a reading is kept for this many times as long
/// as it took.
const KEPT_FOR: u32 = 10;

#[derive(Default)]
pub(super) struct MetricsCache(Mutex<Option<(Instant, String)>>);

/// Each sample's labels beside the competition, and its value.
type Samples = Vec<(String, f64)>;
type Gauge = (&'static str, &'static str, fn(&Status) -> Samples);

fn flag(is_so: bool) -> f64 {
    f64::from(u8::from(is_so))
}

fn seconds(time: Option<Timestamp>) -> f64 {
    time.map_or(0.0, |time| time.as_millisecond() as f64 / 1e3)
}

fn each<T>(items: &[T], label: &str, sample: impl Fn(&T) -> (&str, f64)) -> Samples {
    items.iter().map(sample).map(|(name, value)| (format!(",{label}=\"{name}\""), value)).collect()
}

const GAUGES: &[Gauge] = &[
    ("competition_ok", "Whether all is well, as omnium status says.", |all| vec![(String::new(), flag(all.ok))]),
    ("log_number", "The log's number.", |all| vec![(String::new(), all.seq as f64)]),
    ("on_duty", "Whether somebody is on duty.", |all| vec![(String::new(), flag(all.on_duty.is_some()))]),
    ("alerts_open", "Open alerts, by severity.", |all| {
        let open = |severity: Severity| {
            all.open_alerts.iter().filter(|one| one.severity == severity).map(|one| one.count).sum::<usize>()
        };
        each(Severity::ALL, "severity", |severity| (severity.name(), open(*severity) as f64))
    }),
    ("alerts_open_by_kind", "Open alerts, by kind.", |all| {
        let labels =
            |one: &omnium_engine::queries::AlertCount| format!(",kind=\"{}\",severity=\"{}\"", one.kind, one.severity);
        all.open_alerts.iter().map(|one| (labels(one), one.count as f64)).collect()
    }),
    ("input_upstream_ok", "Whether the source's own checks pass.", |all| {
        each(&all.inputs, "input", |one| (&one.name, flag(one.upstream.ok)))
    }),
    ("input_ours_ok", "Whether omnium hears and can use the input.", |all| {
        each(&all.inputs, "input", |one| (&one.name, flag(one.ours.ok)))
    }),
    ("input_heard_timestamp_seconds", "When the input was last heard; 0 for never.", |all| {
        each(&all.inputs, "input", |one| (&one.name, seconds(one.heard)))
    }),
    ("destination_lag_seconds", "The age of the oldest change that it lacks.", |all| {
        each(&all.destinations, "destination", |one| (&one.code, one.lag_ms as f64 / 1e3))
    }),
    ("destination_files_behind", "Its files that are not current.", |all| {
        each(&all.destinations, "destination", |one| (&one.code, one.behind as f64))
    }),
    ("destination_dead_letters", "Its files that have failed too often.", |all| {
        each(&all.destinations, "destination", |one| (&one.code, one.dead_letters as f64))
    }),
    ("destination_switched_off", "Whether it is switched off.", |all| {
        each(&all.destinations, "destination", |one| (&one.code, flag(one.switched_off.is_some())))
    }),
    ("channel_ok", "Whether the channel takes its messages.", |all| {
        each(&all.channels, "channel", |one| (&one.code, flag(one.ok)))
    }),
    ("worker_ok", "Whether the worker has beaten in time.", |all| {
        each(&all.workers, "worker", |one| (one.beat.name.name(), flag(one.ok)))
    }),
    ("servers", "The servers that are running.", |all| vec![(String::new(), all.servers.len() as f64)]),
    ("worker_standbys", "The other servers that are ready to take the worker over.", |all| {
        each(&all.workers, "worker", |one| (one.beat.name.name(), one.beat.standbys.len() as f64))
    }),
    ("worker_restarts", "Its panics since its server started.", |all| {
        each(&all.workers, "worker", |one| (one.beat.name.name(), one.beat.restarts.into()))
    }),
];

fn read(engine: &Engine) -> String {
    let mut text = String::new();
    let mut family = |name: &str, help: &str, samples: Samples| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(text, "# HELP omnium_{name} {help}\n# TYPE omnium_{name} {kind}");
        samples.iter().for_each(|(labels, value)| _ = writeln!(text, "omnium_{name}{labels} {value}"));
    };
    let one = |value: f64| vec![(String::new(), value)];
    let (commits, failures) = engine.commit_counts();
    family("build_info", "The version.", vec![(format!("{{version=\"{}\"}}", env!("CARGO_PKG_VERSION")), 1.0)]);
    family("database_ok", "Whether the database can be read and written.", one(flag(engine.check_health().is_ok())));
    family(
        "adopted",
        "Whether the database is adopted here.",
        one(flag(engine.operations().site().is_ok_and(|site| site.adopted))),
    );
    family("commits_total", "This process's commits.", one(commits as f64));
    family("commit_failures_total", "This process's commits that failed.", one(failures as f64));
    let statuses = engine.operations().statuses().unwrap_or_default();
    for (name, help, samples) in GAUGES {
        let labelled = |status: &Status| -> Samples {
            samples(status)
                .into_iter()
                .map(|(labels, value)| (format!("{{competition=\"{}\"{labels}}}", status.competition), value))
                .collect()
        };
        family(name, help, statuses.iter().flat_map(labelled).collect());
    }
    text
}

pub(super) fn metrics(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let mut kept = lock(&request.app.metrics.0);
    let start = Instant::now();
    kept.take_if(|(until, _)| *until <= start);
    let (_, text) = kept.get_or_insert_with(|| {
        let text = read(&request.app.engine);
        (Instant::now() + (start.elapsed() * KEPT_FOR).min(Duration::from_secs(10)), text)
    });
    let is_shown = |line: &&str| {
        let competition = line.split_once("{competition=\"").and_then(|(_, rest)| rest.split('"').next());
        competition.is_none_or(|code| request.may_see(code))
    };
    let text: String = text.split_inclusive('\n').filter(is_shown).collect();
    let headers = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    Ok(ApiResponse::Whole((headers, text).into_response()))
}
