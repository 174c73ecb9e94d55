//! Several servers on one database: who runs which worker, and what happens when one dies or stalls.

use std::sync::Arc;

use omnium_core::model::id::SourceCode;
use omnium_core::operations::watch::worker::{Beat, Worker};
use omnium_engine::Paging;
use omnium_engine::imports::Origin;
use omnium_engine::operations::{AttemptRecord, Node};
use omnium_engine::publishing::Attempt;
use omnium_engine::txn::idempotency::RequestOptions;
use omnium_engine::txn::lease::Lease;

use crate::support::client::Client;
use crate::support::upstream::{Reply, status};
use crate::support::*;

const NEWS: &str = "[[destination]]\ncode = 'news'\nurl = 'http://127.0.0.1:9'\nfiles = ['live.json']";

impl Desk {
    fn bid(&self, node: &Node, beat: Beat, held: Option<Lease>) -> Option<Lease> {
        self.engine.operations().renew(GAMES, node, vec![(beat, held)]).unwrap().pop()
    }

    fn beat(&self) -> Beat {
        Beat { beat: Some(self.engine.now()), ..Beat::never(Worker::Delivery) }
    }

    fn nodes(&self) -> [Node; 2] {
        ["one", "two"].map(|name| self.engine.operations().join(name.to_owned()))
    }

    /// One that the first node had, and has lost to the second.
    fn lost_lease(&self) -> Lease {
        let [one, two] = self.nodes();
        let lost = self.bid(&one, self.beat(), None).unwrap();
        self.wait("16s").bid(&two, self.beat(), None).unwrap();
        lost
    }

    fn workers(&self) -> Vec<Value> {
        serde_json::from_value(self.catch_up().read(|txn| txn.status())["workers"].take()).unwrap()
    }

    #[track_caller]
    fn wait_until_all_run_on(&self, server: &Server) {
        eventually("it runs every worker", || {
            self.workers().iter().all(|one| one["ok"] == true && server.runs(one)).then_some(())
        });
    }
}

#[test]
fn a_lease_stays_with_its_holder_until_it_has_not_been_renewed_for_fifteen_seconds() {
    let desk = Desk::with("");
    let [one, two] = desk.nodes();
    let first = desk.bid(&one, desk.beat(), None);
    assert_eq!(desk.wait("1h").bid(&one, desk.beat(), first), first);
    assert_eq!(desk.wait("15s").bid(&two, desk.beat(), None), None);
    let second = desk.wait("1s").bid(&two, desk.beat(), None);
    assert!(second.is_some() && desk.bid(&one, desk.beat(), first).is_none());
    desk.engine.operations().leave(GAMES, &two).unwrap();
    assert!(desk.bid(&one, desk.beat(), first).is_some_and(|third| Some(third) != first));
}

#[test]
fn a_worker_that_is_stuck_gives_way_and_one_that_fails_stays_to_be_seen() {
    for (error, gives_way) in [(None, true), (Some("no room".to_owned()), false)] {
        let desk = Desk::with("");
        let [one, two] = desk.nodes();
        let last = Beat { error, ..desk.beat() };
        desk.wait("31s").bid(&one, last, None).unwrap();
        assert_eq!(desk.bid(&two, desk.beat(), None).is_some(), gives_way);
    }
}

#[test]
fn a_worker_that_sticks_on_one_server_after_another_is_reported_until_it_stops_doing_so() {
    let desk = Desk::with("");
    let nodes = desk.nodes();
    let start = desk.engine.now();
    let is_reported = || {
        desk.engine.operations().review_workers(GAMES, (&nodes[0], &[]), Some(start)).unwrap();
        desk.alerts().to_string().contains("worker/delivery")
    };
    let mut lease = None;
    for turn in 0..3 {
        let last = desk.beat();
        desk.wait("31s").bid(&nodes[turn % 2], last, lease).unwrap();
        lease = desk.bid(&nodes[1 - turn % 2], desk.beat(), None);
        assert!(lease.is_some() && is_reported());
    }
    desk.wait("61s").bid(&nodes[1], desk.beat(), lease).unwrap();
    assert!(!is_reported());
}

#[test]
fn of_servers_that_bid_at_once_one_gets_the_lease() {
    let desk = Desk::with("");
    let now = desk.engine.now();
    let engines = [(); 4].map(|()| desk.database.open(Arc::new(move || now)));
    let won = std::thread::scope(|scope| {
        let bids = engines.each_ref().map(|engine| {
            let node = engine.operations().join(String::new());
            let beat = desk.beat();
            scope.spawn(move || (engine.operations().renew(GAMES, &node, vec![(beat, None)]).unwrap().len(), node))
        });
        bids.map(|bid| bid.join().unwrap())
    });
    assert_eq!(won.iter().map(|(count, _)| count).sum::<usize>(), 1);
}

