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

pub struct Answer {
    pub bytes: Vec<u8>,
    pub format: Option<Format>,
}

pub enum Fetched {
    /// More than one if the pull has paging.
    Answers {
        answers: Vec<Answer>,
        etag: Option<String>,
    },
    NothingNew,
}

/// It holds no URL and no secret.
#[derive(Debug)]
pub struct Failure {
    pub fault: InputError,
    pub status: Option<u16>,
    pub retry_after: Option<SignedDuration>,
}

impl From<InputError> for Failure {
    fn from(fault: InputError) -> Self {
        Self { fault, status: None, retry_after: None }
    }
}

impl Failure {
    fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        InputError::new(cause, hint).into()
    }

    fn too_large(most_bytes: usize) -> Self {
        Self::new(format!("it sent more than {} MiB", most_bytes >> 20), "ask for less, or raise limits.payload_mib")
    }

    fn masked(self, secrets: &Secrets) -> Self {
        Self { fault: InputError::new(secrets.mask(&self.fault.cause), self.fault.hint), ..self }
    }
}

/// `most_bytes` is for all of the answers together. Dropping the future ends the request, or kills the program.
pub async fn fetch(pull: &Pull, due: &DuePage, most_bytes: usize, now: Timestamp) -> Result<Fetched, Failure> {
    let mut filler = Filler::new(&due.page.values);
    let fetched = match &pull.from {
        Upstream::Program(program) => program::run(program, &mut filler, pull.timeout, most_bytes).await,
        Upstream::Url(call, paging) => {
            let all = async {
                let request = filler.request(call)?;
                paging::fetch_all(request, paging.as_ref(), due.etag.as_deref(), most_bytes, now).await
            };
            within(pull.timeout, "check the server, or raise pull.timeout", all).await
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

async fn within<T>(
    limit: SignedDuration,
    hint: &str,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let late = |_| Err(Failure::new(format!("the server gave no whole answer within {limit:#}"), hint));
    tokio::time::timeout(limit.unsigned_abs(), work).await.unwrap_or_else(late)
}
