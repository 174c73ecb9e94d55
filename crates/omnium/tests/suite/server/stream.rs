//! The change stream.

use std::io::{BufRead, BufReader};

use omnium_core::model::sender::Sender;

use crate::support::*;

/// The id and data of each event. Without `by_header`, the place is given in the query.
fn events(server: &Server, token: &str, after: i64, by_header: bool) -> impl Iterator<Item = (i64, Value)> + use<> {
    let call = match by_header {
        true => server.call("GET", "changes?after=0").header("last-event-id", &after.to_string()),
        false => server.call("GET", &format!("changes?after={after}")),
    };
    let answer = call.token(token).header("accept", "text/event-stream").open("").unwrap();
    assert_eq!(answer.headers()["content-type"], "text/event-stream");
    let mut lines = BufReader::new(answer.into_body().into_reader()).lines().map(Result::unwrap);
    std::iter::from_fn(move || {
        let id = lines.find_map(|line| line.strip_prefix("id: ")?.parse().ok())?;
        Some((id, serde_json::from_str(lines.next()?.strip_prefix("data: ")?).unwrap()))
    })
}

#[test]
fn a_client_that_drops_the_stream_at_random_and_resumes_sees_every_entry_exactly_once() {
    const WRITES_EACH: u32 = 100;
    let Site { server, desk, admin, feed } = &Site::new();
    let last = desk.seq() + 3 * i64::from(WRITES_EACH);
    let mut seen = Vec::new();
    let mut drops = 0;
    let mut random = fastrand::Rng::with_seed(5);
    std::thread::scope(|scope| {
        for key in ["A", "B"] {
            scope.spawn(move || {
                (0..WRITES_EACH).for_each(|goals| drop(server.post(feed, "imports", row(key, live(goals, 0))).ok()))
            });
        }
        // These come from another process than the server.
        scope.spawn(|| (0..WRITES_EACH).for_each(|goals| _ = desk.claim("court", "C", live(goals, 0))));
        let mut after = 0;
        while after < last {
            let before_the_drop = random.usize(..12).min(usize::try_from(last - after).unwrap());
            for (id, entry) in events(server, admin, after, random.bool()).take(before_the_drop) {
                after = id;
                seen.push(entry);
            }
            drops += 1;
        }
    });
    assert!(drops > 20);
    assert_eq!(column(&json!(seen), "seq"), (1..=last).collect::<Value>());
    assert_eq!(json!(seen), server.get(admin, "changes").ok()["items"]);
}

#[test]
fn revoking_a_token_ends_its_stream_before_the_next_entry() {
    let Site { server, desk, admin, .. } = &Site::new();
    let mut events = events(server, admin, 1, false);
    assert_eq!(events.next().unwrap().0, 2);
    desk.engine.access().revoke_token(&Sender::Shell, admin).unwrap();
    desk.claim("feed", "M1", live(1, 1));
    assert_eq!(events.next(), None);
}

#[test]
fn a_server_that_is_told_to_stop_ends_its_streams_and_exits_cleanly() {
    let Site { server, admin, .. } = &mut Site::new();
    let mut events = events(server, admin, 2, false);
    server.signal("TERM");
    assert_eq!(events.next(), None);
    assert!(server.process.wait().unwrap().success());
}
