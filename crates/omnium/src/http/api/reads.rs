//! The routes that read.

use axum::http::header::ACCEPT;
use axum::response::{IntoResponse, Redirect};
use omnium_core::base::text::quote;
use omnium_core::model::id::{Id, Kind, RecordRef};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::query::filter::{Filter, FilterName};
use omnium_engine::{Page, Paging, ReadTxn};
use serde::Serialize;
use serde_json::{Value, json};

use super::request::ApiRequest;
use super::response::ApiResponse;
use super::stream::EVENT_STREAM;

pub(super) fn index(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    if request.header(ACCEPT).is_some_and(|accept| accept.starts_with("text/html")) {
        return Ok(ApiResponse::Whole(Redirect::to("/console").into_response()));
    }
    let links = json!({"competitions": "/v1/competitions", "openapi": "/openapi.json", "health": "/healthz", "console": "/console"});
    Ok(ApiResponse::ok(&json!({"name": "omnium", "version": env!("CARGO_PKG_VERSION"), "links": links})))
}

fn summary(txn: &ReadTxn<'_>) -> Value {
    let settings = txn.settings();
    json!({"code": settings.code, "name": settings.name, "timezone": settings.timezone.iana_name(), "public": settings.public, "seq": txn.seq()})
}

/// Those that the caller may read.
pub(super) fn competitions(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let (paging, mut items) = (request.paging()?, Vec::new());
    for code in request.app.engine.competitions()?.into_iter().filter(|code| paging.is_past(code)) {
        let summary = request.app.engine.read(&code, |txn| Ok(summary(txn)))?;
        let may_read = if request.bearer.is_some() { request.may_see(&code) } else { summary["public"] == true };

        items.extend(may_read.then_some(summary));
    }
    Ok(ApiResponse::ok(&paging.page(items, |item| item["code"].as_str().unwrap_or_default().to_owned())))
}

pub(super) fn competition(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    request.read(|txn| Ok(ApiResponse::ok(&summary(txn))))
}

pub(super) fn settings(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    request.read(|txn| Ok(ApiResponse::ok(&txn.settings().saved.document)))
}

fn named_record(request: &ApiRequest, kind: Kind) -> Result<RecordRef, Refusal> {
    Id::parse(request.segment("id"))
        .map(|id| RecordRef::new(kind, id))
        .map_err(|fault| Refusal::of(Code::NotFound, fault))
}

pub(super) fn records(request: &ApiRequest, kind: Kind) -> Result<ApiResponse, Refusal> {
    let mut filter = Filter::default();
    for (name, text) in FilterName::ALL.iter().filter_map(|name| Some((*name, request.query(name.name())?))) {
        filter.add(kind, name, text)?;
    }
    page(request, |txn, paging| Ok(txn.list(kind, &filter, request.at(txn)?, paging)?))
}

pub(super) fn record(request: &ApiRequest, kind: Kind) -> Result<ApiResponse, Refusal> {
    request.read(|txn| Ok(ApiResponse::ok(&txn.record(&named_record(request, kind)?, request.at(txn)?)?)))
}

pub(super) fn why(request: &ApiRequest, kind: Kind) -> Result<ApiResponse, Refusal> {
    request.read(|txn| Ok(ApiResponse::ok(&txn.why(&named_record(request, kind)?, request.at(txn)?)?)))
}

pub(super) fn page<T: Serialize>(
    request: &ApiRequest,
    read: impl FnOnce(&mut ReadTxn<'_>, &Paging) -> Result<Page<T>, Refusal>,
) -> Result<ApiResponse, Refusal> {
    let paging = request.paging()?;
    Ok(ApiResponse::ok(&request.read(|txn| read(txn, &paging))?))
}

pub(super) fn log(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let record = request.query("record").map(RecordRef::parse).transpose()?;
    page(request, |txn, paging| txn.log(record.as_ref(), paging))
}

fn run_id(request: &ApiRequest, txn: &mut ReadTxn<'_>) -> Result<i64, Refusal> {
    let missing = || {
        Refusal::new(
            Code::NotFound,
            format!("there is no run {}", quote(request.segment("run"))),
            "a run's id is a number",
        )
    };
    let id = request.segment("run").parse().ok().filter(|id| *id > 0).ok_or_else(missing)?;
    if let Some(source) = request.source()
        && txn.run_source(id)? != *source
    {
        let hint = "a source reads its own runs; the others take the role viewer or above";
        return Err(Refusal::new(Code::Forbidden, format!("run {id} is not {source}'s"), hint));
    }
    Ok(id)
}

pub(super) fn run(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    request.read(|txn| run_id(request, txn).and_then(|id| Ok(ApiResponse::ok(&txn.run(id)?))))
}

pub(super) fn rejected_rows(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    page(request, |txn, paging| run_id(request, txn).and_then(|id| txn.rejected_rows(id, paging)))
}

pub(super) fn run_rows(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    page(request, |txn, paging| run_id(request, txn).and_then(|id| txn.run_rows(id, paging)))
}

pub(super) fn changes(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let mut paging = request.paging()?;
    let is_stream = request.header(ACCEPT).is_some_and(|accept| accept.to_ascii_lowercase().contains(EVENT_STREAM));
    // A browser reconnects to the address that it began with, and says in this header how far it got.
    if let Some(last) = request.header("last-event-id").filter(|last| is_stream && !last.is_empty()) {
        paging.after = Some(last.to_owned());
    }
    let after = paging.after_number()?;
    request.read(|txn| {
        if !is_stream {
            return Ok(ApiResponse::ok(&txn.changes(&paging)?));
        }
        Ok(ApiResponse::Stream {
            competition: request.competition().to_owned(),
            after,
            token: request.token()?.map(str::to_owned),
        })
    })
}
