//! Passwords, tokens and their ends.

use omnium_core::sender::Role;

use crate::support::*;

const PASSWORD: &str = "correct horse";

fn desk() -> Desk {
    let desk = Desk::with_sources(["feed"]);
    desk.engine.add_user("Night", Role::Operator, Some(PASSWORD)).unwrap();
    desk
}

fn sign_in(desk: &Desk, name: &str, password: &str) -> Result<String, Code> {
    desk.engine.sign_in(name, password).map(|session| session.token).map_err(|refusal| refusal.code)
}

#[test]
fn a_person_signs_in_and_is_logged_under_their_own_name() {
    let Site { server, desk, .. } = &Site::new();
    desk.database.piped(&format!("{PASSWORD}\n"), "user add night --role operator --password-stdin").ok();
    let attempt = |password| server.post("", "/v1/sessions", json!({"name": "night", "password": password}));
    attempt("wrong horse").problem(401, "unauthenticated");
    let token = attempt(PASSWORD).ok()["token"].as_str().unwrap().to_owned();
    server.post(&token, "commands", json!({"type": "hide", "record": "fixture/M1"})).ok();
    assert_eq!(column(&server.get(&token, "log?after=2").ok()["items"], "by"), json!(["night"]));
    (0..5).for_each(|_| drop(attempt("wrong horse")));
    assert!(attempt(PASSWORD).headers.contains_key("retry-after"));
    assert!(!server.log.lock().unwrap().contains("horse"));
}

#[test]
fn five_wrong_attempts_close_a_name_for_a_time_whether_or_not_it_exists() {
    let desk = desk();
    for name in ["night", "nobody"] {
        (0..5).for_each(|_| assert_eq!(sign_in(&desk, name, "guess"), Err(Code::Unauthenticated)));
        assert_eq!(sign_in(&desk, &name.to_uppercase(), PASSWORD), Err(Code::TooManyAttempts));
    }
    sign_in(desk.wait("15m"), "night", PASSWORD).unwrap();
}

#[test]
fn a_person_without_a_password_cannot_sign_in() {
    let desk = desk();
    desk.engine.add_user("robot", Role::Admin, None).unwrap();
    for password in ["", "no one has this password"] {
        assert_eq!(sign_in(&desk, "robot", password), Err(Code::Unauthenticated));
    }
}

#[test]
fn a_session_ends_with_time_or_a_new_password_and_a_token_when_its_person_is_disabled() {
    let desk = desk();
    let works = |token: &str| desk.engine.authenticate(token).is_ok();
    let (token, first) = (desk.engine.create_user_token("night").unwrap(), sign_in(&desk, "night", PASSWORD).unwrap());
    let second = sign_in(desk.wait("12h"), "night", PASSWORD).unwrap();
    assert_eq!([&token, &first, &second].map(|token| works(token)), [true, false, true]);
    desk.database.piped("another horse", "user set night --password-stdin --role viewer").ok();
    assert!(!works(&second) && desk.engine.authenticate(&token).unwrap().sender.require(Role::Scorer, "").is_err());
    desk.database.omnium("user disable night").ok();
    assert_eq!(sign_in(&desk, "night", "another horse"), Err(Code::Unauthenticated));
    desk.database.omnium("user enable night").ok();
    assert!(!works(&token) && sign_in(&desk, "night", "another horse").is_ok());
}

#[test]
fn the_database_holds_no_password_and_no_token() {
    let desk = desk();
    let tokens = [sign_in(&desk, "night", PASSWORD).unwrap(), desk.engine.create_source_token(GAMES, "feed").unwrap()];
    sign_in(&desk, PASSWORD, "typed in the wrong box").unwrap_err();
    let stored = desk.database.dump(&["account", "token", "sign_in_attempt"]);
    assert!(
        stored.contains("$argon2id$")
            && !stored.contains(PASSWORD)
            && tokens.iter().all(|token| !stored.contains(&token[4..]))
    );
}

#[test]
fn a_name_that_is_taken_or_could_pass_for_a_source_is_refused() {
    let desk = desk();
    for (name, password, code) in
        [("NIGHT", None, Code::Conflict), ("source/feed", None, Code::Invalid), ("day", Some("short"), Code::Invalid)]
    {
        assert_eq!(desk.engine.add_user(name, Role::Viewer, password).unwrap_err().code, code);
    }
}
