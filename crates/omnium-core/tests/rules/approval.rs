//! Second approval.

use crate::support::*;

fn desk() -> Desk {
    Desk::with(&format!("second_approval = true\ntrusted = ['timing']{}", sources(["timing"])))
}

fn approve() -> Value {
    json!({"type": "approve_result", "record": "fixture/M1"})
}

fn waiting(desk: &Desk) -> Value {
    column(&desk.approvals(), "type")
}

fn locked() -> Desk {
    let desk = desk();
    desk.claim("timing", "M1", official(1, 0)).expect_result("M1", "unofficial", 1, false).command(approve());
    desk.expect_result("M1", "official", 2, false);
    desk
}

#[test]
fn making_official_waits_for_another_person() {
    let desk = desk();
    desk.claim("timing", "M1", finished(1, 0));
    let reply = desk.by("supervisor", json!({"type": "make_official", "record": "fixture/M1"})).unwrap();
    assert!(reply.waiting && reply.changes.is_empty());
    desk.refuses("supervisor", approve(), Code::SamePerson);
    desk.by("supervisor-2", approve()).unwrap();
    assert_eq!(waiting(desk.expect_result("M1", "official", 2, false)), json!([]));
}

#[test]
fn a_waiting_edit_is_no_claim_until_it_is_approved() {
    let desk = locked();
    desk.edit("M1", json!({"result/home/score": "2"})).expect("M1", "result", score(1, 0), from("timing"));
    assert_eq!((desk.overrides(), waiting(&desk)), (json!([]), json!(["edit"])));
    desk.by("supervisor-2", approve()).unwrap();
    desk.expect("M1", "result", score(2, 0), from("hand")).expect_result("M1", "official", 3, true);
    assert_eq!(column(&desk.overrides(), "by"), json!(["supervisor"]));
}

#[test]
fn what_waits_lapses_if_the_result_changes() {
    let desk = desk();
    desk.claim("timing", "M1", finished(1, 0)).order("make_official", "M1").claim("timing", "M1", finished(2, 0));
    desk.refuses("supervisor-2", approve(), Code::WrongState);
}

#[test]
fn reopening_and_a_sources_correction_wait_too_and_can_be_rejected() {
    let desk = locked();
    assert_eq!(waiting(desk.claim("timing", "M1", official(2, 0))), json!(["correct"]));
    assert_eq!(waiting(desk.order("reject_result", "M1").claim("timing", "M1", official(2, 0))), json!([]));
    desk.order("reopen", "M1").expect("M1", "result", score(1, 0), from("timing"));
    desk.by("supervisor-2", approve()).unwrap();
    desk.expect_result("M1", "unofficial", 3, true).expect("M1", "result", score(2, 0), from("timing"));
}

#[test]
fn a_word_that_reopen_ended_stays_ended_when_another_is_rejected() {
    let desk = locked();
    desk.order("reopen", "M1").by("supervisor-2", approve()).unwrap();
    desk.claim("timing", "M1", official(2, 0)).order("reject_result", "M1").claim("timing", "M1", official(1, 0));
    assert_eq!(waiting(&desk), json!([]));
}

#[test]
fn a_request_that_waits_is_not_replaced_whoever_sends_another() {
    let desk = locked();
    desk.edit("M1", json!({"result/home/score": "2"}));
    for person in ["supervisor", "supervisor-2", "admin"] {
        let edit = json!({"type": "edit", "record": "fixture/M1", "set": {"result/away/score": "1"}});
        desk.refuses(person, edit, Code::Conflict);
        desk.refuses(person, json!({"type": "reopen", "record": "fixture/M1"}), Code::Conflict);
    }
    desk.claim("timing", "M1", official(5, 0)).by("supervisor-2", approve()).unwrap();
    desk.expect("M1", "result", score(2, 0), from("hand"));
}
