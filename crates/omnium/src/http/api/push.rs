//! `POST /imports`. A small push from a token that has been seen before goes straight to the writer, which checks that
//! the token and the settings still hold. Anything else is admitted afresh, and gets a thread.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::body::{Body, HttpBody};
use axum::http::header::CONTENT_TYPE;
use omnium_connect::import::Payload;
use omnium_core::base::digest::Digest;
use omnium_core::base::text::shorten;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::Sender;
use omnium_core::settings::Format;
use omnium_engine::access::Bearer;
use omnium_engine::imports::{ImportOutcome, MAX_PUSH_BYTES, Run};
use omnium_engine::{CompetitionVersion, lock};

use super::access;
use super::request::ApiRequest;
use super::response::ApiResponse;
use crate::blocking::blocking;
use crate::http::body;
use crate::intake::Intake;

const MAX_NAME_CHARS: usize = 255;
const MAX_TOKENS: usize = 10_000;

/// By the hash of a source's token: whose it is, and the head from before it was looked up.
#[derive(Default)]
pub(super) struct TokenCache(Mutex<HashMap<Digest, Arc<(CompetitionVersion, Bearer)>>>);

fn token_key(request: &ApiRequest) -> Option<Digest> {
    Some(Digest::of_bytes(request.token().ok()??.as_bytes()))
}

fn format(request: &ApiRequest) -> Result<Option<Format>, Refusal> {
    let content_type = request.header(CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
    if content_type.starts_with("multipart/") {
        let hint = "send the file itself, as curl --data-binary @FILE does";
        return Err(Refusal::new(Code::Unreadable, "the body is a form", hint));
    }
    Ok([Format::Json, Format::Csv].into_iter().find(|format| content_type.contains(format.name())))
}

fn intake<'a>(request: &'a ApiRequest, name: &'a str) -> Result<Intake<'a>, Refusal> {
    let Sender::Source(source) = request.sender()? else { return Err(access::no_token()) };
    let engine = &request.app.engine;
    let competition = request.competition();
    let input = request.query("input");
    Ok(Intake { engine, competition, source: source.as_str(), input, name, asked: None, sending: request.sending()? })
}

fn name(request: &ApiRequest) -> String {
    shorten(request.query("name").unwrap_or_default(), MAX_NAME_CHARS)
}

/// `None` if nothing has been done. It refuses nothing on the strength of what it remembers.
async fn quickly(request: &mut ApiRequest) -> Option<Result<ApiResponse, Refusal>> {
    let known = lock(&request.app.pushers.0).get(&token_key(request)?).cloned()?;
    let (head, bearer) = &*known;
    request.bearer = Some(bearer.clone());
    access::permit(request, || Ok(false)).ok()?;
    format(request).ok().filter(|format| *format != Some(Format::Csv))?;
    let name = name(request);
    let intake = intake(request, &name).ok()?;
    let run = request
        .app
        .engine
        .imports()
        .push(head, intake.origin_under(&head.settings).ok()?, &request.body, intake.sending)
        .await?;
    Some(run.map(|run| ApiResponse::ok(&run)))
}

/// Gives the most that the input may send.
fn admit(request: ApiRequest) -> Result<(usize, ApiRequest), Refusal> {
    let head = request.app.engine.head(request.competition());
    let request = access::authorize(request)?;
    let head = head?;
    let input =
        head.settings.source(intake(&request, "")?.source).and_then(|source| source.input(request.query("input")));
    let limit = input?.limits.bytes;
    if let Some((key, bearer)) =
        token_key(&request).zip(request.bearer.clone()).filter(|(_, bearer)| bearer.expires.is_none())
    {
        let mut known = lock(&request.app.pushers.0);
        if known.len() >= MAX_TOKENS {
            known.clear();
        }
        known.insert(key, Arc::new((head, bearer)));
    }
    Ok((limit, request))
}

pub(super) fn import(request: &ApiRequest) -> Result<Run, Refusal> {
    match intake(request, &name(request))?
        .take(&[Payload { bytes: &request.body, format: format(request)? }], |_, _| {})?
    {
        ImportOutcome::Run(run) => Ok(run),
        ImportOutcome::Failed(run, refusal) => Err(refusal.with("run", run.id)),
    }
}

pub(super) async fn handle(mut request: ApiRequest, body: Body) -> Result<ApiResponse, Refusal> {
    if body.size_hint().upper().is_some_and(|bytes| bytes <= MAX_PUSH_BYTES as u64) {
        request.body = body::read(body, MAX_PUSH_BYTES).await?;
        return match quickly(&mut request).await {
            Some(answer) => answer,
            None => blocking(move || Ok(ApiResponse::ok(&import(&admit(request)?.1)?))).await,
        };
    }
    let (limit, mut request) = match blocking(move || admit(request)).await {
        Ok(admitted) => admitted,
        Err(refusal) => return Err(body::discard(body, refusal).await),
    };
    request.body = body::read(body, limit).await?;
    blocking(move || Ok(ApiResponse::ok(&import(&request)?))).await
}
