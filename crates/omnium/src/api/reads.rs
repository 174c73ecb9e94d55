//! The routes that read.

use axum::http::header::ACCEPT;
use axum::response::{IntoResponse, Redirect};
use omnium_core::filter::{Filter, FilterName};
use omnium_core::id::{Id, Kind, RecordRef};
use omnium_core::refusal::{Code, Refusal};
use omnium_core::text::quote;
use omnium_engine::{Page, Paging, Txn};
use serde::Serialize;
use serde_json::{Value, json};

use super::answer::ApiResponse;
use super::call::ApiRequest;
use super::stream::EVENT_STREAM;

pub(super) fn index(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    if call.header(ACCEPT).is_some_and(|accept| accept.starts_with("text/html")) {
        return Ok(ApiResponse::Whole(Redirect::to("/console").into_response()));
    }
    let links = json!({"competitions": "/v1/competitions", "openapi": "/openapi.json", "health": "/healthz", "console": "/console"});
    Ok(ApiResponse::ok(&json!({"name": "omnium", "version": env!("CARGO_PKG_VERSION"), "links": links})))
}

fn summary(view: &Txn<'_>) -> Value {
    let settings = view.settings();
    json!({"code": settings.code, "name": settings.name, "timezone": settings.timezone.iana_name(), "public": settings.public, "seq": view.seq()})
}

/// Those that the caller may read.
pub(super) fn competitions(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let (paging, mut items) = (call.paging()?, Vec::new());
    for code in call.app.engine.competitions()?.into_iter().filter(|code| paging.is_past(code)) {
        let summary = call.app.engine.read(&code, |view| Ok(summary(view)))?;
        let may_read = if call.bearer.is_some() { call.may_see(&code) } else { summary["public"] == true };

        items.extend(may_read.then_some(summary));
    }
    Ok(ApiResponse::ok(&paging.page(items, |item| item["code"].as_str().unwrap_or_default().to_owned())))
}

pub(super) fn competition(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    call.read(|view| Ok(ApiResponse::ok(&summary(view))))
}

pub(super) fn settings(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    call.read(|view| Ok(ApiResponse::ok(&view.settings().saved.document)))
}

fn named_record(call: &ApiRequest, kind: Kind) -> Result<RecordRef, Refusal> {
    Id::parse(call.segment("id")).map(|id| RecordRef::new(kind, id)).map_err(|fault| Refusal::of(Code::NotFound, fault))
}

pub(super) fn records(call: &ApiRequest, kind: Kind) -> Result<ApiResponse, Refusal> {
    let mut filter = Filter::default();
    for (name, text) in FilterName::ALL.iter().filter_map(|name| Some((*name, call.query(name.name())?))) {
        filter.add(kind, name, text)?;
    }
    page(call, |view, paging| Ok(view.list(kind, &filter, call.at(view)?, paging)?))
}

pub(super) fn record(call: &ApiRequest, kind: Kind) -> Result<ApiResponse, Refusal> {
    call.read(|view| Ok(ApiResponse::ok(&view.record(&named_record(call, kind)?, call.at(view)?)?)))
}

pub(super) fn why(call: &ApiRequest, kind: Kind) -> Result<ApiResponse, Refusal> {
    call.read(|view| Ok(ApiResponse::ok(&view.why(&named_record(call, kind)?, call.at(view)?)?)))
}

pub(super) fn page<T: Serialize>(
    call: &ApiRequest,
    read: impl FnOnce(&mut Txn<'_>, &Paging) -> Result<Page<T>, Refusal>,
) -> Result<ApiResponse, Refusal> {
    let paging = call.paging()?;
    Ok(ApiResponse::ok(&call.read(|view| read(view, &paging))?))
}

pub(super) fn log(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let record = call.query("record").map(RecordRef::parse).transpose()?;
    page(call, |view, paging| view.log(record.as_ref(), paging))
}

fn run_id(call: &ApiRequest, view: &mut Txn<'_>) -> Result<i64, Refusal> {
    let missing = || {
        Refusal::new(
            Code::NotFound,
            format!("there is no run {}", quote(call.segment("run"))),
            "a run's id is a number",
        )
    };
    let id = call.segment("run").parse().ok().filter(|id| *id > 0).ok_or_else(missing)?;
    if let Some(source) = call.source()
        && view.run_source(id)? != *source
    {
        let hint = "a source reads its own runs; the others take the role viewer or above";
        return Err(Refusal::new(Code::Forbidden, format!("run {id} is not {source}'s"), hint));
    }
    Ok(id)
}

pub(super) fn run(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    call.read(|view| run_id(call, view).and_then(|id| Ok(ApiResponse::ok(&view.run(id)?))))
}

pub(super) fn rejected_rows(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    page(call, |view, paging| run_id(call, view).and_then(|id| view.rejected_rows(id, paging)))
}

pub(super) fn run_rows(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    page(call, |view, paging| run_id(call, view).and_then(|id| view.run_rows(id, paging)))
}

pub(super) fn changes(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let mut paging = call.paging()?;
    let is_stream = call.header(ACCEPT).is_some_and(|accept| accept.to_ascii_lowercase().contains(EVENT_STREAM));
    // A browser reconnects to the address that it began with, and says in this header how far it got.
    if let Some(last) = call.header("last-event-id").filter(|last| is_stream && !last.is_empty()) {
        paging.after = Some(last.to_owned());
    }
    let after = paging.after_number()?;
    call.read(|view| {
        if !is_stream {
            return Ok(ApiResponse::ok(&view.changes(&paging)?));
        }
        Ok(ApiResponse::Stream {
            competition: call.competition().to_owned(),
            after,
            token: call.token()?.map(str::to_owned),
        })
    })
}
