//! The pages of one input, which no server reads here: each test hands their readings in itself.

use omnium_core::model::id::SourceCode;
use omnium_engine::imports::Origin;
use omnium_engine::txn::idempotency::RequestOptions;

use crate::support::*;

const SITE: &str = "
[[source]]
code = 'site'
guards = { least_rows_percent = 0 }
input = [{ code = 'days', pull = { url = '{env:SITE}/{day}', each = 'day' } }, { code = 'now', pull = { url = 'env:NOW' } }]
";

fn read(desk: &Desk, input: &str, page: &str, rows: &[Value]) {
    let asked = Some(desk.wait("1s").engine.now());
    let origin =
        Origin { source: SourceCode::new("site"), input: input.to_owned(), name: page.to_owned(), requested_at: asked };
    let body = json!(rows).to_string();
    desk.engine
        .imports()
        .import(GAMES, origin, &[(body.as_bytes(), None)], RequestOptions::default(), |_, _| {})
        .unwrap();
}

#[test]
fn two_pages_that_list_one_fixture_do_not_undo_each_other() {
    let desk = Desk::with(SITE);
    read(&desk, "days", "2026-09-26", &[row("M1", live(1, 0))]);
    for _ in 0..3 {
        read(&desk, "days", "2026-09-27", &[row("M1", finished(2, 0))]);
        read(&desk, "days", "2026-09-26", &[row("M1", live(1, 0))]);
        desk.expect("M1", "result", score(2, 0), from("site")).expect_result("M1", "unofficial", 2, false);
    }
}

#[test]
fn a_fixture_that_moves_to_another_days_page_takes_that_pages_status() {
    for first in [json!({"status": "postponed"}), with(live(1, 0), json!({"status": "abandoned"}))] {
        let desk = Desk::with(SITE);
        read(&desk, "days", "2026-09-27", &[row("M1", with(first, json!({"day": "2026-09-27"})))]);
        read(&desk, "days", "2026-09-28", &[row("M1", json!({"status": "scheduled", "day": "2026-09-28"}))]);
        read(&desk, "days", "2026-09-27", &[row("M2", live(0, 0))]);
        let shown = desk.wait("2m").expect_alerts(&[]).show("M1");
        assert_eq!(json!([shown["status"], shown["day"], shown["result"]]), json!(["scheduled", "2026-09-28", null]));
        read(&desk, "days", "2026-09-28", &[row("M1", live(0, 0))]);
        desk.expect("M1", "status", "live", from("site"));
    }
}

#[test]
fn the_last_score_of_a_page_that_has_dropped_a_fixture_is_not_taken_for_final_in_silence() {
    let desk = Desk::with(SITE);
    read(&desk, "now", "", &[row("M1", live(1, 0))]);
    read(&desk, "now", "", &[row("M2", live(0, 0))]);
    read(&desk, "days", "2026-09-27", &[row("M1", json!({"status": "finished"}))]);
    desk.wait("2m").expect_alerts(&["disagreement"]);
    read(&desk, "days", "2026-09-27", &[row("M1", finished(2, 0))]);
    desk.expect_alerts(&[]).expect("M1", "result", score(2, 0), from("site"));
}

#[test]
fn an_org_that_many_pages_name_keeps_few_of_them_and_none_takes_a_new_name_back() {
    let desk = Desk::with(SITE);
    let name_on = |day: u32, name: &str| {
        read(&desk, "days", &format!("2026-09-{day:02}"), &[row("org/ALD", json!({"name": name}))])
    };
    (1..=30).for_each(|day| name_on(day, "Alderlnd"));
    let seq = desk.seq();
    (1..=30).for_each(|day| name_on(day, "Alderlnd"));
    assert_eq!(desk.seq(), seq);

    name_on(20, "Alderland");
    for day in (1..=30).filter(|day| *day != 20) {
        name_on(day, "Alderlnd");
        desk.expect("org/ALD", "name", "Alderland", from("site"));
    }
    assert_eq!(desk.why("org/ALD")["fields"]["name"]["claims"][0]["inputs"].as_array().unwrap().len(), 5);
}
