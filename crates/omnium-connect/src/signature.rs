//! Standard Webhooks signatures, for the rings that come in and the files that go out.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use omnium_core::fault::Fault;
use sha2::Sha256;

use crate::secret;

const LEAST_KEY_BYTES: usize = 16;

pub struct Key(Hmac<Sha256>);

impl Key {
    pub(crate) fn read(place: &str) -> Result<Self, Fault> {
        let secret = secret::read(place)?;
        let key = STANDARD_NO_PAD.decode(secret.trim_start_matches("whsec_").trim_end_matches('=')).ok();
        let key = key.filter(|key| key.len() >= LEAST_KEY_BYTES).and_then(|key| Hmac::new_from_slice(&key).ok());
        key.map(Self).ok_or_else(|| {
            let cause = format!("the secret {place} is not the base64 of 16 bytes or more");
            Fault::new(cause, "make one with: echo whsec_$(openssl rand -base64 32)")
        })
    }

    fn over(&self, id: &str, timestamp: &str, body: &[u8]) -> Hmac<Sha256> {
        self.0.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body)
    }

    pub(crate) fn sign(&self, id: &str, timestamp: &str, body: &[u8]) -> String {
        format!("v1,{}", STANDARD.encode(self.over(id, timestamp, body).finalize().into_bytes()))
    }

    /// Any one of the signatures will do, so that a sender can change keys.
    pub(crate) fn verifies(&self, id: &str, timestamp: &str, body: &[u8], signatures: &str) -> bool {
        let signed = self.over(id, timestamp, body);
        let mut signatures = signatures.split(' ').filter_map(|one| STANDARD.decode(one.strip_prefix("v1,")?).ok());
        signatures.any(|signature| signed.clone().verify_slice(&signature).is_ok())
    }
}
