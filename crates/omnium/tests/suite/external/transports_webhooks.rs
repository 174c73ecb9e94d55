//! What a webhook is sent, and what its answers mean.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Command;

use jiff::SignedDuration;

use crate::support::hosts::*;
use crate::support::shell::Ran;
use crate::support::upstream::{Upstream, body, status};
use crate::support::*;

const VERIFY: &str = "
import json, sys
from standardwebhooks import Webhook, WebhookVerificationError
for headers, body in json.load(sys.stdin):
    try:
        print(json.dumps(Webhook(sys.argv[1]).verify(body, headers)))
    except WebhookVerificationError:
        print('refused')
";

#[test]
fn an_independent_verifier_accepts_a_file_and_a_test_message_which_is_no_file() {
    let receiver = Upstream::new(|_| status(204));
    let secrets = Host::start(Kind::Folder);
    let url = format!("{}/in?client=7", receiver.url);
    let mut courier = Courier::to(json!({"url": url, "signing_secret": secrets.secret("key", SIGNING_SECRET)}));
    courier.send("results/judo.json", r#"{"items":["é"]}"#).unwrap();
    courier.test();
    let [file, test] = <[_; 2]>::try_from(receiver.asked()).unwrap();
    let headers = ["omnium-file", "omnium-version", "content-type", "webhook-id"].map(|name| &file.headers[name]);
    assert_eq!(headers, ["results/judo.json", "7", "application/json", "msg_7"]);
    assert_eq!([&file.method, &file.path, &test.headers["omnium-test"]], ["POST", "/in?client=7", "true"]);
    assert!(!test.headers.contains_key("omnium-file") && !test.headers.contains_key("omnium-version"));

    let messages = json!([[file.headers, file.body], [test.headers, test.body], [file.headers, "{}"]]);
    let mut python = Command::new(real_data::repository().join("scripts/python"));
    let verified = Ran::of(python.args(["-c", VERIFY, SIGNING_SECRET]), &messages.to_string()).ok();
    assert_eq!(verified, "{\"items\": [\"\\u00e9\"]}\n{\"type\": \"omnium.test\"}\nrefused\n");
}

#[test]
fn with_no_signing_secret_a_file_goes_unsigned() {
    let receiver = Upstream::new(|_| status(200));
    Courier::to(json!({"url": receiver.url})).send("live.json", "{}").unwrap();
    assert!(!receiver.asked()[0].headers.contains_key("webhook-signature"));
}

#[test]
fn a_status_says_whether_the_file_or_the_host_is_at_fault_and_nothing_is_sent_twice() {
    let receiver = Upstream::new(|_| status(200));
    let elsewhere = Upstream::new(|_| status(200));
    let mut courier = Courier::to(json!({"url": receiver.url}));
    let of_host = [302, 307, 401, 410, 429, 502, 503, 504];
    let of_file = [400, 404, 413, 500];
    for code in of_host.into_iter().chain(of_file) {
        let location = elsewhere.url.clone();
        receiver.now(move |_| status(code).and("location", &location).and("retry-after", 90));
        let failure = courier.send("live.json", "{}").unwrap_err();
        assert!(failure.cause.contains(&code.to_string()), "{failure:?}");
        assert_eq!((failure.is_of_host, failure.is_gone), (of_host.contains(&code), code == 410), "{code}");
        assert_eq!(failure.retry_after, (code != 410).then_some(SignedDuration::from_secs(90)));
    }
    assert_eq!((receiver.asked().len(), elsewhere.asked().len()), (of_host.len() + of_file.len(), 0));
}

#[test]
fn a_receiver_that_answers_before_it_reads_still_gets_the_whole_file() {
    for header in ["connection: keep-alive", "connection: close"] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut courier = Courier::to(json!({"url": format!("http://{}", listener.local_addr().unwrap())}));
        let receiver = std::thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            let mut request = vec![0];
            stream.read_exact(&mut request).unwrap();
            stream.write_all(format!("HTTP/1.1 200 OK\r\n{header}\r\ncontent-length: 0\r\n\r\n").as_bytes()).unwrap();
            stream.read_to_end(&mut request).unwrap();
            request.ends_with(b"the end")
        });
        courier.send("live.json", &("x".repeat(16 << 20) + "the end")).unwrap();
        drop(courier);
        assert!(receiver.join().unwrap(), "{header}");
    }
}

#[test]
fn a_long_answer_is_not_read_to_its_end() {
    let receiver = Upstream::new(|_| body("x".repeat(32 << 20)));
    Courier::to(json!({"url": receiver.url})).send("live.json", "{}").unwrap();
}
