//! Feed files over HTTP, built from the store when they are asked for, and kept until the log moves.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use axum::body::Bytes;
use axum::http::header::IF_NONE_MATCH;
use omnium_core::Seq;
use omnium_core::digest::Digest;
use omnium_core::feed::FeedFile;
use omnium_core::refusal::{Code, Refusal};

use super::answer::Answer;
use super::call::Call;

const MOST_CACHED_BYTES: usize = 64 * 1024 * 1024;
/// What an entry costs beside its body, so that a client cannot fill the cache with empty files for nothing.
const ENTRY_BYTES: usize = 512;

#[derive(Clone)]
struct Built {
    seq: Seq,
    etag: String,
    body: Bytes,
}

#[derive(Default)]
pub(super) struct Cache(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    files: HashMap<(String, FeedFile), Built>,
    bytes: usize,
}

impl Cache {
    fn get(&self, key: &(String, FeedFile), seq: Seq) -> Option<Built> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).files.get(key).filter(|built| built.seq == seq).cloned()
    }

    fn put(&self, key: (String, FeedFile), built: Built) {
        let mut shelf = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if shelf.bytes > MOST_CACHED_BYTES {
            *shelf = Shelf::default();
        }
        shelf.bytes += built.body.len() + ENTRY_BYTES;
        shelf.bytes -= shelf.files.insert(key, built).map_or(0, |old| old.body.len() + ENTRY_BYTES);
    }
}

pub(super) fn file(call: &Call) -> Result<Answer, Refusal> {
    let file = FeedFile::parse(call.segment("file")).map_err(|fault| Refusal::of(Code::NotFound, fault))?;
    let key = (call.competition().to_owned(), file);
    let Built { etag, body, .. } = call.read(|view| {
        if let Some(built) = call.app.feeds.get(&key, view.seq()) {
            return Ok(built);
        }
        let body = Bytes::from(view.feed(&key.1)?);
        let built = Built { seq: view.seq(), etag: format!("\"{}\"", Digest::of_bytes(&body).as_str()), body };
        call.app.feeds.put(key, built.clone());
        Ok(built)
    })?;
    let mut held =
        call.header(IF_NONE_MATCH).unwrap_or_default().split(',').map(|tag| tag.trim().trim_start_matches("W/"));
    let is_held = held.any(|tag| tag == etag || tag == "*");
    Ok(Answer::File { etag, body: (!is_held).then_some(body) })
}
