//! Follows each answer of a paged pull to the next, until there is none. If one request fails, the whole pull fails.

use std::collections::HashSet;

use jiff::Timestamp;
use omnium_core::settings::{Format, NextPage, Paging};
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, ETAG, HeaderValue, IF_NONE_MATCH, LINK};

use super::http::{Request, Response, header};
use super::{Answer, Failure, Fetched, json};

const MAX_ETAG_BYTES: usize = 1_000;

/// What an answer says about the next one.
enum NextStep {
    /// There is another answer, which this request fetches.
    Request(Box<Request>),
    /// This answer is the last.
    End,
    /// This answer lies beyond the end.
    Empty,
}

/// Fetches a page's one answer, or all of its answers if it has paging. With paging no ETag is kept, since the first
/// answer's says nothing of the others.
pub(super) async fn fetch_all(
    mut request: Request,
    paging: Option<&Paging>,
    etag: Option<&str>,
    max_bytes: usize,
    now: Timestamp,
) -> Result<Fetched, Failure> {
    let etag = etag.and_then(|etag| HeaderValue::try_from(etag).ok());
    if let Some(etag) = &etag {
        request.headers.append(IF_NONE_MATCH, etag.clone());
    }
    let mut answers = Vec::new();
    let mut requested_urls = HashSet::new();
    let mut bytes_left = max_bytes;
    loop {
        if !requested_urls.insert(request.url.clone()) {
            return Err(Failure::new("the next page is one that has been read", "check pull.paging"));
        }
        let response =
            request.send(bytes_left, now).await.map_err(|failure| with_page_number(answers.len(), failure))?;
        let response = response.ok_or_else(|| Failure::too_large(max_bytes))?;
        match response.status {
            StatusCode::NOT_MODIFIED if etag.is_none() => {
                return Err(Failure::new("the server answered 304, though omnium sent no ETag", "check pull.headers"));
            }
            StatusCode::NOT_MODIFIED | StatusCode::NO_CONTENT if answers.is_empty() => return Ok(Fetched::NothingNew),
            StatusCode::NO_CONTENT => break,
            _ => bytes_left -= response.bytes.len(),
        }
        let Some(paging) = paging else {
            let etag = header(&response.headers, ETAG).filter(|etag| etag.len() <= MAX_ETAG_BYTES).map(str::to_owned);
            return Ok(Fetched::Answers { answers: vec![into_answer(response)], etag });
        };
        let step =
            next_step(&paging.next, &request, &response).map_err(|failure| with_page_number(answers.len(), failure))?;
        if matches!(step, NextStep::Empty) && !answers.is_empty() {
            break;
        }
        if answers.len() == paging.max_answers {
            let cause = format!("there are more than {} pages", paging.max_answers);
            return Err(Failure::new(cause, "check that the paging ends, or raise pull.paging.most"));
        }
        answers.push(into_answer(response));
        let NextStep::Request(next) = step else { break };
        request = *next;
    }
    Ok(Fetched::Answers { answers, etag: None })
}

/// Adds to a failure which answer it was on, if that was not the first. It then drops the status, which is not that of
/// the page itself.
fn with_page_number(answers_read: usize, mut failure: Failure) -> Failure {
    if answers_read > 0 {
        failure.status = None;
        failure.error.cause = format!("on page {}, {}", answers_read + 1, failure.error.cause);
    }
    failure
}

fn into_answer(response: Response) -> Answer {
    let content_type = header(&response.headers, CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
    let format =
        [("json", Format::Json), ("csv", Format::Csv)].into_iter().find(|(name, _)| content_type.contains(name));
    Answer { bytes: response.bytes, format: format.map(|(_, format)| format) }
}

/// Works out the next request from an answer, in the way that the settings name.
fn next_step(next: &NextPage, request: &Request, response: &Response) -> Result<NextStep, Failure> {
    let in_body = |at: &str| {
        json::at(&response.bytes, at)
            .map_err(|_| Failure::new("the answer is not JSON, so its next page cannot be found", "check pull.paging"))
    };
    let linked = |address: String| request.redirected_to(&response.url, &address, "the next page");
    let next = match next {
        NextPage::Link => {
            let mut links = response.headers.get_all(LINK).iter().filter_map(|links| links.to_str().ok());
            links.find_map(next_link).map(linked).transpose()?
        }
        NextPage::Body { at, parameter } => match in_body(at)? {
            None | Some("false" | "\"\"") => None,
            Some(found) => {
                let found = json::text(found).ok_or_else(|| {
                    Failure::new(format!("{at} is neither text nor a number"), "check pull.paging.at")
                })?;
                Some(match parameter {
                    Some(name) => with_parameter(request, name, &found),
                    None => linked(found)?,
                })
            }
        },
        NextPage::Number { at, parameter } => {
            let Some(items) = in_body(at)?.and_then(|list| list.strip_prefix('[')) else {
                return Err(Failure::new("the answer has no list of rows", "set pull.paging.at to where it is"));
            };
            if items.trim() == "]" {
                return Ok(NextStep::Empty);
            }
            let given = request.url.query_pairs().find(|(name, _)| name == parameter);
            let number = given.and_then(|(_, number)| number.parse::<u32>().ok()).map_or(1, u64::from);
            Some(with_parameter(request, parameter, &(number + 1).to_string()))
        }
    };
    Ok(next.map_or(NextStep::End, |next| NextStep::Request(Box::new(next))))
}

fn with_parameter(request: &Request, name: &str, value: &str) -> Request {
    let others = request.url.query_pairs().filter(|(other, _)| other != name);
    let mut next = request.clone();
    next.url.query_pairs_mut().clear().extend_pairs(others).append_pair(name, value);
    next
}

/// Finds the next page's address in a `Link` header, such as `<URL>; rel="prev", <URL>; rel="next"`.
fn next_link(links: &str) -> Option<String> {
    let is_next = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, kinds)| {
            name.trim().eq_ignore_ascii_case("rel")
                && kinds.split([' ', '"', ',']).any(|kind| kind.eq_ignore_ascii_case("next"))
        })
    };
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split(';').any(is_next)).map(|(address, _)| address.to_owned())
}
