//! The scorer app.

use super::site;
use crate::support::browser::Browser;
use crate::support::hosts::net::{Passes, Relay};
use crate::support::*;

const HOME: &str = "[data-side=home]";
const AWAY: &str = "[data-side=away]";

fn fixture(site: &Site, id: &str, sport: &str) {
    site.desk.claim("feed", id, json!({"sport": sport, "sides": sides()}));
}

#[test]
fn a_scorer_who_goes_offline_scores_ten_points_reloads_and_comes_back_has_each_counted_once() {
    let site = site("", "");
    fixture(&site, "B1", "badminton");
    site.add_person("scorer");
    let relay = Relay::to(site.server.address.rsplit(':').next().unwrap().parse().unwrap());
    let page = Browser::at(&format!("http://127.0.0.1:{}", relay.port));
    page.sign_in("scorer").sees("Choose your fixture").open("score/B1").press("Start").sees_in("#standing", "Live");
    page.sees_in("#app[data-offline=ready]", "Point");
    let points = || {
        site.desk.show("B1")["actions"].as_array().unwrap().iter().filter(|action| action["type"] == "point").count()
    };

    // The first point lands, and its answer does not.
    relay.pass(Passes::Requests);
    page.press_in(HOME, "Point");
    eventually("it has landed", || (points() == 1).then_some(()));
    relay.pass(Passes::Nothing);
    for side in [HOME, AWAY, HOME, HOME, AWAY, HOME, AWAY, HOME, HOME, AWAY] {
        page.press_in(side, "Point");
    }
    page.press("Undo: Point, Brevia").sees("Offline · 10 waiting");
    page.reload().sees("Offline · 10 waiting").sees_in(HOME, "+7 waiting");
    assert_eq!(points(), 1);

    relay.pass(Passes::All);
    page.sees("All sent").sees_in(&format!("{HOME} .detail"), "7").reload().sees("All sent");
    assert_eq!((points(), site.desk.show("B1")["result"][1]["periods"][0]["score"].take()), (10, json!("3")));
}

#[test]
fn each_family_of_sports_is_scored_to_its_result() {
    let site = site("", "");
    [("T", "basketball"), ("S", "tennis"), ("C", "cricket"), ("B", "judo"), ("M", "swimming")]
        .iter()
        .for_each(|(id, sport)| fixture(&site, id, sport));
    let page = site.browser("scorer");
    let start = |id: &str| page.open(&format!("score/{id}")).press("Start");
    start("T")
        .press_in(HOME, "Three pointer")
        .press("Next period")
        .press_in(AWAY, "Free throw")
        .press("End")
        .sees("Finished");
    start("S")
        .press_in(HOME, "Point")
        .sees_in(HOME, "[15]")
        .press_in(AWAY, "More")
        .press_in(AWAY, "Retires")
        .sees("Finished");
    start("C")
        .press_in(HOME, "Begin innings")
        .fill("Batter", "Opener")
        .press("4")
        .press("Wide")
        .press("Bowled")
        .sees_in(HOME, "5/1");
    start("B").press_in(AWAY, "Ippon").sees("Finished");
    start("M")
        .fill_in(HOME, "Mark", "52.04")
        .press_in(HOME, "Enter")
        .fill_in(AWAY, "Mark", "51.20")
        .press_in(AWAY, "Enter")
        .press("End")
        .sees("Finished");
    let lines = ["T", "S", "C", "B", "M"].map(|id| scoreline(&site.desk.show(id))).join("\n");
    insta::assert_snapshot!(lines);
}

#[test]
fn a_scorer_who_joins_late_starts_from_the_published_actions_and_their_heartbeats_are_heard() {
    let site = site("", "[priority]\nplay = ['court', 'feed']");
    let goal = |id, side| json!({"id": id, "type": "goal", "competitor": side});
    site.desk.claim(
        "feed",
        "H1",
        json!({"actions": [{"id": "s", "type": "start"}, goal("g1", "home"), goal("g2", "away")]}),
    );
    let page = site.browser("scorer");
    page.open("score/H1").sees("Undo: Goal, Brevia").press_in(HOME, "Goal").sees_in(&format!("{HOME} .score"), "2");
    assert_eq!(
        (site.desk.why("H1")["fields"]["actions"]["source"].take(), page.text_of(".score")),
        (json!("court"), "2 1".to_owned())
    );
    page.press("Undo: Goal, Alderland").press("Undo: Goal, Brevia").sees_in(&format!("{AWAY} .score"), "0");

    site.desk.claim(
        "feed",
        "H1",
        json!({"actions": [{"id": "s", "type": "start"}, with(goal("g1", "home"), void("g1")), goal("g3", "away")]}),
    );
    site.desk.command(json!({"type": "take_over", "record": "fixture/H1", "source": "feed", "groups": ["play"]}));
    page.press("Carry on from the published ones").sees("Undo: Goal, Brevia").sees("All sent");
    site.desk.order("switch_back", "H1").expect("H1", "result", score(0, 1), from("derived"));
    let heard = || site.desk.read(|txn| txn.inputs())[1]["heard"].take();
    let last_action = heard();
    eventually("it beats", || (heard() != last_action).then_some(()));
}

#[test]
fn a_refused_action_stays_on_the_device_to_mend_and_a_double_entry_is_warned_of() {
    let site = site(
        "",
        "shared = true\ninput = [{ code = 'clock', actions = ['start', 'goal', 'mark'] }, { code = 'bench', actions = ['goal'] }]",
    );
    fixture(&site, "M", "swimming");
    let page = site.browser("scorer");
    page.open("score/M")
        .press("Start")
        .fill_in(HOME, "Mark", "fast")
        .press_in(HOME, "Enter")
        .sees("\"fast\" is not a mark");
    page.fill_in(AWAY, "Mark", "51.20").press_in(AWAY, "Enter").reload().sees("Refused · 2 waiting");
    page.open("score/H1").press("Actions of M still wait on this device. Open it to send them.");
    page.fill_in("#warnings", "mark", "50.10").press("Send it again").sees("All sent");
    assert_eq!(column(&site.desk.show("M")["result"], "score"), json!(["50.10", "51.20"]));

    page.open("score/H1").press("Start").press_in(HOME, "Goal").sees_in(&format!("{HOME} .score"), "1");
    // The two must come within moments of each other, which this desk's clock makes sure of.
    let goal = json!([{"id": "b1", "type": "goal", "competitor": "home"}]);
    site.desk.by("scorer-2", json!({"type": "add_actions", "record": "fixture/H1", "source": "court/bench", "device": "b", "number": 1, "actions": goal})).unwrap();
    page.sees_in("#warnings", "double entry").press("Undo: Goal, Alderland").sees_no("#warnings > *");
}
