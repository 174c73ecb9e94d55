//! Every route: who may call it, what it takes, and what it gives.

use std::sync::LazyLock;

use axum::http::Method;
use omnium_connect::import::MAX_PAYLOAD_BYTES;
use omnium_core::decide::command::MAX_COMMAND_BYTES;
use omnium_core::model::id::Kind;
use omnium_core::model::refusal::Refusal;
use omnium_core::query::filter::FilterName;
use omnium_engine::Page;
use schemars::JsonSchema;
use serde::Serialize;

use super::access::Access;
use super::openapi::ItemSchema;
use super::reads::page;
use super::request::ApiRequest;
use super::response::ApiResponse;
use super::{destinations, doorbell, feeds, metrics, openapi, push, reads, sessions, status, writes};

const MAX_SMALL_BODY_BYTES: usize = 16 * 1024;

type BlockingHandler = dyn Fn(&ApiRequest) -> Result<ApiResponse, Refusal> + Send + Sync;

pub(super) enum Handler {
    /// It gets a thread, and a caller who has been admitted.
    Blocking(Box<BlockingHandler>),
    /// Feed files are served from memory.
    FeedFile,
    Import,
}

pub(super) struct Route {
    pub method: Method,
    pub path: String,
    /// Its `operationId`.
    pub id: String,
    pub summary: String,
    pub access: Access,
    pub query: Vec<Parameter>,
    pub body: Option<Body>,
    pub response: ResponseSchema,
    pub checks_password: bool,
    pub handler: Handler,
}

#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub name: &'static str,
    pub help: &'static str,
}

pub(super) struct Body {
    pub schema: &'static str,
    pub most_bytes: usize,
}

/// What a route answers when it succeeds.
pub(super) enum ResponseSchema {
    One(ItemSchema),
    Page(ItemSchema),
    Nothing,
    Reply,
    Changes,
    File,
    Text,
}

const AFTER: Parameter = Parameter { name: "after", help: "the next of the page before" };
const LIMIT: Parameter = Parameter { name: "limit", help: "the most items to give" };
const AT: Parameter = Parameter { name: "at", help: "as it stood at this time, such as 2026-09-27T10:00:00Z" };
const DRY_RUN: Parameter =
    Parameter { name: "dry_run", help: "save nothing, and list the values and files that would change" };
const INPUT: Parameter = Parameter { name: "input", help: "the input, for a source that has several" };
const NAME: Parameter =
    Parameter { name: "name", help: "the file's name, for the list of runs; a Cricsheet match takes its id from it" };
const STATE: Parameter = Parameter { name: "state", help: "only the files in this state; dead for the dead letters" };
const RECORD: Parameter =
    Parameter { name: "record", help: "only the entries that touched this record, such as fixture/M1" };

fn named(schema: &str) -> ResponseSchema {
    ResponseSchema::One(ItemSchema::Named(schema.to_owned()))
}

/// A route that answers with one value, whose type gives its schema.
fn one<T: Serialize + JsonSchema + 'static>(
    path: &str,
    id: &str,
    summary: &str,
    access: Access,
    handler: impl Fn(&ApiRequest) -> Result<T, Refusal> + Send + Sync + 'static,
) -> Route {
    let response = ResponseSchema::One(ItemSchema::of::<T>());
    get(path, id, summary, access, response, move |request| Ok(ApiResponse::ok(&handler(request)?)))
}

/// A route that answers with a page of items, whose type gives their schema.
fn list<T: Serialize + JsonSchema + 'static>(
    path: &str,
    id: &str,
    summary: &str,
    access: Access,
    handler: impl Fn(&ApiRequest) -> Result<Page<T>, Refusal> + Send + Sync + 'static,
) -> Route {
    let response = ResponseSchema::Page(ItemSchema::of::<T>());
    get(path, id, summary, access, response, move |request| Ok(ApiResponse::ok(&handler(request)?)))
}

