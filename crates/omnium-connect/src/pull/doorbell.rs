//! Checks a scraper's rings, which are signed as Standard Webhooks says, and makes the calls that ask the scraper to
//! ring and to stop.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::InputError;
use omnium_core::settings::{Doorbell, Register, RequestTemplate};
use serde_json::Value;

use super::fill::Filler;
use super::{Failure, json, with_timeout};
use crate::net::secret::Secrets;
use crate::net::signature::Key;

/// How far a ring's timestamp may be from this host's time.
const MAX_CLOCK_SKEW_SECONDS: u64 = 5 * 60;
const CALL_TIMEOUT: SignedDuration = SignedDuration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1024 * 1024;
const MAX_ID_BYTES: usize = 1_000;

/// One ring of a doorbell: the request's three `webhook-` headers, and its body.
pub struct Ring<'a> {
    pub id: &'a str,
    pub timestamp: &'a str,
    pub signatures: &'a str,
    pub body: &'a [u8],
}

impl Key {
    /// Reads the key with which a doorbell's rings are signed.
    pub fn for_doorbell(doorbell: &Doorbell) -> Result<Self, InputError> {
        Self::read(&doorbell.secret)
    }

    pub fn has_signed(&self, ring: &Ring<'_>) -> bool {
        !ring.id.is_empty() && self.verifies(ring.id, ring.timestamp, ring.body, ring.signatures)
    }
}

impl Ring<'_> {
    /// Whether the ring's timestamp is close enough to `now`. An older ring could be a replay.
    pub fn is_fresh(&self, now: Timestamp) -> bool {
        self.timestamp.parse::<i64>().is_ok_and(|seconds| seconds.abs_diff(now.as_second()) <= MAX_CLOCK_SKEW_SECONDS)
    }

    /// Gives the label of the page that the ring names, if it names one.
    pub fn page(&self, doorbell: &Doorbell) -> Option<String> {
        json::text(json::at(self.body, doorbell.page_at.as_deref()?).ok()??)
    }
}

/// Makes one call to the scraper, and gives the answer's body with the secrets that the call used. A body that is too
/// large is given as empty.
async fn send(
    call: &RequestTemplate,
    values: &BTreeMap<String, String>,
    now: Timestamp,
) -> Result<(Vec<u8>, Secrets), Failure> {
    let mut filler = Filler::new(values);
    let request = filler.request(call)?;
    let sent = with_timeout(CALL_TIMEOUT, "check the scraper", request.send(MAX_ANSWER_BYTES, now)).await;
    let response = sent.map_err(|failure| failure.masked(&filler.secrets))?;
    Ok((response.map(|response| response.bytes).unwrap_or_default(), filler.secrets))
}

/// Asks the scraper to ring. Gives the registration's id, which is empty if the removal needs none. The inner error is
/// for a registration that was made and has no id, which must not be made over and over.
pub async fn register(register: &Register, now: Timestamp) -> Result<Result<String, InputError>, Failure> {
    let (answer, secrets) = send(&register.request, &BTreeMap::new(), now).await?;
    let Some(at) = &register.id_at else { return Ok(Ok(String::new())) };
    let id = json::at(&answer, at).ok().flatten().and_then(json::text);
    Ok(id.filter(|id| id.len() <= MAX_ID_BYTES && secrets.mask(id) == *id).ok_or_else(|| {
        let cause = format!("the answer has no id at {at}, so omnium cannot remove this registration");
        InputError::new(cause, "remove it by hand, and set register.id_at")
    }))
}

/// Asks the scraper to stop ringing. A registration that is gone already counts as removed.
pub async fn remove(removal: &Value, id: &str, now: Timestamp) -> Result<(), Failure> {
    let call = Register::removal_request(removal).map_err(InputError::from)?;
    match send(&call, &BTreeMap::from([("id".to_owned(), id.to_owned())]), now).await {
        Err(failure) if !matches!(failure.status, Some(404 | 410)) => Err(failure),
        _ => Ok(()),
    }
}
