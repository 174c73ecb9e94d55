//! Fetches one page of an input, from a URL or from a program. What the bytes mean is `import`'s business.

pub mod doorbell;
mod fill;
mod http;
mod json;
mod paging;
mod program;

use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::InputError;
use omnium_core::operations::pull::DuePage;
use omnium_core::settings::{Format, Pull, Upstream};

use self::fill::Filler;
use crate::net::secret::Secrets;

/// The body of one answer, or what a program printed.
pub struct Answer {
    pub bytes: Vec<u8>,
    /// The format that the answer's content type names.
    pub format: Option<Format>,
}

/// What a pull that did not fail brought back.
pub enum Fetched {
    /// The page's content. There is more than one answer only if the pull has paging.
    Answers { answers: Vec<Answer>, etag: Option<String> },
    /// The server answered 304 or 204.
    NothingNew,
}

/// Why a pull failed. The text holds no URL and no secret.
#[derive(Debug)]
pub struct Failure {
    pub error: InputError,
    /// The HTTP status with which the server refused. It is left out for a later answer of a paged pull.
    pub status: Option<u16>,
    /// How long to wait before the next request, if the server wants a pause.
    pub retry_after: Option<SignedDuration>,
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self { error, status: None, retry_after: None }
    }
}

impl Failure {
    fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        InputError::new(cause, hint).into()
    }

    fn too_large(max_bytes: usize) -> Self {
        Self::new(format!("it sent more than {} MiB", max_bytes >> 20), "ask for less, or raise limits.payload_mib")
    }

    fn masked(self, secrets: &Secrets) -> Self {
        Self { error: InputError::new(secrets.mask(&self.error.cause), self.error.hint), ..self }
    }
}

/// Fetches one page, and masks the secrets in what comes back. `max_bytes` is the limit for all of the answers
/// together. Dropping the future ends the request, or kills the program.
pub async fn fetch(pull: &Pull, due: &DuePage, max_bytes: usize, now: Timestamp) -> Result<Fetched, Failure> {
    let mut filler = Filler::new(&due.page.values);
    let fetched = match &pull.from {
        Upstream::Program(program) => program::run(program, &mut filler, pull.timeout, max_bytes).await,
        Upstream::Url(call, paging) => {
            let all = async {
                let request = filler.request(call)?;
                paging::fetch_all(request, paging.as_ref(), due.etag.as_deref(), max_bytes, now).await
            };
            with_timeout(pull.timeout, "check the server, or raise pull.timeout", all).await
        }
    };
    let secrets = filler.secrets;
    match fetched.map_err(|failure| failure.masked(&secrets))? {
        Fetched::NothingNew => Ok(Fetched::NothingNew),
        Fetched::Answers { answers, etag } => {
            let masked = |answer: Answer| Answer { bytes: secrets.mask_data(answer.bytes), ..answer };
            let etag = etag.filter(|etag| secrets.mask(etag) == *etag);
            Ok(Fetched::Answers { answers: answers.into_iter().map(masked).collect(), etag })
        }
    }
}

/// Runs `work`, and fails with `hint` if it takes longer than `limit`.
async fn with_timeout<T>(
    limit: SignedDuration,
    hint: &str,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(limit.unsigned_abs(), work)
        .await
        .unwrap_or_else(|_| Err(Failure::new(format!("the server gave no whole answer within {limit:#}"), hint)))
}