/// A path that does not start with `/` lies under a competition.
fn get(
    path: &str,
    id: &str,
    summary: &str,
    access: Access,
    gives: ResponseSchema,
    handler: impl Fn(&ApiRequest) -> Result<ApiResponse, Refusal> + Send + Sync + 'static,
) -> Route {
    Route {
        method: Method::GET,
        path: if path.starts_with('/') { path.to_owned() } else { format!("/v1/competitions/{{code}}/{path}") },
        id: id.to_owned(),
        summary: summary.to_owned(),
        access,
        query: if matches!(gives, ResponseSchema::Page(_) | ResponseSchema::Changes) {
            vec![AFTER, LIMIT]
        } else {
            Vec::new()
        },
        body: None,
        response: gives,
        checks_password: false,
        handler: Handler::Blocking(Box::new(handler)),
    }
}

impl Route {
    fn taking(mut self, parameters: impl IntoIterator<Item = Parameter>) -> Self {
        self.query.extend(parameters);
        self
    }

    fn posting(self, schema: &'static str, most_bytes: usize) -> Self {
        Self { method: Method::POST, body: Some(Body { schema, most_bytes }), ..self }
    }
}

fn of_kind(kind: Kind) -> [Route; 3] {
    use Access::{Person, Published};
    let schema = openapi::schema_name(kind);
    let filters = FilterName::ALL
        .iter()
        .filter(|name| name.applies_to(kind))
        .map(|name| Parameter { name: name.name(), help: name.help() });
    let all = format!("{kind}s");
    let by_id = format!("{kind}s/{{id}}");
    [
        get(
            &all,
            &format!("list_{all}"),
            &format!("The published {all}, by id"),
            Published,
            ResponseSchema::Page(ItemSchema::Named(schema.clone())),
            move |request| reads::records(request, kind),
        )
        .taking(filters.chain([AT])),
        get(
            &by_id,
            &format!("get_{kind}"),
            &format!("One published {kind}"),
            Published,
            named(&schema),
            move |request| reads::record(request, kind),
        )
        .taking([AT]),
        one(&format!("{by_id}/why"), &format!("why_{kind}"), "Why each field has its value", Person, move |request| {
            reads::why(request, kind)
        })
        .taking([AT]),
    ]
}

fn of_the_server() -> Vec<Route> {
    use Access::{Anyone, Person, Published, Token};
    let sign_in = one("/v1/sessions", "sign_in", "Sign in, for a token that lasts 12 hours", Anyone, sessions::sign_in);
    let sign_out = get(
        "/v1/sessions/current",
        "sign_out",
        "Revoke the token that is sent",
        Person,
        ResponseSchema::Nothing,
        sessions::sign_out,
    );
    vec![
        get("/", "index", "The version, and where to go from here", Anyone, named("Object"), reads::index),
        get(
            "/healthz",
            "health",
            "Whether the database can be read and written",
            Anyone,
            named("Object"),
            status::health,
        ),
        get("/openapi.json", "openapi", "This document", Anyone, named("Object"), |_| {
            Ok(ApiResponse::ok(&openapi::document()))
        }),
        Route { checks_password: true, ..sign_in.posting("SignIn", MAX_SMALL_BODY_BYTES) },
        Route { method: Method::DELETE, ..sign_out },
        list(
            "/v1/access_log",
            "list_access_log",
            "Who changed which user or token, oldest first; it takes the role admin",
            Person,
            sessions::access_log,
        ),
        one("/v1/me", "me", "Whose the token is", Token, sessions::me),
        list(
            "/v1/competitions",
            "list_competitions",
            "The competitions that the caller may read",
            Published,
            reads::competitions,
        ),
    ]
}

