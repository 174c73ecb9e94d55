//! The files and tokens that requests have asked for. Each is checked against the competition's head before it is used,
//! and the requests of one moment share one look at that.

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::HeaderValue;
use flate2::Compression;
use flate2::write::GzEncoder;
use omnium_core::Seq;
use omnium_core::base::digest::Digest;
use omnium_core::base::error::StoreError;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_engine::access::Bearer;
use omnium_engine::publishing::{BuildCache, Fetched};
use omnium_engine::{CompetitionVersion, Engine, lock};
use tokio::sync::{OnceCell, watch};

use crate::blocking::blocking;

/// While requests come side by side, they share a look for this long. A commit of this process ends that at once.
const ONE_MOMENT: Duration = Duration::from_millis(1);
/// While one request takes the next look, the others go on with the last, up to this age. So a commit of another
/// process can go unseen for this long.
const OLDEST_LOOK: Duration = Duration::from_millis(10);
const MAX_BYTES: usize = 32 * 1024 * 1024;
/// What an entry costs beside its body, so that a client cannot fill the shelf with empty files for nothing.
const ENTRY_BYTES: usize = 512;
const MAX_TOKENS: usize = 10_000;

#[derive(Default)]
pub(in crate::http::api) struct FeedCaches(Mutex<HashMap<String, Arc<FeedCache>>>);

pub(super) struct FeedCache {
    engine: Arc<Engine>,
    competition: String,
    look: Mutex<Option<HeadCheck>>,
    looking: tokio::sync::Mutex<()>,
    /// Whether a request has come during the look under way.
    is_crowded: AtomicBool,
    /// By the hash of their token, with the head's `access` from before they were looked up.
    bearers: Mutex<HashMap<Digest, (i64, Bearer)>>,
    files: Mutex<Files>,
    /// By lane.
    build_caches: Mutex<HashMap<String, Arc<tokio::sync::Mutex<BuildCache>>>>,
}

struct HeadCheck {
    begun: Instant,
    is_shared: bool,
    commits: watch::Receiver<()>,
    head: CompetitionVersion,
}

#[derive(Default)]
struct Files {
    /// Each with the log number at which it was found right.
    by_name: HashMap<String, (Seq, Arc<CachedFile>)>,
    bytes: usize,
}

pub(super) struct CachedFile {
    digest: Digest,
    /// Of the plain bytes, and of the compressed.
    pub etags: [HeaderValue; 2],
    pub content_type: &'static str,
    pub plain: Bytes,
    packed: OnceCell<Bytes>,
}

impl FeedCaches {
    /// Only a competition that exists gets a shelf.
    pub(super) async fn cache(
        &self,
        engine: &Arc<Engine>,
        competition: &str,
    ) -> Result<(Arc<FeedCache>, CompetitionVersion), Refusal> {
        let held = lock(&self.0).get(competition).cloned();
        if let Some(cache) = held {
            return cache.head().await.map(|head| (cache, head));
        }
        let (look, looking, is_crowded, bearers, files, build_caches) = Default::default();
        let cache = FeedCache {
            engine: engine.clone(),
            competition: competition.to_owned(),
            look,
            looking,
            is_crowded,
            bearers,
            files,
            build_caches,
        };
        let head = cache.head().await?;
        Ok((lock(&self.0).entry(competition.to_owned()).or_insert(Arc::new(cache)).clone(), head))
    }
}

impl FeedCache {
    async fn head(&self) -> Result<CompetitionVersion, Refusal> {
        let asked = Instant::now();
        let fresh = |is_overlapped: bool| {
            let look = lock(&self.look);
            let is_fresh = |look: &&HeadCheck| {
                let age = asked.saturating_duration_since(look.begun);
                let is_recent = if is_overlapped { age < OLDEST_LOOK } else { look.is_shared && age < ONE_MOMENT };
                look.begun >= asked || is_recent && look.commits.has_changed().is_ok_and(|has| !has)
            };
            look.as_ref().filter(is_fresh).map(|look| look.head.clone())
        };
        if let Some(head) = fresh(false) {
            return Ok(head);
        }
        let _looking = match self.looking.try_lock() {
            Ok(looking) => looking,
            Err(_) => {
                self.is_crowded.store(true, Ordering::Relaxed);
                match fresh(true) {
                    Some(head) => return Ok(head),
                    None => self.looking.lock().await,
                }
            }
        };
        if let Some(head) = fresh(false) {
            return Ok(head);
        }
        let commits = self.engine.commits();
        let begun = Instant::now();
        let engine = self.engine.clone();
        let competition = self.competition.clone();
        let head = blocking(move || engine.head(&competition)).await?;
        *lock(&self.look) = Some(HeadCheck {
            begun,
            is_shared: self.is_crowded.swap(false, Ordering::Relaxed),
            commits,
            head: head.clone(),
        });
        Ok(head)
    }

