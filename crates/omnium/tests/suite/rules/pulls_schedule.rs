//! Which pages are read when, with a clock that the test moves. No server runs, so no URL here is ever asked.

use omnium_core::operations::pull::PullOutcome;
use omnium_engine::imports::{PullKey, PullSchedule};

use crate::support::upstream::site;
use crate::support::*;

const BY_FIXTURE: &str = "url = '{env:SITE}/{fixture}'\neach = 'fixture'\nevery = '30s'";

struct Puller {
    desk: Desk,
    key: PullKey,
    schedule: PullSchedule,
}

fn read() -> PullOutcome {
    PullOutcome::Read { etag: None }
}

fn failed() -> PullOutcome {
    PullOutcome::Failed { error: "the server answered 500".to_owned(), retry_after: None }
}

impl Puller {
    fn of(competition: &str, pull: &str) -> Self {
        let desk =
            Desk::with(&format!("disagree_after = '999h'\n{competition}\n{}{}", site(pull), sources(["agency"])));
        let key = PullKey::of(&desk.engine.settings(GAMES).unwrap().pulled("site").unwrap());
        Self { schedule: PullSchedule::new(key.clone()), key, desk }
    }

    /// Waits, reads each page that is due, and gives their labels.
    fn after(&mut self, time: &str, answer: impl Fn(&Desk, &str) -> PullOutcome) -> Vec<String> {
        let engine = &self.desk.wait(time).engine;
        let due = self.schedule.due(engine, usize::MAX).unwrap();
        for due in &due {
            engine
                .imports()
                .record_pull(&self.key, &due.page, engine.now(), answer(&self.desk, &due.page.label))
                .unwrap();
        }
        due.into_iter().map(|due| due.page.label).collect()
    }

    /// The number of readings in some hours, looked for each half hour, while the site says `fields`.
    fn through(&mut self, hours: usize, fields: &Value) -> usize {
        let answer = |desk: &Desk, label: &str| {
            desk.claim("site", label, fields.clone());
            read()
        };
        (0..hours * 2).map(|_| self.after("30m", answer).len()).sum()
    }
}

#[test]
fn a_result_that_the_site_corrects_within_the_settle_window_arrives() {
    let mut puller = Puller::of("trusted = ['site']", BY_FIXTURE);
    puller.desk.claim("site", "M1", live(0, 0));
    let days = [24, 24, 23].map(|hours| puller.through(hours, &official(1, 0)));
    assert!(days[0] > days[1] && days[1] >= days[2] && days[2] > 0, "{days:?}");
    assert!(puller.through(2, &official(1, 2)) > 0);
    puller.desk.expect("M1", "result", score(1, 2), from("site")).expect_result("M1", "official", 3, true);
    assert_eq!(puller.through(24, &official(9, 9)), 0);
    puller.desk.command(json!({"type": "reread", "source": "site"}));
    assert_eq!([puller.after("1s", |_, _| read()), puller.after("9h", |_, _| read())], [vec!["M1"], vec![]]);
}

#[test]
fn a_finished_fixture_is_read_for_as_long_as_the_source_does_not_call_it_official() {
    let mut puller = Puller::of("", BY_FIXTURE);
    puller.desk.claim("site", "M1", finished(1, 0)).order("make_official", "M1");
    assert_eq!([0; 4].map(|_| puller.after("100h", |_, _| read()).len()), [1; 4]);
}

#[test]
fn a_fixture_is_read_at_full_pace_from_its_start_or_as_soon_as_anyone_calls_it_live() {
    let mut puller = Puller::of("", BY_FIXTURE);
    for (name, start) in [("later", "2026-09-30T10:00:00Z"), ("now", "2026-09-27T10:00:00Z")] {
        puller.desk.claim("agency", name, json!({"start": start}));
    }
    assert_eq!(puller.after("1s", |_, _| read()), ["now", "later"]);
    assert_eq!([puller.after("29s", |_, _| read()), puller.after("1s", |_, _| read())], [vec![], vec!["now"]]);
    puller.desk.claim("agency", "later", live(0, 0));
    assert_eq!(puller.after("1s", |_, _| read()), ["later"]);
}

#[test]
fn a_day_is_the_competitions_own_and_stays_in_play_while_a_fixture_of_it_is() {
    let days = "url = '{env:SITE}/{day}'\neach = 'day'\ndays = ['2026-09-20', '2026-09-29']";
    let mut puller = Puller::of("timezone = 'Asia/Tokyo'", days);
    assert_eq!(puller.after("9h", |_, _| read()).len(), 10);
    assert_eq!(puller.after("1m", |_, _| read()), ["2026-09-28"]);
    puller.desk.claim("agency", "M1", with(live(0, 0), json!({"day": "2026-09-27"})));
    assert_eq!(puller.after("1m", |_, _| read()), ["2026-09-27", "2026-09-28"]);
    assert!(puller.after("7h", |_, _| read()).iter().all(|day| day.as_str() >= "2026-09-25"));
}

#[test]
fn a_failed_page_makes_the_input_quiet_on_its_own_fixture_only_and_offers_a_take_over() {
    let mut puller = Puller::of("", BY_FIXTURE);
    for name in ["M1", "M2"] {
        puller.desk.claim("site", name, live(1, 0)).claim("agency", name, live(2, 0));
    }
    puller.after("1s", |_, label| if label == "M1" { failed() } else { read() });
    let alerts = puller.desk.alerts();
    assert_eq!(column(&alerts, "subject"), json!(["source/site", "fixture/M1"]));
    assert_eq!(alerts[1]["offer"]["source"], "agency");
    assert_eq!(puller.after("10s", |_, _| read()), ["M1"]);
    puller.desk.expect_alerts(&[]);
}

#[test]
fn a_failed_page_that_is_no_longer_read_keeps_no_alert_open() {
    let mut puller = Puller::of("", BY_FIXTURE);
    puller.desk.claim("site", "M1", finished(1, 0));
    puller.after("1s", |_, _| failed());
    puller.desk.expect_alerts(&["source_quiet"]).order("hide", "M1");
    puller.after("1s", |_, _| read());
    puller.desk.expect_alerts(&[]);
}

#[test]
fn an_answer_with_nothing_new_is_a_sign_of_life() {
    let mut puller = Puller::of("", "url = 'env:SITE'");
    puller.desk.command(json!({"type": "set_setting", "key": "source.site.quiet_after", "value": "90s"}));
    puller.key = PullKey::of(&puller.desk.engine.settings(GAMES).unwrap().pulled("site").unwrap());
    puller.schedule = PullSchedule::new(puller.key.clone());
    puller.after("80s", |_, _| read());
    puller.desk.wait("80s").expect_alerts(&[]).wait("11s").expect_alerts(&["source_quiet"]);
}
