//! The route by which a scraper rings a doorbell. A ring only brings a pull forward: its body is never taken for rows.

use omnium_connect::net::signature::Key;
use omnium_connect::pull::doorbell::Ring;
use omnium_core::model::refusal::{Code, Refusal};

use super::request::ApiRequest;
use super::response::ApiResponse;

/// The refusal for any ring without a good signature. It is always the same, so that it does not tell which
/// competitions and sources exist.
fn unsigned() -> Refusal {
    Refusal::new(
        Code::Unauthenticated,
        "this is not signed with the secret of a doorbell at this address",
        "send webhook-id, webhook-timestamp and webhook-signature as Standard Webhooks says",
    )
}

pub(super) fn ring(request: &ApiRequest) -> Result<ApiResponse, Refusal> {
    let engine = &request.app.engine;
    let settings = engine
        .settings(request.competition())
        .map_err(|refusal| if refusal.code == Code::NotFound { unsigned() } else { refusal })?;
    let source = request.path_param("source");
    let name = request.query("input").map_or(source.to_owned(), |input| format!("{source}/{input}"));
    let doorbell = settings.pulled(&name).ok().and_then(|pulled| pulled.pull.doorbell.as_ref()).ok_or_else(unsigned)?;
    let key = Key::for_doorbell(doorbell).map_err(|error| {
        tracing::warn!(
            competition = settings.code,
            input = name,
            "its doorbell cannot be answered: {}; {}",
            error.cause,
            error.hint
        );
        unsigned()
    })?;
    let header = |name| request.header(name).unwrap_or_default();
    let ring = Ring {
        id: header("webhook-id"),
        timestamp: header("webhook-timestamp"),
        signatures: header("webhook-signature"),
        body: &request.body,
    };
    if !key.has_signed(&ring) {
        return Err(unsigned());
    }
    if !ring.is_fresh(engine.now()) {
        let cause = "webhook-timestamp is more than 5 minutes from now";
        return Err(Refusal::new(
            Code::Unauthenticated,
            cause,
            "send the time in seconds, and check the sender's clock",
        ));
    }
    engine.imports().ring(request.competition(), &name, ring.page(doorbell))?;
    Ok(ApiResponse::NoContent)
}
