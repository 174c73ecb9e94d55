use crate::support::*;

#[test]
fn a_fencer_wins_at_fifteen_touches() {
    let desk = Desk::with(SCORERS);
    let bout = desk.begin("M1", "fencing", json!({}));
    bout.times(14, by("home", "touch")).times(3, by("away", "touch")).enter(by("away", "red_card"));
    bout.expect("finished: home 15 won, away 3; won on points").is_refused(by("away", "touch"), "the bout is over");
}

#[test]
fn two_waza_ari_win_at_judo_and_three_shido_lose() {
    let desk = Desk::with(SCORERS);
    let bout = desk.begin("M1", "judo", json!({}));
    bout.times(2, by("away", "waza_ari")).expect("finished: home 0, away 20 won; won by waza ari");
    let bout = desk.begin("M2", "judo", json!({}));
    bout.enter(by("home", "waza_ari")).times(3, by("home", "shido"));
    bout.expect("finished: home 10, away 0 won; won on penalties");
}

#[test]
fn a_wrestler_wins_by_a_fall_though_behind_and_when_level_by_the_better_move() {
    let desk = Desk::with(SCORERS);
    let bout = desk.begin("M1", "wrestling", json!({}));
    bout.times(3, by("home", "takedown")).enter(by("away", "fall")).expect("finished: home 6, away 0 won; won by fall");
    let bout = desk.begin("M2", "wrestling", json!({}));
    bout.times(2, by("home", "takedown")).enter(by("away", "takedown")).times(2, by("away", "step_out"));
    bout.enter(act("end")).expect("finished: home 4 won, away 4; won on criteria");
}

#[test]
fn boxing_is_decided_by_the_judges_cards_or_by_a_stoppage() {
    let desk = Desk::with(SCORERS);
    let card = |side, judge: u32| with(by(side, "judge"), json!({"judge": judge, "round": 1}));
    let bout = desk.begin("M1", "boxing", json!({}));
    bout.enter(json!([card("home", 1), card("away", 2), card("home", 3)]));
    bout.is_refused(card("away", 3), "has scored round 1 already");
    bout.enter(act("end")).expect("finished: home 2 won, away 1; won by split decision");
    let bout = desk.begin("M2", "boxing", json!({}));
    bout.enter(json!([card("home", 1), by("away", "stoppage")]))
        .expect("finished: home 1, away 0 won; won by stoppage");
}

#[test]
fn taekwondo_is_won_on_rounds_and_not_on_their_sum() {
    let desk = Desk::with(SCORERS);
    let bout = desk.begin("M1", "taekwondo", json!({}));
    bout.times(4, by("away", "head_kick")).times(1, by("home", "punch")).enter(act("end_round"));
    bout.is_refused(act("end_round"), "the round is level");
    bout.enter(json!([by("away", "gam_jeom"), act("end_round")])).expect("finished: home 2 won, away 1; won on rounds");
}

#[test]
fn a_double_touch_scores_for_both_but_not_at_fourteen_all() {
    let desk = Desk::with(SCORERS);
    let bout = desk.begin("M1", "fencing", json!({}));
    bout.times(20, act("double_touch")).expect("live: home 14, away 14");
}