#[test]
fn a_pull_that_outlives_its_lease_is_not_saved() {
    let desk = Desk::with_sources(["site"]);
    let origin = Origin {
        source: SourceCode::new("site"),
        input: String::new(),
        name: String::new(),
        requested_at: Some(desk.engine.now()),
    };
    let stale = desk.engine.with_lease(desk.lost_lease());
    let page = row("M1", live(0, 0)).to_string();
    desk.claim("site", "M1", live(1, 0));
    let refusal = stale
        .imports()
        .import(GAMES, origin, &[(page.as_bytes(), None)], RequestOptions::default(), |_, _| {})
        .err()
        .unwrap();
    assert!(refusal.cause.contains("another server"));
    desk.expect("M1", "result", score(1, 0), from("site"));
}

#[test]
fn a_send_that_lands_or_is_cut_off_without_its_lease_is_made_again() {
    let desk = Desk::with(&format!("{}{NEWS}", sources(["feed"])));
    let old = desk.deliver()[0].version;
    let lost = desk.lost_lease();
    let newest = desk.claim("feed", "M1", live(1, 0)).deliver()[0].version;
    let attempt = Attempt { time: desk.engine.now(), version: old, milliseconds: 0, error: None };
    let tried = AttemptRecord {
        destination: "news".into(),
        seen: 1,
        file: "live.json".into(),
        attempt,
        is_host_failure: false,
        is_gone: false,
        may_land: false,
    };
    desk.engine.publishing().record_attempts(GAMES, Some(lost), Arc::new(vec![tried])).unwrap();
    assert_eq!(desk.deliver()[0].version, newest);
    let cut_off =
        omnium_engine::operations::CutOffSend { destination: "news".into(), file: "live.json".into(), version: old };
    desk.engine.publishing().abandon_sends(GAMES, lost, vec![cut_off]).unwrap();
    assert_eq!((desk.deliver().len(), desk.deliver().len()), (1, 0));
    let log = desk.read(|txn| txn.log(None, &Paging::ALL));
    assert_eq!(log["items"][3]["by"], "omnium/auto");
}

#[test]
fn a_second_server_sends_nothing_twice_and_takes_over_at_once_from_one_that_is_stopped() {
    let mut client = Client::taking(&["live.json"], "");
    client.site.desk.by("admin", json!({"type": "set_setting", "key": "competition.lease", "value": "5m"})).unwrap();
    let desk = &client.site.desk;
    let second = Server::on(&client.site.desk.database);
    eventually("it stands by", || desk.workers().iter().all(|one| one["standbys"][0].is_string()).then_some(()));
    let through_second = |_: &Desk| drop(second.post(&client.site.feed, "imports", row("M9", live(1, 0))).ok());
    assert_eq!(client.gets(through_second), ["live.json"]);
    client.site.server.signal("TERM");
    client.site.server.process.wait().unwrap();
    client.site.desk.wait_until_all_run_on(&second);
    assert_eq!(client.gets(|desk| _ = desk.claim("feed", "M9", live(2, 0))), ["live.json"]);
    assert_eq!(client.receiver.asked().len(), 3);
}

#[test]
fn a_server_that_wakes_in_the_middle_of_a_send_has_the_newest_version_sent_again() {
    let client = Client::taking(&["live.json"], "");
    let desk = &client.site.desk;
    let first = &client.site.server;
    desk.by("admin", json!({"type": "set_setting", "key": "competition.lease", "value": "3s"})).unwrap();
    let second = Server::on(&desk.database);
    client.receiver.now(|_| Reply::Hang);
    desk.claim("feed", "M9", live(1, 0));
    client.receiver.wait_for(2);
    first.freeze(&desk.database);
    client.receiver.now(|_| status(204));
    desk.claim("feed", "M9", live(2, 0)).wait_until_all_run_on(&second);
    client.wait_until_current();
    let sends = client.receiver.asked().len();
    first.signal("CONT");
    assert_eq!(client.receiver.wait_for(sends + 1)[sends].body, desk.feed_text("live.json"));
    desk.wait_until_all_run_on(&second);
}

#[test]
fn on_sqlite_a_server_that_is_killed_and_started_again_takes_its_leases_at_once() {
    let database = Database::on_sqlite();
    database.piped(&settings("lease = '5m'"), "apply -").ok();
    for _ in 0..2 {
        let server = Server::on(&database);
        eventually("it runs", || {
            server.runs(&database.omnium("status games --json").json()["workers"][1]).then_some(())
        });
    }
    assert!(database.omnium("status").ok().contains("Database: SQLite 3."));
}
