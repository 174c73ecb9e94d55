//! Takes a plain request for a feed file straight to its handler. Most requests are those, and the router would add a
//! good part to what answering one costs.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::Router;
use axum::extract::Request;
use axum::http::Method;
use axum::response::Response;
use axum::routing::future::RouteFuture;
use futures_util::future::{BoxFuture, Either};
use tower_service::Service;

use super::request::ApiRequest;
use super::routes::{Handler, Route};
use super::{App, feeds, respond, routes};

#[derive(Clone)]
pub struct FeedFastPath {
    app: Arc<App>,
    router: Router,
    route: Option<&'static Route>,
}

impl FeedFastPath {
    pub(super) fn new(app: Arc<App>, router: Router) -> Self {
        let route = routes::ALL.iter().find(|route| app.exposure.has_api && matches!(route.handler, Handler::FeedFile));
        // Without this, the router makes a route's service anew for each request.
        Self { app, router: router.with_state(()), route }
    }
}

/// What the router would find in the path. One with escapes is left to it.
fn segments(request: &Request) -> Option<Vec<(String, String)>> {
    let path = request.uri().path();
    let (code, rest) = path.strip_prefix("/v1/competitions/")?.split_once('/')?;
    let file = rest.strip_prefix("feeds/")?;
    let is_plain = request.method() == Method::GET && !code.is_empty() && !file.is_empty() && !path.contains('%');
    is_plain.then(|| vec![("code".to_owned(), code.to_owned()), ("file".to_owned(), file.to_owned())])
}

impl Service<Request> for FeedFastPath {
    type Response = Response;
    type Error = Infallible;
    type Future = Either<BoxFuture<'static, Result<Response, Infallible>>, RouteFuture<Infallible>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Service::<Request>::poll_ready(&mut self.router, context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let Some((route, path)) = self.route.zip(segments(&request)) else {
            return Either::Right(self.router.call(request));
        };
        let (app, call) = (self.app.clone(), ApiRequest::new(self.app.clone(), route, path, request.into_parts().0));
        Either::Left(Box::pin(async move { Ok(respond(app, feeds::file(call).await)) }))
    }
}
