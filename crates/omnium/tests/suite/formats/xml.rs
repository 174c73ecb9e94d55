//! XML through a mapping.

use omnium_engine::txn::idempotency::RequestOptions;

use crate::support::*;

const MAPPING: &str = r#"
[[source]]
code = "site"
[[source.input]]
code = "page"
rows = "round.match"
[source.input.fixture]
key = "id"
sport = "cup.sport"
stage = "round.info.name"
venue = "ground"
result = { each = "team in team", competitor = "team.code", score = "team.full_time" }
extra.teams = "team | many | length"
"#;

const CUP: &str = r#"<?xml version="1.0"?>
<c:cup xmlns:c="urn:cup" sport="hockey">
  <round>
    <match id="M1">
      <ground>Dock &amp; Quay&#33;</ground>
      <team code="home"><full-time>2</full-time></team>
      <team code="away" full-time="1"/>
    </match>
    <info><name>Semi-final</name></info>
  </round>
  <round>
    <info><name><![CDATA[Final]]></name></info>
    <match id="M2"><ground roof="yes">Hållö</ground><team code="home" full-time="3"/></match>
  </round>
</c:cup>
"#;

#[test]
fn attributes_children_and_ancestors_are_members_and_one_child_reads_as_many_do() {
    Desk::with(MAPPING)
        .load("site", CUP)
        .expect("M1", "result", score(2, 1), from("site"))
        .expect("M1", "sport", "hockey", from("site"))
        .expect("M1", "stage", "Semi-final", from("site"))
        .expect("M1", "venue", "Dock & Quay!", from("site"))
        .expect("M2", "stage", "Final", from("site"))
        .expect("M2", "venue", "Hållö", from("site"))
        .expect("M2", "extra/teams", 1, from("site"))
        .expect("M2", "result", json!([{"competitor": "home", "score": "3"}]), from("site"));
}

#[test]
fn a_bad_row_is_rejected_alone_at_its_line() {
    let run = Desk::with(MAPPING).run("site", CUP.replace("\"3\"", "\"04-Mar\""));
    assert_eq!((run.counts.changed, run.rejected_rows[0].line), (1, 13));
}

#[test]
fn the_declared_encoding_or_a_byte_order_mark_is_followed() {
    let declared = |name: &str| CUP.replace("\"1.0\"", &format!("\"1.0\" encoding=\"{name}\""));
    let latin: Vec<u8> = declared("ISO-8859-1").chars().map(|c| u8::try_from(c).unwrap()).collect();
    let utf16 = format!("\u{feff}{}", declared("UTF-16")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [latin, utf16, format!("\u{feff}\n{CUP}").into_bytes()] {
        Desk::with(MAPPING).load("site", bytes).expect("M2", "venue", "Hållö", from("site"));
    }
}

#[test]
fn a_list_with_nothing_in_it_is_no_fault() {
    for empty in ["<cup/>", "<cup><round><info/></round></cup>"] {
        assert_eq!(Desk::with(MAPPING).run("site", empty).counts.rows, 0);
    }
}

#[test]
fn a_document_that_cannot_be_read_changes_nothing_and_says_why() {
    let desk = Desk::with(MAPPING);
    desk.database.write("own.txt", "not for the feed");
    let outside = format!("<!ENTITY e SYSTEM 'file://{}/own.txt'>", desk.database.folder().display());
    let files = [
        CUP[..CUP.find("</round>").unwrap()].to_owned(),
        CUP.replace("</full-time>", "</half-time>"),
        CUP.replace("&amp;", "&"),
        CUP.replace("<round>", "<rounds>").replace("</round>", "</rounds>"),
        format!("{CUP}<cup/>"),
        format!("<!DOCTYPE cup [{outside}]>\n<cup><round><match id='M1'><ground>&e;</ground></match></round></cup>"),
        "<!DOCTYPE cup [<!ENTITY a 'ha'><!ENTITY b '&a;&a;'>]>\n<cup sport='&b;'/>".to_owned(),
        "<cup>".repeat(100_000),
        "<!doctype html><html><body>Sign in<br></body></html>".to_owned(),
    ];
    let message = |text| {
        let refusal = desk.import("site", text, RequestOptions::default()).unwrap_err();
        format!("{}\n    {}\n", refusal.cause, refusal.hint)
    };
    insta::assert_snapshot!(files.map(message).concat());
    assert_eq!(desk.seq(), 1);
}
