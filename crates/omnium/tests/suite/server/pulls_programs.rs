//! Pulls from a scraper program.

use crate::support::shell::{BINARY, Ran};
use crate::support::upstream::*;
use crate::support::*;

fn desk(script: &str, rest: &str) -> Desk {
    let desk = Desk::today(&format!("limits.payload_mib = 1\n{}", site(rest)));
    desk.database.write("scrape", script);
    desk
}

#[test]
fn a_programs_output_is_run_on_a_timer() {
    let desk = desk("cat rows", "program = ['sh', 'scrape']\nevery = '250ms'");
    desk.database.write("rows", row("M1", live(1, 0)).to_string());
    let _server = Server::on(&desk.database);
    desk.wait_for_result("M1", score(1, 0));
    desk.database.write("rows", row("M1", live(2, 0)).to_string());
    desk.wait_for_result("M1", score(2, 0));
}

#[test]
fn a_records_text_is_one_argument_and_never_an_option() {
    let desk =
        desk("printf '%s|%s' $# \"$1\" > got; echo []", "program = ['sh', 'scrape', '{extra.id}']\neach = 'fixture'");
    desk.claim("site", "M1", json!({"extra": {"id": "a b; $(echo c)"}})).claim(
        "site",
        "M2",
        json!({"extra": {"id": "-x"}}),
    );
    assert!(desk.database.omnium("pull games site").stderr.contains("would take for an option"));
    assert_eq!(std::fs::read_to_string(desk.database.folder().join("got")).unwrap(), "1|a b; $(echo c)");
}

#[test]
fn a_program_that_fails_changes_nothing_and_its_last_words_hold_no_secret() {
    let script = format!("echo '{}'; echo \"no table for $KEY$OTHER\" >&2; exit 4", row("M1", live(1, 0)));
    let desk = desk(&script, "program = ['sh', 'scrape']\nenv.KEY = 'env:SITE_KEY'");
    let mut command = desk.database.command(BINARY);
    let ran = Ran::of(command.args(["pull", "games", "site"]).envs([("SITE_KEY", "s3cr3t"), ("OTHER", "other")]), "");
    assert!(ran.stderr.contains("exit status: 4: no table for [secret]\n"), "{ran:#?}");
    assert_eq!(desk.show("M1"), Value::Null);
    assert!(!desk.wait_for_alerts(&["run_failed", "source_quiet"]).to_string().contains("s3cr3t"));
}

#[test]
fn a_program_and_its_children_are_killed_at_the_time_limit() {
    let desk = desk("sleep 100 & echo $! > child; wait", "program = ['sh', 'scrape']\ntimeout = '2s'");
    assert!(desk.database.omnium("pull games site").stderr.contains("sh was killed after 2s"));
    let child = std::fs::read_to_string(desk.database.folder().join("child")).unwrap();
    let state = || std::fs::read_to_string(format!("/proc/{}/stat", child.trim()));
    eventually("the child has ended", || (!state().is_ok_and(|state| !state.contains(") Z"))).then_some(()));
}

#[test]
fn a_program_that_prints_without_end_stops_at_the_inputs_limit() {
    assert!(desk("yes", "program = ['sh', 'scrape']").database.omnium("pull games site").stderr.contains("than 1 MiB"));
}
