//! What the log says at the level `debug`.

use std::process::Stdio;

use crate::support::shell::{BINARY, Ran};
use crate::support::*;

/// The span of each line of a log in JSON.
fn spans(log: &str) -> Vec<Value> {
    log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["span"].take()).collect()
}

#[test]
fn each_run_command_build_and_send_has_a_span() {
    let database = Database::new();
    let client = format!(
        "[[destination]]\ncode = 'news'\nurl = 'file://{}/news'\nfiles = ['live.json']\n",
        database.folder().display()
    );
    let debug = |line: &str| {
        let mut command = database.command(BINARY);
        command.args(line.split(' ')).args(["--log-level", "debug", "--log-format", "json"]);
        command
    };
    let applied = Ran::of(&mut debug("apply -"), &settings(&(sources(["feed"]) + &client)));
    assert_eq!(
        spans(&applied.stderr),
        [json!({"name": "command", "competition": GAMES, "kind": "apply", "by": "omnium/shell"})]
    );
    let imported = Ran::of(&mut debug("import games feed -"), &row("M1", live(1, 0)).to_string());
    assert_eq!(
        spans(&imported.stderr),
        [json!({"name": "run", "competition": GAMES, "source": "feed", "input": "", "id": 1})]
    );

    let mut server = debug("serve --listen 127.0.0.1:0").stderr(Stdio::piped()).spawn().unwrap();
    eventually("the file is delivered", || std::fs::read(database.folder().join("news/live.json")).ok());
    assert!(database.command("kill").arg(server.id().to_string()).status().unwrap().success());
    let served = spans(&std::io::read_to_string(server.stderr.take().unwrap()).unwrap());
    assert!(server.wait().unwrap().success());
    assert!(served.iter().any(|span| span["name"] == "build" && span["competition"] == GAMES), "{served:?}");
    let is_the_send =
        |span: &Value| span["name"] == "send" && span["destination"] == "news" && span["file"] == "live.json";
    assert!(served.iter().any(is_the_send), "{served:?}");
}
