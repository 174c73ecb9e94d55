//! `POST /imports`. A small push from a token that has been seen before goes straight to the writer, which checks that
//! the token and the settings still hold. Anything else is admitted afresh, and gets a thread.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::body::{Body, HttpBody};
use axum::http::header::CONTENT_TYPE;
use omnium_connect::import::Payload;
use omnium_core::digest::Digest;
use omnium_core::refusal::{Code, Refusal};
use omnium_core::sender::Sender;
use omnium_core::settings::Format;
use omnium_core::text::shorten;
use omnium_engine::{Bearer, CompetitionVersion, MOST_PUSH_BYTES};

use super::access;
use super::answer::ApiResponse;
use super::call::ApiRequest;
use crate::body;
use crate::intake::{ImportOutcome, Intake};
use crate::threads::{blocking, lock};

const MOST_NAME_CHARS: usize = 255;
const MOST_TOKENS: usize = 10_000;

/// By the hash of a source's token: whose it is, and the head from before it was looked up.
#[derive(Default)]
pub(super) struct TokenCache(Mutex<HashMap<Digest, Arc<(CompetitionVersion, Bearer)>>>);

fn token_key(call: &ApiRequest) -> Option<Digest> {
    Some(Digest::of_bytes(call.token().ok()??.as_bytes()))
}

fn format(call: &ApiRequest) -> Result<Option<Format>, Refusal> {
    let content_type = call.header(CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
    if content_type.starts_with("multipart/") {
        let hint = "send the file itself, as curl --data-binary @FILE does";
        return Err(Refusal::new(Code::Unreadable, "the body is a form", hint));
    }
    Ok([Format::Json, Format::Csv].into_iter().find(|format| content_type.contains(format.name())))
}

fn intake<'a>(call: &'a ApiRequest, name: &'a str) -> Result<Intake<'a>, Refusal> {
    let Sender::Source(source) = call.sender()? else { return Err(access::no_token()) };
    let (engine, competition, input) = (&call.app.engine, call.competition(), call.query("input"));
    Ok(Intake { engine, competition, source: source.as_str(), input, name, asked: None, sending: call.sending()? })
}

fn name(call: &ApiRequest) -> String {
    shorten(call.query("name").unwrap_or_default(), MOST_NAME_CHARS)
}

/// `None` if nothing has been done. It refuses nothing on the strength of what it remembers.
async fn quickly(call: &mut ApiRequest) -> Option<Result<ApiResponse, Refusal>> {
    let known = lock(&call.app.pushers.0).get(&token_key(call)?).cloned()?;
    let (head, bearer) = &*known;
    call.bearer = Some(bearer.clone());
    access::permit(call, || Ok(false)).ok()?;
    format(call).ok().filter(|format| *format != Some(Format::Csv))?;
    let name = name(call);
    let intake = intake(call, &name).ok()?;
    let run = call.app.engine.push(head, intake.origin_under(&head.settings).ok()?, &call.body, intake.sending).await?;
    Some(run.map(|run| ApiResponse::ok(&run)))
}

/// Gives the most that the input may send.
fn admit(call: ApiRequest) -> Result<(usize, ApiRequest), Refusal> {
    let head = call.app.engine.head(call.competition());
    let call = access::authorize(call)?;
    let head = head?;
    let input = head.settings.source(intake(&call, "")?.source).and_then(|source| source.input(call.query("input")));
    let limit = input?.limits.bytes;
    if let Some((key, bearer)) =
        token_key(&call).zip(call.bearer.clone()).filter(|(_, bearer)| bearer.expires.is_none())
    {
        let mut known = lock(&call.app.pushers.0);
        if known.len() >= MOST_TOKENS {
            known.clear();
        }
        known.insert(key, Arc::new((head, bearer)));
    }
    Ok((limit, call))
}

pub(super) fn import(call: &ApiRequest) -> Result<ApiResponse, Refusal> {
    match intake(call, &name(call))?.take(&[Payload { bytes: &call.body, format: format(call)? }], |_, _| {})? {
        ImportOutcome::Run(run) => Ok(ApiResponse::ok(&run)),
        ImportOutcome::Failed(run, refusal) => Err(refusal.with("run", run.id)),
    }
}

pub(super) async fn handle(mut call: ApiRequest, body: Body) -> Result<ApiResponse, Refusal> {
    if body.size_hint().upper().is_some_and(|bytes| bytes <= MOST_PUSH_BYTES as u64) {
        call.body = body::read(body, MOST_PUSH_BYTES).await?;
        return match quickly(&mut call).await {
            Some(answer) => answer,
            None => blocking(move || import(&admit(call)?.1)).await,
        };
    }
    let (limit, mut call) = match blocking(move || admit(call)).await {
        Ok(admitted) => admitted,
        Err(refusal) => return Err(body::discard(body, refusal).await),
    };
    call.body = body::read(body, limit).await?;
    blocking(move || import(&call)).await
}
