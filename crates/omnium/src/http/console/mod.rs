//! The pages: the console, the scorer app and the public results. A form posts to its own page, which is drawn again
//! with the outcome, so that nothing typed is lost.

mod assets;
mod chrome;
mod components;
mod context;
mod fields;
mod form_command;
mod guard;
mod live;
mod pages;
mod request;
mod routes;
mod search_index;

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_engine::Engine;
use tokio::sync::{Semaphore, watch};

use self::context::PageContext;
use self::fields::Posted;
use self::request::{FormAttempt, FormOutcome, PageRequest};
use self::routes::{Route, Show};
use super::peer::Proxies;
use super::state::ServerState;
use super::ticker::Tickers;
use super::{body, problem};
use crate::blocking::blocking;

pub struct Console {
    pub engine: Arc<Engine>,
    pub tickers: Arc<Tickers>,
    pub sign_ins: Arc<Semaphore>,
    /// Whether only this machine can reach the server.
    pub is_on_loopback: bool,
    pub proxies: Proxies,
    pub stopping: watch::Receiver<()>,
    pub kept: ConsoleCache,
}

/// What would take too long to work out for each page.
#[derive(Default)]
pub struct ConsoleCache {
    search_indexes: search_index::SearchIndexes,
    cards: pages::sources::Cards,
}

pub(super) fn router(server: ServerState, is_on_loopback: bool) -> Router {
    let ServerState { engine, sign_ins, tickers, exposure, stopping, .. } = server;
    let console = Arc::new(Console {
        engine,
        tickers,
        sign_ins,
        is_on_loopback,
        proxies: exposure.proxies,
        stopping,
        kept: ConsoleCache::default(),
    });
    let mut router = Router::new().route("/assets/{name}", get(assets::serve));

    for route in routes::ALL {
        let console = console.clone();
        let handler = move |path: Result<RawPathParams, RawPathParamsRejection>, request: Request| async move {
            let path = path.iter().flatten().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            guard::protect(
                handle(console, route, path, request).await.unwrap_or_else(|refusal| chrome::error(&refusal)),
            )
        };
        router = router.route(route.path, get(handler.clone()).post(handler));
    }
    router
}

/// The visitor is checked before the body is read, so that a stranger cannot make the server hold one.
async fn handle(
    console: Arc<Console>,
    route: &'static Route,
    path: fields::Fields,
    request: Request,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let request = PageRequest::new(console.clone(), route, path, head.clone());
    let is_post = head.method == Method::POST;
    if !is_post {
        let back = format!("/sign-in?{}", fields::query(&[("next", &head.uri.to_string())]));
        return match blocking(move || draw(&guard::authorize(request)?)).await {
            Err(refusal) if refusal.code == Code::Unauthenticated => Ok(Redirect::to(&back).into_response()),
            drawn => drawn,
        };
    }
    let request = match blocking(move || guard::check_origin(&request).and_then(|()| guard::authorize(request))).await {
        Ok(request) => request,
        Err(refusal) => return Err(body::discard(body, refusal).await),
    };
    let reading = Posted::read(&request, body);
    let posted = reading.await?;
    let _turn =
        if matches!(route.show, Show::Door(_) | Show::Site(_)) { console.sign_ins.acquire().await.ok() } else { None };
    blocking(move || take(request, posted)).await
}

fn take(mut request: PageRequest, posted: Posted) -> Result<Response, Refusal> {
    match (request.route.take)(&request, &posted) {
        Ok(FormOutcome::Whole(response)) => return Ok(response),
        Ok(FormOutcome::Notice(notice)) => request.notice = Some(notice),
        Ok(FormOutcome::Preview(preview)) => request.attempt = Some(FormAttempt::new(posted.fields, Ok(preview))),
        Err(refusal) => request.attempt = Some(FormAttempt::new(posted.fields, Err(refusal))),
    }
    let mut response = draw(&request)?;
    if let Some(refusal) = request.refusal().filter(|_| response.status() == StatusCode::OK) {
        *response.status_mut() = problem::status(refusal.code);
    }
    Ok(response)
}

fn draw(request: &PageRequest) -> Result<Response, Refusal> {
    match request.route.show {
        Show::Door(draw) | Show::Whole(draw) => draw(request),
        Show::Site(draw) => Ok(chrome::site(request, &draw(request)?)),
        Show::Desk(draw) | Show::Public(draw) => request.engine().read(request.competition(), |txn| {
            if request.person.is_none() {
                txn.conceal_hidden();
            }
            let search_index = request.console.kept.search_indexes.of(txn)?;
            let search_index = search_index::reading(&search_index);
            let context = PageContext::new(request, txn, &search_index)?;
            match draw(&context, txn) {
                Ok(page) => Ok(chrome::competition(&context, &page).into_response()),
                Err(refusal) => {
                    let page = chrome::competition(&context, &chrome::Page::of_error(&refusal));
                    Ok((problem::status(refusal.code), page).into_response())
                }
            }
        }),
    }
}
