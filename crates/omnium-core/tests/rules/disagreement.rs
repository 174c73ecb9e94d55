//! Sources that differ from what is published.

use crate::support::*;

fn pair(ours: Value, theirs: Value) -> Desk {
    let desk = Desk::with_sources(["high", "low"]);
    desk.claim("high", "M1", ours).claim("low", "M1", theirs);
    desk
}

#[test]
fn a_difference_that_lasts_raises_one_alert_with_both_values_until_they_agree() {
    let desk = pair(live(1, 0), live(2, 0));
    desk.wait("59s").expect_alerts(&[]).wait("2s").expect_alerts(&["disagreement"]);
    let text = "fixture/M1 result: low says home 2, away 0; published is home 1, away 0 (from high)";
    assert_eq!(desk.alerts()[0]["text"], text);
    desk.claim("low", "M1", live(3, 0))
        .expect_alerts(&["disagreement"])
        .claim("high", "M1", live(3, 0))
        .expect_alerts(&[]);
}

#[test]
fn a_source_that_only_lags_raises_nothing() {
    let desk = pair(live(0, 0), live(0, 0));
    for goals in 1..4 {
        desk.claim("high", "M1", live(goals, 0)).wait("40s").claim("low", "M1", live(goals, 0)).expect_alerts(&[]);
    }
}

#[test]
fn meaning_is_compared_and_only_the_parts_that_both_state() {
    let ours = json!({"start": "2026-09-27T19:00:00+09:00", "venue": "Hall A", "sides": sides(),
                      "result": [{"competitor": "home", "score": "1:46.10", "rank": 1}, {"competitor": "away", "score": "2"}]});
    let theirs = json!({"start": "2026-09-27T10:00:00Z", "venue": "The A Hall", "sides": [{"competitor": "away"}, {"label": "Winner QF1"}],
                        "result": [{"competitor": "away", "score": "2.0", "rank": 2}, {"competitor": "home", "score": "106.1"}]});
    let desk = pair(ours, theirs);
    desk.wait("1h").expect_alerts(&[]);
    desk.command(json!({"type": "set_setting", "key": "competition.compare", "value": ["venue"]}))
        .wait("1h")
        .expect_alerts(&["disagreement"]);
}

#[test]
fn a_dismissal_holds_for_that_pair_of_values_only() {
    pair(live(1, 0), live(2, 0))
        .wait("2m")
        .order("dismiss", "M1")
        .claim("low", "M1", live(2, 0))
        .wait("2m")
        .expect_alerts(&[])
        .claim("low", "M1", live(3, 0))
        .wait("2m")
        .expect_alerts(&["disagreement"]);
}

#[test]
fn a_source_that_is_not_listed_raises_nothing() {
    pair(live(1, 0), live(2, 0)).rank("result", &["high"]).wait("2m").expect_alerts(&[]);
}

#[test]
fn a_result_whose_competitors_are_not_the_line_ups_raises_one() {
    pair(live(1, 0), json!({"sides": [{"competitor": "home"}, {"competitor": "other"}]}))
        .wait("2m")
        .expect_alerts(&["disagreement"])
        .claim("low", "M1", json!({"sides": sides()}))
        .expect_alerts(&[]);
}
