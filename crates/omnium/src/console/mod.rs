//! The pages: the console, the scorer app and the public results. A form posts to its own page, which is drawn again
//! with the outcome, so that nothing typed is lost.

mod assets;
mod cx;
mod directory;
mod fields;
mod frame;
mod guard;
mod live;
mod order;
mod pages;
mod routes;
mod show;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use omnium_core::refusal::{Code, Refusal};
use omnium_engine::Engine;
use tokio::sync::{Semaphore, watch};

use self::cx::PageContext;
use self::fields::Posted;
use self::routes::{Route, Show};
use self::visit::{FormAttempt, FormOutcome, PageRequest};
use crate::threads::blocking;
use crate::ticker::Tickers;

pub struct Console {
    pub engine: Arc<Engine>,
    pub tickers: Arc<Tickers>,
    pub sign_ins: Arc<Semaphore>,
    /// Whether only this machine can reach the server.
    pub is_on_loopback: bool,
    pub proxies: crate::peer::Proxies,
    pub stopping: watch::Receiver<()>,
    pub kept: ConsoleCache,
}

/// What would take too long to work out for each page.
#[derive(Default)]
pub struct ConsoleCache {
    directories: directory::SearchIndexes,
    cards: pages::sources::Cards,
}

pub fn router(console: Console) -> Router {
    let (console, mut router) = (Arc::new(console), Router::new().route("/assets/{name}", get(assets::serve)));
    for route in routes::ALL {
        let console = console.clone();
        let handler = move |path: Result<RawPathParams, RawPathParamsRejection>, request: Request| async move {
            let path = path.iter().flatten().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            guard::protect(handle(console, route, path, request).await.unwrap_or_else(|refusal| frame::error(&refusal)))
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
    let (visit, is_post) = (PageRequest::new(console.clone(), route, path, head.clone()), head.method == Method::POST);
    if !is_post {
        let back = format!("/sign-in?{}", fields::query(&[("next", &head.uri.to_string())]));
        return match blocking(move || draw(&guard::authorize(visit)?)).await {
            Err(refusal) if refusal.code == Code::Unauthenticated => Ok(Redirect::to(&back).into_response()),
            drawn => drawn,
        };
    }
    let visit = match blocking(move || guard::check_origin(&visit).and_then(|()| guard::authorize(visit))).await {
        Ok(visit) => visit,
        Err(refusal) => return Err(crate::body::discard(body, refusal).await),
    };
    let reading = Posted::read(&visit, body);
    let posted = reading.await?;
    let _turn =
        if matches!(route.show, Show::Door(_) | Show::Site(_)) { console.sign_ins.acquire().await.ok() } else { None };
    blocking(move || take(visit, posted)).await
}

fn take(mut visit: PageRequest, posted: Posted) -> Result<Response, Refusal> {
    match (visit.route.take)(&visit, &posted) {
        Ok(FormOutcome::Whole(response)) => return Ok(response),
        Ok(FormOutcome::Notice(notice)) => visit.notice = Some(notice),
        Ok(FormOutcome::Preview(preview)) => visit.attempt = Some(FormAttempt::new(posted.fields, Ok(preview))),
        Err(refusal) => visit.attempt = Some(FormAttempt::new(posted.fields, Err(refusal))),
    }
    let mut response = draw(&visit)?;
    if let Some(refusal) = visit.refusal().filter(|_| response.status() == StatusCode::OK) {
        *response.status_mut() = crate::problem::status(refusal.code);
    }
    Ok(response)
}

fn draw(visit: &PageRequest) -> Result<Response, Refusal> {
    match visit.route.show {
        Show::Door(draw) | Show::Whole(draw) => draw(visit),
        Show::Site(draw) => Ok(frame::site(visit, &draw(visit)?)),
        Show::Desk(draw) | Show::Public(draw) => visit.engine().read(visit.competition(), |view| {
            if visit.person.is_none() {
                view.conceal_hidden();
            }
            let directory = visit.console.kept.directories.of(view)?;
            let directory = directory::reading(&directory);
            let cx = PageContext::new(visit, view, &directory)?;
            match draw(&cx, view) {
                Ok(page) => Ok(frame::competition(&cx, &page).into_response()),
                Err(refusal) => {
                    let page = frame::competition(&cx, &frame::Page::of_error(&refusal));
                    Ok((crate::problem::status(refusal.code), page).into_response())
                }
            }
        }),
    }
}
