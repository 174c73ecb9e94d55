//! Follows an answer to the next, until there is none. One that fails, fails them all.

use std::collections::HashSet;

use jiff::Timestamp;
use omnium_core::settings::{Format, NextPage, Paging};
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, ETAG, HeaderValue, IF_NONE_MATCH, LINK};

use super::http::{Request, Response, header};
use super::{Answer, Failure, Fetched, json};

const MAX_ETAG_BYTES: usize = 1_000;

enum NextStep {
    Ask(Box<Request>),
    End,
    /// This answer lies beyond the end.
    Empty,
}

/// With paging no ETag is kept: the first answer's says nothing of the others.
pub(super) async fn fetch_all(
    mut request: Request,
    paging: Option<&Paging>,
    etag: Option<&str>,
    most_bytes: usize,
    now: Timestamp,
) -> Result<Fetched, Failure> {
    let etag = etag.and_then(|etag| HeaderValue::try_from(etag).ok());
    request.headers.extend(etag.clone().map(|etag| (IF_NONE_MATCH, etag)));
    let mut answers = Vec::new();
    let mut asked = HashSet::new();
    let mut room = most_bytes;
    loop {
        if !asked.insert(request.url.clone()) {
            return Err(Failure::new("the next page is one that has been read", "check pull.paging"));
        }
        let response = request.send(room, now).await.map_err(|failure| after(answers.len(), failure))?;
        let response = response.ok_or_else(|| Failure::too_large(most_bytes))?;
        match response.status {
            StatusCode::NOT_MODIFIED if etag.is_none() => {
                return Err(Failure::new("the server answered 304, though omnium sent no ETag", "check pull.headers"));
            }
            StatusCode::NOT_MODIFIED | StatusCode::NO_CONTENT if answers.is_empty() => return Ok(Fetched::NothingNew),
            StatusCode::NO_CONTENT => break,
            _ => room -= response.bytes.len(),
        }
        let Some(paging) = paging else {
            let etag = header(&response.headers, ETAG).filter(|etag| etag.len() <= MAX_ETAG_BYTES).map(str::to_owned);
            return Ok(Fetched::Answers { answers: vec![answer(response)], etag });
        };
        let then = follow(&paging.next, &request, &response).map_err(|failure| after(answers.len(), failure))?;
        if matches!(then, NextStep::Empty) && !answers.is_empty() {
            break;
        }
        if answers.len() == paging.most {
            let cause = format!("there are more than {} pages", paging.most);
            return Err(Failure::new(cause, "check that the paging ends, or raise pull.paging.most"));
        }
        answers.push(answer(response));
        let NextStep::Ask(next) = then else { break };
        request = *next;
    }
    Ok(Fetched::Answers { answers, etag: None })
}

fn after(answers: usize, mut failure: Failure) -> Failure {
    if answers > 0 {
        failure.status = None;
        failure.fault.cause = format!("on page {}, {}", answers + 1, failure.fault.cause);
    }
    failure
}

fn answer(response: Response) -> Answer {
    let content_type = header(&response.headers, CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
    let format =
        [("json", Format::Json), ("csv", Format::Csv)].into_iter().find(|(name, _)| content_type.contains(name));
    Answer { bytes: response.bytes, format: format.map(|(_, format)| format) }
}

fn follow(next: &NextPage, request: &Request, response: &Response) -> Result<NextStep, Failure> {
    let in_body = |at: &str| {
        let not_json =
            |_| Failure::new("the answer is not JSON, so its next page cannot be found", "check pull.paging");
        json::at(&response.bytes, at).map_err(not_json)
    };
    let linked = |address: String| request.led_to(&response.url, &address, "the next page");
    let next = match next {
        NextPage::Link => {
            let mut links = response.headers.get_all(LINK).iter().filter_map(|links| links.to_str().ok());
            links.find_map(next_link).map(linked).transpose()?
        }
        NextPage::Body { at, parameter } => {
            match (in_body(at)?.filter(|found| !matches!(*found, "false" | "\"\"")), parameter) {
                (None, _) => None,
                (Some(found), parameter) => {
                    let no_text = || Failure::new(format!("{at} is neither text nor a number"), "check pull.paging.at");
                    let found = json::text(found).ok_or_else(no_text)?;
                    Some(match parameter {
                        Some(name) => with_parameter(request, name, &found),
                        None => linked(found)?,
                    })
                }
            }
        }
        NextPage::Number { at, parameter } => {
            let no_list = || Failure::new("the answer has no list of rows", "set pull.paging.at to where it is");
            let items = in_body(at)?.and_then(|list| list.strip_prefix('[')).ok_or_else(no_list)?;
            if items.trim() == "]" {
                return Ok(NextStep::Empty);
            }
            let given = request.url.query_pairs().find(|(name, _)| name == parameter);
            let number = given.and_then(|(_, number)| number.parse::<u32>().ok()).map_or(1, u64::from);
            Some(with_parameter(request, parameter, &(number + 1).to_string()))
        }
    };
    Ok(next.map_or(NextStep::End, |next| NextStep::Ask(Box::new(next))))
}

fn with_parameter(request: &Request, name: &str, value: &str) -> Request {
    let others = request.url.query_pairs().filter(|(other, _)| other != name);
    let mut next = request.clone();
    next.url.query_pairs_mut().clear().extend_pairs(others).append_pair(name, value);
    next
}

/// From `<URL>; rel="prev", <URL>; rel="next"`.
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
