//! `omnium draft`.

use super::workbooks::workbook;
use crate::support::*;

const MATCHES: &str = "\
Harbour Games
Match No;Date;Kick-off (local);State;Home Team;Away Team;Home Goals;Away Goals;Referee
M1;27/09/2026;19:00;FT;home;away;2;1;Lee
M2;28/09/2026;;VAR;away;home;;;Kim
";

/// The draft, and a desk that has it for its settings and has imported the sample.
fn drafted(name: &str, sample: impl AsRef<[u8]>) -> (String, Desk) {
    let database = Database::new();
    let draft = database.write(name, &sample).omnium(&format!("draft {name} --db none.db")).ok();
    assert!(!database.folder().join("none.db").exists());
    let desk = Desk::with(&(sources(["site"]) + &draft));
    desk.load("site", sample);
    (draft, desk)
}

#[test]
fn a_draft_says_what_it_guessed_and_what_it_left() {
    let (draft, desk) = drafted("Matches.csv", MATCHES);
    insta::assert_snapshot!(draft);
    desk.expect("M1", "start", "2026-09-27T19:00:00Z", from("site")).expect("M1", "status", "finished", from("site"));
}

#[test]
fn a_draft_of_any_format_applies_and_imports_its_sample() {
    let json = r#"{"meta":{"page":1},"data":{"games":[{"id":"M1","venue":{"id":3,"name":"Dock"},
        "teams":[{"code":"home","points":2},{"code":"away","points":1}]}]}}"#;
    let xml = "<feed><day><match id='M1'><home>home</home><away>away</away><home-score>2</home-score>\
               <away-score>1</away-score></match></day></feed>";
    let samples = [
        ("a.csv", MATCHES.into()),
        ("a.xlsx", workbook(&[("Day 1", "Race|Athlete|Mark\nM1|home|2\nM1|away|1")])),
        ("a.json", json.into()),
        ("a.xml", xml.into()),
        ("plain.csv", "key,competitor,score\nM1,home,2\nM1,away,1".into()),
        ("native.jsonl", row("M1", live(2, 1)).to_string().into()),
    ];
    for (name, sample) in samples {
        drafted(name, sample).1.expect("M1", "result", score(2, 1), from("site"));
    }
}

#[test]
fn a_guess_that_the_sample_speaks_against_is_left_out_with_the_reason() {
    let (draft, _) = drafted("a.csv", "id,date,Row,Odd 'one'\nM1,03/04/2026,1,\"a\nb\"\n");
    assert!(draft.contains("# day = \"date\"   left out, since \"03/04/2026\" could be 3 April or 4 March"), "{draft}");
}

#[test]
fn a_medal_table_is_drafted_as_orgs_and_json_says_so() {
    let draft = Database::new().piped("NOC,Gold,Silver,Bronze,Total\nALD,1,0,2,3\n", "draft - --json").json();
    assert_eq!(json!([draft["format"], draft["kind"], draft["unused"]]), json!(["csv", "org", ["total"]]));
}
