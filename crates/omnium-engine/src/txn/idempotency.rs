//! How a request is sent: for real or as a dry run, and with a key by which it is known if it comes again.

use omnium_core::base::digest::Digest;
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::Sender;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::keys::IdempotencyKey;
use super::{ReadTxn, WriteTxn};
use crate::db::{Row, params};

const MAX_KEY_BYTES: usize = 255;

#[derive(Clone, Debug, Default)]
pub struct RequestOptions {
    pub dry_run: bool,
    pub idempotency: Option<Idempotency>,
}

#[derive(Clone, Debug)]
pub struct Idempotency {
    key: String,
    request: Digest,
}

impl Idempotency {
    /// `route` and `body` are what must be the same when the key comes again.
    pub fn new(key: &str, route: &str, body: &[u8]) -> Result<Self, Refusal> {
        if key.is_empty() || key.len() > MAX_KEY_BYTES {
            return Err(Refusal::new(
                Code::Invalid,
                "an idempotency key has 1 to 255 bytes",
                "use a UUID, or a counter of your own",
            ));
        }
        Ok(Self { key: key.to_owned(), request: Digest::of(&(route, Digest::of_bytes(body))) })
    }
}

/// What an idempotency key has been used for.
pub(crate) enum IdempotencyHit<T> {
    Nothing,
    Answered(T),
    /// A run that began and did not end.
    Unfinished(i64),
}

impl ReadTxn<'_> {
    pub(crate) fn uses_of<'k>(
        &mut self,
        keys: impl IntoIterator<Item = (&'k Sender, &'k Idempotency)>,
    ) -> StoreResult<Vec<Vec<Row>>> {
        let sql = "SELECT request, run, reply FROM idempotency WHERE competition = ?1 AND sender = ?2 AND key = ?3";
        let competition = self.id;
        let keys = keys.into_iter().map(|(sender, keyed)| IdempotencyKey { competition, sender, key: &keyed.key });
        self.db.query_cached(sql, keys)
    }

    pub(crate) fn earlier<T: DeserializeOwned>(
        &mut self,
        sender: &Sender,
        sending: &RequestOptions,
    ) -> Result<IdempotencyHit<T>, Refusal> {
        let Some(keyed @ Idempotency { request, .. }) = &sending.idempotency else {
            return Ok(IdempotencyHit::Nothing);
        };
        match self.uses_of([(sender, keyed)])?.concat().pop() {
            None => Ok(IdempotencyHit::Nothing),
            Some(row) if row.text(0)? != request.as_str() => Err(Refusal::new(
                Code::KeyReused,
                "this idempotency key came before with another body",
                "give each request its own key",
            )),
            Some(row) => match row.json(2)? {
                Some(reply) => Ok(IdempotencyHit::Answered(reply)),
                None => Ok(IdempotencyHit::Unfinished(row.int(1)?)),
            },
        }
    }
}

impl WriteTxn<'_> {
    pub(crate) fn remember(
        &mut self,
        sender: &Sender,
        sending: &RequestOptions,
        run: Option<i64>,
        reply: Option<&impl Serialize>,
    ) -> StoreResult<()> {
        let Some(keyed) = &sending.idempotency else { return Ok(()) };
        self.write_buffered(

"INSERT INTO idempotency (competition, sender, key, request, time, run, reply) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT (competition, sender, key) DO UPDATE SET reply = excluded.reply",
            IdempotencyKey { competition: self.id, sender, key: &keyed.key }, params![keyed.request.as_str(), self.now, run, reply.map(to_json)],
        )
    }
}
