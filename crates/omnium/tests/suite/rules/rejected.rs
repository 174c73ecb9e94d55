//! An input is not healthy while rows that it sent are rejected.

use crate::support::*;

/// A hundred fixtures, all but the first with this status.
fn table(status: &str) -> String {
    let rows: String = (1..100).map(|number| format!("M{number},{status}\n")).collect();
    format!("key,status\nM0,live\n{rows}")
}

fn is_healthy(desk: &Desk) -> bool {
    desk.read(|txn| txn.status())["inputs"][0]["ok"] == true
}

#[test]
fn a_run_with_rejected_rows_raises_an_alert_and_fails_the_check_until_those_rows_pass() {
    let desk = Desk::today(&sources(["feed"]));
    let _server = Server::on(&desk.database);
    let check = || desk.database.omnium("status --check");
    desk.load("feed", table("live"));
    eventually("all is well", || (check().status == 0).then_some(()));

    for _ in 0..3 {
        assert_eq!(desk.run("feed", table("in the mixer")).counts.rejected, 99);
    }
    let text = desk.expect_alerts(&["rows_rejected"]).alerts()[0]["text"].take();
    assert!(
        text.as_str().unwrap().contains("99 of the 100 rows") && text.to_string().contains("in the mixer"),
        "{text}"
    );
    assert!(check().status == 1 && check().stdout.contains("rows_rejected"));

    desk.claim("feed", "M0", live(1, 0)).claim("feed", "M1", live(1, 0)).expect_alerts(&["rows_rejected"]);
    assert!(!is_healthy(&desk));
    desk.load("feed", table("finished")).expect_alerts(&[]);
    check().ok();
}

#[test]
fn rows_that_will_never_come_again_can_be_given_up() {
    let desk = Desk::with_sources(["feed"]);
    let give_up = json!({"type": "dismiss_rejected", "source": "feed"});
    desk.refuses("operator", give_up.clone(), Code::WrongState);
    desk.run("feed", table("in the mixer"));
    assert!(is_healthy(desk.command(give_up).expect_alerts(&[])));
    desk.run("feed", table("in the mixer"));
    desk.expect_alerts(&["rows_rejected"]).command(json!({"type": "retract_run", "run": 2})).expect_alerts(&[]);
}

#[test]
fn more_rejected_rows_than_an_alert_follows_and_rows_with_no_key_wait_for_the_whole_file() {
    let rows = |count: u32, status: &str| {
        (1..=count).fold("key,status\nM0,live\n".to_owned(), |all, n| all + &format!("M{n},{status}\n"))
    };
    let keyless =
        format!(r#"[{}, {}, {{"kind":"fixture","venue":"Dock"}}]"#, row("M1", live(0, 0)), row("M2", live(0, 0)));
    for (broken, part) in [(rows(300, "in the mixer"), rows(250, "live")), (keyless, rows(0, "live"))] {
        let desk = Desk::with_sources(["feed"]);
        desk.run("feed", broken);
        desk.load("feed", part).expect_alerts(&["rows_rejected"]).load("feed", rows(300, "live")).expect_alerts(&[]);
    }
}
