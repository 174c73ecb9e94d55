//! Settings files, and settings changed live.

use omnium_core::settings::SettingsFile;

use crate::support::*;

fn set(key: &str, value: impl Into<Value>) -> Value {
    json!({"type": "set_setting", "key": key, "value": value.into()})
}

fn in_force(desk: &Desk) -> Value {
    desk.engine.settings(GAMES).unwrap().saved.document.clone()
}

#[test]
fn apply_keeps_live_changes_and_lists_them_until_the_file_changes_that_key() {
    let file = |rest: &str| format!("auto_switch = false\n{rest}{}", sources(["a", "b"]));
    let desk = Desk::with(&file("disagree_after = '1m'"));
    desk.command(set("competition.auto_switch", true))
        .command(set("competition.disagree_after", "5m"))
        .rank("result", &["b"]);
    let applied = desk.apply(&file("disagree_after = '2m'")).unwrap();
    assert_eq!(column(&to_value(applied.kept), "key"), json!(["competition.auto_switch", "priority.result"]));
    assert_eq!(in_force(&desk)["competition"], json!({"code": "games", "auto_switch": true, "disagree_after": "2m"}));
    assert_eq!(in_force(&desk)["priority"], json!({"result": ["b"]}));
}

#[test]
fn applying_the_same_file_or_its_export_logs_nothing() {
    let desk = Desk::with_sources(["a"]);
    desk.apply(&sources(["a"])).unwrap();
    let exported = SettingsFile::read(&desk.engine.settings(GAMES).unwrap().to_toml(), &omnium_connect::check).unwrap();
    assert_eq!(desk.engine.apply(&person("admin"), exported, Default::default()).unwrap().reply.seq, 1);
}

#[test]
fn a_source_can_be_added_and_changed_live() {
    let desk = Desk::with_sources(["a"]);
    desk.command(set("source.late", json!({"order": "arrival"}))).command(set("source.late.quiet_after", "1m"));
    desk.claim("late", "M1", json!({"venue": "A"})).wait("2m").expect_alerts(&["source_quiet"]);
    desk.command(set("source.late.quiet_after", Value::Null)).expect_alerts(&[]);
}

#[test]
fn trust_approval_privacy_and_destinations_are_an_admins_by_whatever_key() {
    let desk = Desk::with_sources(["a"]);
    let client = json!({"url": "file:///srv/feeds", "files": ["*"]});
    for command in [
        set("competition.trusted", json!(["a"])),
        set("competition.second_approval", true),
        set("competition.public", true),
        set("destination.news", client),
        set("competition", json!({"code": "games"})),
    ] {
        desk.refuses("supervisor", command.clone(), Code::Forbidden);
        desk.by("admin", command).unwrap();
    }
}

#[test]
fn a_bad_live_setting_is_refused() {
    let desk = Desk::with_sources(["a"]);
    for (key, value) in [
        ("competition.auto_swich", json!(true)),
        ("competition.auto_switch", json!("yes")),
        ("competition.code", json!("x")),
        ("source.b.order", json!("time")),
        ("", json!(1)),
    ] {
        desk.refuses("admin", set(key, value), Code::Invalid);
    }
}

#[test]
fn a_fault_in_a_file_names_its_line_its_cause_and_the_mend() {
    let input = "[[source]]\ncode = 's'\n[[source.input]]\ncode = 'i'\n[source.input.fixture]\n";
    let faulty = [
        "timezon = 'UTC'".to_owned(),
        "timezone = 'Tokyo'".to_owned(),
        "name = 'unclosed".to_owned(),
        "trusted = ['nobody']".to_owned(),
        "disagree_after = 60".to_owned(),
        "[[source]]\ncode = 'hand'".to_owned(),
        "[[source]]\ncode = 'a'\n[[source]]\ncode = 'A'".to_owned(),
        "[[source]]\ncode = 'agency'\n[priority]\nresult = ['agncy']".to_owned(),
        "[[destination]]\ncode = 'd'\nurl = 'file:///x'\nfiles = ['medals.json']".to_owned(),
        "[[destination]]\ncode = 'd'\nurl = 'sftp://me:hunter2@host/x'\nfiles = ['*']".to_owned(),
        "[[destination]]\ncode = 'd'\nurl = 'sftp://me@host/x'\nfiles = ['*']\npassword = 'hunter2'".to_owned(),
        format!("{input}venue = 'hall'"),
        format!("{input}key = 'id'\nvenu = 'hall'"),
        format!("{input}key = 'id'\nvenue = 'Pitch 1'"),
        format!("{input}key = 'id'\nvenue = 'hall | uper'"),
        format!("{input}key = 'id'\nstatus = \"state | code('states')\""),
        format!("{input}key = 'id'\n[source.input.fixture.result]\ncompetitor = 'who'\npoints = 'goals'"),
    ];
    let message = |rest: &String| {
        let text = settings(rest);
        let (line, fault) = SettingsFile::read(&text, &omnium_connect::check).unwrap_err();
        assert!(!format!("{fault:?}").contains("hunter2"));
        format!("{}\n    {}\n    {}\n", text.lines().nth(line.unwrap() - 1).unwrap(), fault.cause, fault.hint)
    };
    insta::assert_snapshot!(faulty.iter().map(message).collect::<String>());
}
