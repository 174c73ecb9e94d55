//! Passwords, tokens and their ends.

use omnium_core::model::sender::{Role, Sender};

use crate::support::*;

const PASSWORD: &str = "correct horse";

fn desk() -> Desk {
    let desk = Desk::with_sources(["feed"]);
    desk.engine.access().add_user(&Sender::Shell, "Night", Role::Operator, Some(PASSWORD)).unwrap();
    desk
}

fn sign_in(desk: &Desk, name: &str, password: &str) -> Result<String, Code> {
    sign_in_from("192.0.2.1", desk, name, password)
}

fn sign_in_from(address: &str, desk: &Desk, name: &str, password: &str) -> Result<String, Code> {
    let session = desk.engine.access().sign_in(name, password, address.parse().unwrap());
    session.map(|session| session.token).map_err(|refusal| refusal.code)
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
fn wrong_passwords_shut_out_only_their_own_address_and_that_is_logged() {
    let desk = desk();
    for (guesser, neighbour) in [("192.0.2.7", "::ffff:192.0.2.7"), ("2001:db8::1", "2001:db8::2")] {
        for _ in 0..5 {
            assert_eq!(sign_in_from(guesser, &desk, "night", "guess"), Err(Code::Unauthenticated));
        }
        sign_in_from("198.51.100.4", &desk, "night", PASSWORD).unwrap();
        assert_eq!(sign_in_from(neighbour, &desk, "night", PASSWORD), Err(Code::TooManyAttempts));
    }
    let log = desk.database.omnium("user log").ok();
    assert!(log.contains("192.0.2.7") && log.contains("2001:db8::1"), "{log}");
}

#[test]
fn an_address_in_a_header_counts_only_from_a_trusted_proxy() {
    let desk = desk();
    for (name, flags, status) in [("first", &[][..], 429), ("second", &["--trusted-proxy", "127.0.0.1"], 401)] {
        let server = Server::start(desk.database.command(shell::BINARY).arg("serve").args(flags));
        let guess = |address: &str| {
            let call = server.call("POST", "/v1/sessions").header("x-forwarded-for", address);
            call.send(json!({"name": name, "password": "guess"})).status
        };
        for number in 0..5 {
            guess(&format!("203.0.113.{number}, 192.0.2.7"));
        }
        assert_eq!([guess("192.0.2.7"), guess("192.0.2.8")], [429, status]);
    }
}

#[test]
fn changes_to_users_and_tokens_are_recorded_with_who_made_them() {
    let Site { server, desk, admin, .. } = &Site::new();
    let before = server.get(admin, "/v1/access_log").ok()["items"].as_array().unwrap().len();
    desk.database.piped(PASSWORD, "user add day --role viewer --password-stdin --as admin").ok();
    let token = desk.database.omnium("token create --user day").ok();
    server.get(token.trim(), "/v1/access_log").problem(403, "forbidden");
    assert_eq!(desk.database.omnium("user set day --role admin --as day").status, 1);
    desk.database.omnium("user set day --role operator --as admin").ok();
    desk.database.omnium(&format!("token revoke {} --as admin", token.trim())).ok();

    let log = server.get(admin, "/v1/access_log").ok();
    let entries = &log["items"].as_array().unwrap()[before..];
    let entries = json!(entries);
    assert_eq!(column(&entries, "type"), json!(["user_added", "token_created", "user_changed", "token_revoked"]));
    assert_eq!(column(&entries, "by"), json!(["admin", "omnium/shell", "admin", "admin"]));

    assert!(!log.to_string().contains(PASSWORD) && !log.to_string().contains(token.trim()));
}

#[test]
fn a_person_without_a_password_cannot_sign_in() {
    let desk = desk();
    desk.engine.access().add_user(&Sender::Shell, "robot", Role::Admin, None).unwrap();
    for password in ["", "no one has this password"] {
        assert_eq!(sign_in(&desk, "robot", password), Err(Code::Unauthenticated));
    }
}

#[test]
fn a_session_ends_with_time_or_a_new_password_and_a_token_when_its_person_is_disabled() {
    let desk = desk();
    let works = |token: &str| desk.engine.access().authenticate(token).is_ok();
    let token = desk.engine.access().create_user_token(&Sender::Shell, "night").unwrap();
    let first = sign_in(&desk, "night", PASSWORD).unwrap();
    let second = sign_in(desk.wait("12h"), "night", PASSWORD).unwrap();
    assert_eq!([&token, &first, &second].map(|token| works(token)), [true, false, true]);
    desk.database.piped("another horse", "user set night --password-stdin --role viewer").ok();
    assert!(
        !works(&second) && desk.engine.access().authenticate(&token).unwrap().sender.require(Role::Scorer, "").is_err()
    );
    desk.database.omnium("user disable night").ok();
    assert_eq!(sign_in(&desk, "night", "another horse"), Err(Code::Unauthenticated));
    desk.database.omnium("user enable night").ok();
    assert!(!works(&token) && sign_in(&desk, "night", "another horse").is_ok());
}

#[test]
fn the_database_holds_no_password_and_no_token() {
    let desk = desk();
    let tokens = [
        sign_in(&desk, "night", PASSWORD).unwrap(),
        desk.engine.access().create_source_token(&Sender::Shell, GAMES, "feed").unwrap(),
    ];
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
        assert_eq!(desk.engine.access().add_user(&Sender::Shell, name, Role::Viewer, password).unwrap_err().code, code);
    }
}
