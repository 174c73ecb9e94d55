//! The HTTP API. One table of routes makes both the router and the OpenAPI document.

mod access;
mod destinations;
mod doorbell;
mod feed_fast_path;
mod feeds;
mod metrics;
mod openapi;
mod push;
mod reads;
mod request;
mod response;
mod routes;
mod sessions;
mod status;
mod stream;
mod writes;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::connect_info::IntoMakeServiceWithConnectInfo;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request};
use axum::http::Method;
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use axum::{Router, ServiceExt};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_engine::Engine;
use tokio::sync::{Semaphore, watch};

use self::feed_fast_path::FeedFastPath;
use self::request::ApiRequest;
use self::response::ApiResponse;
use self::routes::{Handler, Route};
pub use self::stream::event_stream;
use super::peer::Proxies;
use super::ticker::Tickers;
use super::{body, console};
use crate::blocking::blocking;

/// Each check of a password takes 19 MiB and a core.
const MAX_SIGN_INS_AT_ONCE: usize = 2;

struct App {
    engine: Arc<Engine>,
    feeds: feeds::FeedCaches,
    pushers: push::TokenCache,
    metrics: metrics::MetricsCache,
    sign_ins: Arc<Semaphore>,
    tickers: Arc<Tickers>,
    address: Arc<str>,
    exposure: Exposure,
    stopping: watch::Receiver<()>,
}

/// What a server offers, and to whom.
#[derive(Clone)]
pub struct Exposure {
    /// Whether it serves more than its health and metrics.
    pub has_api: bool,
    /// Whether `/metrics` needs no token.
    pub has_public_metrics: bool,
    pub proxies: Proxies,
}

pub fn service(
    engine: Arc<Engine>,
    address: Arc<str>,
    exposure: Exposure,
    is_on_loopback: bool,
    stopping: watch::Receiver<()>,
) -> IntoMakeServiceWithConnectInfo<FeedFastPath, SocketAddr> {
    let has_api = exposure.has_api;
    let app = Arc::new(App {
        tickers: Tickers::new(engine.clone()),
        engine,
        feeds: feeds::FeedCaches::default(),
        sign_ins: Arc::new(Semaphore::new(MAX_SIGN_INS_AT_ONCE)),
        pushers: push::TokenCache::default(),
        metrics: metrics::MetricsCache::default(),
        address,
        exposure,
        stopping,
    });
    let pages = console::Console {
        engine: app.engine.clone(),
        tickers: app.tickers.clone(),
        sign_ins: app.sign_ins.clone(),
        is_on_loopback,
        proxies: app.exposure.proxies.clone(),
        stopping: app.stopping.clone(),
        kept: Default::default(),
    };
    let mut router = if has_api { console::router(pages) } else { Router::new() };
    for route in routes::ALL.iter().filter(|route| has_api || ["health", "metrics"].contains(&route.id.as_str())) {
        let (app, method) = (app.clone(), MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET));
        let handler = move |path: Result<RawPathParams, RawPathParamsRejection>, request: Request| async move {
            let path = path.iter().flatten().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            respond(app.clone(), handle(app, route, path, request).await)
        };
        router = router.route(&route.path, on(method, handler));
    }
    FeedFastPath::new(app, router.method_not_allowed_fallback(wrong_method).fallback(no_route))
        .into_make_service_with_connect_info()
}

fn respond(app: Arc<App>, outcome: Result<ApiResponse, Refusal>) -> Response {
    match outcome {
        Ok(answer) => answer.into_response(app),
        Err(refusal) => response::problem(&refusal),
    }
}

/// The sender is checked before the body is read, so that a stranger cannot make the server hold one.
async fn handle(
    app: Arc<App>,
    route: &'static Route,
    path: Vec<(String, String)>,
    request: Request,
) -> Result<ApiResponse, Refusal> {
    let (head, body) = request.into_parts();
    let request = ApiRequest::new(app.clone(), route, path, head);
    let handler = match &route.handler {
        Handler::Blocking(handler) => handler,
        Handler::FeedFile => return feeds::file(request).await,
        Handler::Import => return push::handle(request, body).await,
    };
    let Some(limit) = route.body.as_ref().map(|body| body.most_bytes) else {
        return blocking(move || handler(&access::authorize(request)?)).await;
    };
    let mut request = match blocking(move || access::authorize(request)).await {
        Ok(admitted) => admitted,
        Err(refusal) => return Err(body::discard(body, refusal).await),
    };
    request.body = body::read(body, limit).await?;
    let _turn = if route.checks_password { app.sign_ins.acquire().await.ok() } else { None };
    blocking(move || handler(&request)).await
}

async fn no_route() -> Response {
    response::problem(&Refusal::new(Code::NotFound, "there is no such route", "/openapi.json lists them"))
}

async fn wrong_method(method: Method) -> Response {
    response::problem(&Refusal::new(
        Code::MethodNotAllowed,
        format!("this route does not take {method}"),
        "the Allow header says what it takes",
    ))
}