fn of_a_competition() -> Vec<Route> {
    use Access::{Person, Published, Signed, Source, Token};
    vec![
        one(
            "/v1/competitions/{code}",
            "get_competition",
            "Its name, and the log's number now",
            Published,
            reads::competition,
        ),
        Route { handler: Handler::Import, ..one("imports", "import", "Send rows", Source, push::import) }
            .posting("Rows", MAX_PAYLOAD_BYTES)
            .taking([DRY_RUN, INPUT, NAME]),
        get("commands", "command", "Send a command", Person, ResponseSchema::Reply, writes::command)
            .posting("Command", MAX_COMMAND_BYTES)
            .taking([DRY_RUN]),
        get(
            "heartbeat",
            "heartbeat",
            "Say that a source is alive, or that its own check failed",
            Token,
            ResponseSchema::Nothing,
            writes::heartbeat,
        )
        .posting("Heartbeat", MAX_SMALL_BODY_BYTES),
        get("doorbells/{source}", "ring", "Have an input pulled now", Signed, ResponseSchema::Nothing, doorbell::ring)
            .posting("Object", MAX_COMMAND_BYTES)
            .taking([INPUT]),
        get(
            "changes",
            "list_changes",
            "Each log entry's published records, as a list or a stream",
            Published,
            ResponseSchema::Changes,
            reads::changes,
        ),
        get("settings", "get_settings", "The settings in force", Person, named("Object"), reads::settings),
        list("log", "list_log", "Who did what, oldest first", Person, reads::log).taking([RECORD]),
        list("overrides", "list_overrides", "The open overrides", Person, |request| {
            page(request, |txn, paging| Ok(txn.overrides(paging)?))
        }),
        list("approvals", "list_approvals", "What waits for a second person", Person, |request| {
            page(request, |txn, paging| Ok(txn.approvals(paging)?))
        }),
        list("alerts", "list_alerts", "The open alerts, oldest first", Person, |request| {
            page(request, |txn, paging| txn.alerts(paging))
        }),
        list("runs", "list_runs", "The runs, oldest first; for a source, its own", Token, |request| {
            page(request, |txn, paging| txn.runs_of(request.source(), paging))
        }),
        one("runs/{run}", "get_run", "One run, with the first of its rejected rows", Token, reads::run),
        list("runs/{run}/rows", "list_run_rows", "A run's rows: raw, mapped and outcome", Token, reads::run_rows),
        list("review", "list_review", "Sources' own keys that wait for a link, then placeholders", Person, |request| {
            page(request, |txn, paging| Ok(txn.review(paging)?))
        }),
        list("runs/{run}/rejected", "list_rejected_rows", "A run's rejected rows", Token, reads::rejected_rows),
    ]
}

fn of_delivery() -> Vec<Route> {
    use Access::{Feed, Person};
    let feed = |id, summary, gives| get("feeds/{*file}", id, summary, Feed, gives, feeds::preflight);
    let test = one(
        "destinations/{destination}/test",
        "test_destination",
        "Try each step of a send from this server; it takes the role operator",
        Person,
        destinations::test,
    );
    vec![
        Route { handler: Handler::FeedFile, ..feed("get_feed", "A feed file", ResponseSchema::File) },
        Route {
            method: Method::OPTIONS,
            ..feed("ask_feed", "Whether other sites' pages may read it", ResponseSchema::Nothing)
        },
        list("destinations", "list_destinations", "Each destination, and how far behind it is", Person, |request| {
            page(request, |txn, paging| Ok(txn.destinations(paging)?))
        }),
        list(
            "destinations/{destination}/files",
            "list_destination_files",
            "The version of each file that a destination holds, and its recent attempts",
            Person,
            destinations::files,
        )
        .taking([STATE]),
        Route { method: Method::POST, ..test },
    ]
}

fn of_the_status() -> Vec<Route> {
    use Access::{Metrics, Person};
    let sport = Parameter { name: "sport", help: "only the results of this sport" };
    let summary = "Send a test message from this server; it takes the role operator";
    let test = one("channels/{channel}/test", "test_channel", summary, Person, status::test_channel);
    vec![
        get("/metrics", "metrics", "The status, for Prometheus", Metrics, ResponseSchema::Text, metrics::metrics),
        list("/v1/status", "list_statuses", "How each competition is doing", Person, status::all),
        one("status", "get_status", "Inputs, destinations, workers, alerts and duty", Person, status::one),
        list(
            "report_cards",
            "list_report_cards",
            "How each source did on official results",
            Person,
            status::report_cards,
        )
        .taking([sport]),
        Route { method: Method::POST, ..test },
    ]
}

pub(super) static ALL: LazyLock<Vec<Route>> = LazyLock::new(|| {
    [of_the_server(), of_a_competition(), of_delivery(), of_the_status()]
        .into_iter()
        .flatten()
        .chain(Kind::ALL.iter().copied().flat_map(of_kind))
        .collect()
});