    pub async fn bearer(&self, token: &str, access: i64) -> Result<Bearer, Refusal> {
        let key = Digest::of_bytes(token.as_bytes());
        let holds = |(since, bearer): &&(i64, Bearer)| {
            *since >= access && bearer.expires.is_none_or(|end| end > self.engine.now())
        };
        if let Some((_, bearer)) = lock(&self.bearers).get(&key).filter(holds) {
            return Ok(bearer.clone());
        }
        let engine = self.engine.clone();
        let token = token.to_owned();
        let bearer = blocking(move || engine.access().authenticate(&token)).await?;
        let mut bearers = lock(&self.bearers);
        if bearers.len() >= MAX_TOKENS {
            bearers.clear();
        }
        bearers.insert(key, (access, bearer.clone()));
        Ok(bearer)
    }

    /// As it was at `head`, or later.
    pub async fn file(&self, name: &str, head: &CompetitionVersion) -> Result<Arc<CachedFile>, Refusal> {
        let seq = head.seq;
        let held = || lock(&self.files).by_name.get(name).cloned();
        if let Some((_, kept)) = held().filter(|(checked, _)| *checked >= seq) {
            return Ok(kept);
        }
        let lane = head.settings.file(name).map_err(|fault| Refusal::of(Code::NotFound, fault))?.group();
        let build_cache = lock(&self.build_caches).entry(lane).or_default().clone();
        let mut build_cache = build_cache.lock_owned().await;
        let old = match held() {
            Some((checked, kept)) if checked >= seq => return Ok(kept),
            old => old.map(|(_, kept)| kept),
        };
        let engine = self.engine.clone();
        let competition = self.competition.clone();
        let wanted = name.to_owned();
        let (seq, kept, _workshop) = blocking(move || {
            let (seq, kept) = engine.read(&competition, |txn| {
                let file = txn.file(&wanted)?;
                let old = old.filter(|old| old.content_type == file.content_type());
                let Fetched { new, is_current } =
                    txn.fetch(&file, old.as_ref().map(|old| &old.digest), &mut build_cache)?;
                let kept = new.and_then(|(digest, body)| CachedFile::new(digest, body, file.content_type())).or(old);
                Ok((
                    if is_current { txn.seq() } else { 0 },
                    kept.ok_or_else(|| StoreError(format!("the stored copy of {wanted} is damaged")))?,
                ))
            })?;
            Ok((seq, kept, build_cache))
        })
        .await?;
        let mut files = lock(&self.files);
        if files.bytes > MAX_BYTES {
            *files = Files::default();
        }
        files.bytes += kept.plain.len() + ENTRY_BYTES;
        files.bytes -=
            files.by_name.insert(name.to_owned(), (seq, kept.clone())).map_or(0, |old| old.1.plain.len() + ENTRY_BYTES);
        Ok(kept)
    }
}

impl CachedFile {
    fn new(digest: Digest, body: String, content_type: &'static str) -> Option<Arc<Self>> {
        let etag = |coding| HeaderValue::try_from(format!("\"{}{coding}\"", digest.as_str())).ok();
        let etags = [etag("")?, etag("-gzip")?];
        Some(Arc::new(Self { digest, etags, content_type, plain: body.into(), packed: OnceCell::new() }))
    }

    /// Compressed once, when it is first asked for so.
    pub async fn packed(&self) -> Result<Bytes, Refusal> {
        let pack = || {
            let plain = self.plain.clone();
            blocking(move || {
                let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
                let packed = encoder.write_all(&plain).and_then(|()| encoder.finish());
                Ok(Bytes::from(packed.map_err(|error| StoreError(error.to_string()))?))
            })
        };
        self.packed.get_or_try_init(pack).await.cloned()
    }
}
