//! The layouts of a client's own feeds, as JSON, XML and CSV.

use omnium_core::settings::SettingsFile;

use crate::support::shell::Ran;
use crate::support::*;

/// Markup of every format, line breaks, and characters that XML cannot hold.
pub const AWKWARD: &str = "=A1 <b>&amp; \"Ü\", 'x'; {{ 1 }} ]]> \\n\ttab\r\nEND:VEVENT\u{1}\u{ffff} 東京";

/// `rest` goes on from the feed's `file`.
pub fn feed(file: &str, rest: &str) -> String {
    format!("name = 'Harbour Games'{}[[feed]]\ncode = 'own'\nfile = '{file}'\n{rest}\n", sources(["feed"]))
}

pub fn harbour(file: &str, rest: &str) -> Desk {
    let desk = Desk::with(&feed(file, rest));
    desk.load("feed", HARBOUR);
    desk
}

/// Runs a script of the independent readers on a file's text, and gives the JSON that it prints.
pub fn python(script: &str, text: &str) -> Value {
    let mut python = std::process::Command::new(real_data::repository().join("scripts/python"));
    Ran::of(python.args(["-c", script]), text).json()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn cells(text: &str) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

fn failure(desk: &mut Desk, name: &str) -> String {
    desk.is_sound = false;
    let refusal = desk.engine.read(GAMES, |txn| txn.feed(&txn.file(name)?)).unwrap_err();
    format!("{}; {}", refusal.cause, refusal.hint)
}

#[test]
fn with_no_layout_every_format_gives_a_whole_file() {
    let formats = [("json", "json"), ("xml", "xml"), ("csv", "csv"), ("sportsml", "xml"), ("ical", "ics")];
    let kinds = ["fixtures", "medals", "medal_table"];
    let mut files: Vec<_> = formats.iter().flat_map(|format| kinds.map(|items| (format, items))).collect();
    files.truncate(files.len() - 2);
    let names: Vec<String> =
        files.iter().map(|((format, ending), items)| format!("{format}/{items}.{ending}")).collect();
    let table = |(((format, _), items), name): (&(&(&str, &str), &str), &String)| {
        format!("[[feed]]\ncode = '{format}-{items}'\nfile = '{name}'\nformat = '{format}'\nitems = '{items}'\n")
    };
    let desk = harbour("own.json", &files.iter().zip(&names).map(table).collect::<String>());
    let shown: String = names.iter().map(|name| format!("{name}\n{}\n", desk.feed_text(name))).collect();
    insta::assert_snapshot!(shown);
}

#[test]
fn the_manuals_examples_make_these_files() {
    let page = std::fs::read_to_string(real_data::repository().join("docs/layouts.md")).unwrap();
    let feeds: String = page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let desk = harbour("own.json", &feeds);
    assert!(page.contains(&desk.feed_text("herald/hockey/2026-09-27.csv").replace('\r', "")));
    let shown =
        ["app/2026-09-27.json", "wire/hockey.xml", "calendars/BRV.ics"].map(|name| desk.feed_text(name)).join("\n");
    insta::assert_snapshot!(shown);
}

#[test]
fn a_fault_in_a_layout_names_its_line_its_cause_and_the_mend() {
    let faults = [
        ("a.json", "layuot.id = 'id'"),
        ("a.json", "separator = ';'"),
        ("a.json", "each = 'row in result'"),
        ("a.json", "where = 'staus == 1'"),
        ("a.json", "[feed.layout]\nid = 'id'\nplace = 'Pitch 1'"),
        ("a.json", "layout.kind = 'football'"),
        ("a.json", "layout = { each = 'result', id = 'id' }"),
        ("a.json", "layout = { each = 'row in venue', id = 'id' }"),
        ("a.json", "layout = { each = 'row in result', mark = 'score' }"),
        ("a.json", "layout = { each = 'row in result[:3]', mark = 'row.scroe' }"),
        ("a.json", "layout.mark = 'result.score'"),
        ("a.json", "layout.mark = 'result[0].nmae | upper'"),
        ("a.json", "layout.event = 'event.name'"),
        ("a.json", "layout.day = 'file.day'"),
        ("a.json", "layout.id = 'id if true else id | uper'"),
        ("a.json", "layout.id = 'id.upper()'"),
        ("a.json", "layout.id = 'id is nubmer'"),
        ("a.json", "layout.time = 'start | date'"),
        ("a.json", "layout.time = 'start | date(\"%H:%\")'"),
        ("a.json", "codes.status = { live = 'L' }\nlayout.state = 'status | code(\"state\")'"),
        ("a.json", "layout = {}"),
        ("a.json", "document.first = 'venue'"),
        ("a.json", "items = 'medal_table'\nlayout.gold = 'golds'"),
        ("a.csv", "separator = '\"'"),
        ("a.csv", "layout.home.name = 'home.name'"),
        ("a.xml", "root = '1st'"),
        ("a.xml", "layout.'home team' = 'home.name'"),
        ("a.xml", "layout.'dc:title' = 'title'"),
        ("a.xml", "layout.'@home' = { name = 'home.name' }"),
        ("a.xml", "item = 'match'\ndocument.match = 'items'"),
        ("a.xml", "document = { each = 'one in items', match = 'one' }"),
        ("a.xml", "format = 'sportsml'\nlayout.id = 'id'"),
        ("a.ics", "items = 'medals'"),
        ("a.ics", "layout.sumary = 'title'"),
    ];
    let show = |(file, rest): (&str, &str)| {
        let text = settings(&feed(file, rest));
        let (line, fault) = SettingsFile::read(&text, &omnium_connect::check).map(drop).expect_err(rest);
        format!("{}\n  {}\n  {}\n", text.lines().nth(line.unwrap() - 1).unwrap(), fault.cause, fault.hint)
    };
    let shown = faults.map(show).concat();
    insta::assert_snapshot!(shown);
}

#[test]
fn times_and_days_are_in_the_feeds_zone() {
    let layout = "layout = ['start', 'day', 'start | date(\"%a %H:%M\")', '(start or day) | date(\"%-d %b\")', \
                  'day | date(\"%H\")']";
    assert_eq!(
        harbour("own.json", &format!("timezone = 'America/St_Johns'\n{layout}")).feed("own.json"),
        json!([
            ["2026-09-26T21:30:00-02:30", "2026-09-26", "Sat 21:30", "26 Sep", null],
            ["2026-09-27T07:30:00-02:30", "2026-09-27", "Sun 07:30", "27 Sep", null],
            [null, "2026-09-28", null, "28 Sep", null],
        ])
    );
}

#[test]
fn where_let_and_codes_work_as_in_a_mapping_and_a_code_that_the_table_lacks_stays() {
    let rest = r#"
        where = "size > 2"
        let.size = "competitors | length"
        codes.org = { ald = "Alder" }
        document = "items"
        [feed.layout]
        each = "row in competitors"
        where = "not row.irm"
        '\where' = "loop.index ~ '/' ~ size"
        org = "row.org | code('org')"
        won = { where = "row.rank == 1", fixed = true }
    "#;
    assert_eq!(
        harbour("own.json", rest).feed_text("own.json"),
        "[{\"where\":\"1/3\",\"org\":\"Alder\",\"won\":{\"fixed\":true}},{\"where\":\"2/3\",\"org\":\"BRV\"}]\n"
    );
}

#[test]
fn home_and_away_follow_the_slots_whatever_the_order_of_the_rows() {
    let desk = harbour("own/{id}.json", "layout = 'home.competitor ~ home.score ~ away.competitor ~ away.score'");
    let sides = json!([{"competitor": "away", "slot": "Away"}, {"competitor": "home"}]);
    desk.claim("feed", "M4", json!({"sides": sides, "result": score(2, 1)}));
    assert_eq!((desk.feed("own/M4.json"), desk.feed("own/M2.json")), (json!(["home2away1"]), json!([""])));
}

#[test]
fn marks_stay_as_written_and_keys_in_their_order() {
    let rest = "document = 'items | first'\n[feed.layout]\nz = 'result[0].score'\na = 'result[0].behind'";
    let desk =
        harbour("own/{id}.json", &format!("{rest}\n[[feed]]\ncode = 'b'\nfile = 'b/{{id}}.csv'\nlayout.w = 'extra.w'"));
    let row = r#"{"kind":"fixture","key":"M4","extra":{"w":1.50},"result":[{"competitor":"a","score":9.90,"behind":"+0.20"}]}"#;
    desk.load("feed", row);
    assert_eq!(desk.feed_text("own/M4.json"), "{\"z\":\"9.90\",\"a\":\"+0.20\"}\n");
    assert_eq!(desk.feed_text("b/M4.csv"), "w\r\n1.50\r\n");
}

#[test]
fn the_order_of_a_layouts_keys_is_a_setting_that_an_export_keeps() {
    let desk = harbour("own/{id}.json", "[feed.layout]\nid = 'id'\n'a b' = [{ c = { d = 1 }, e = 2 }]");
    desk.faults();
    desk.apply(&feed("own/{id}.json", "[feed.layout]\n'a b' = [{ c = { d = 1 }, e = 2 }]\nid = 'id'")).unwrap();
    let expected = "{\"items\":[{\"a b\":[{\"c\":{\"d\":1},\"e\":2}],\"id\":\"M1\"}]}\n";
    assert_eq!(desk.feed_text("own/M1.json"), expected);
    let exported = desk.engine.settings(GAMES).unwrap().to_toml();
    let copy = Desk::with(exported.split_once("code = \"games\"").unwrap().1);
    assert_eq!(copy.claim("feed", "M1", json!({"venue": "A"})).feed_text("own/M1.json"), expected);
}

#[test]
fn text_stays_text_in_json_and_csv() {
    let desk =
        harbour("own/{id}.json", "layout = 'venue'\n[[feed]]\ncode = 'b'\nfile = 'b/{id}.csv'\nlayout.'a,b' = 'venue'");
    desk.claim("feed", "M1", json!({"venue": AWKWARD}));
    assert_eq!(parsed(&desk.feed_text("own/M1.json")), json!({"items": [AWKWARD]}));
    assert_eq!(cells(&desk.feed_text("b/M1.csv")), [["a,b"], [&format!("'{AWKWARD}")]]);
}

#[test]
fn text_stays_text_in_xml_and_a_records_keys_cannot_make_markup() {
    let rest = "document = { '@xmlns:o' = '\"urn:o\"', match = 'items' }\n\
                layout = { '@venue' = 'venue', '#text' = 'venue', 'o:extra' = 'extra' }";
    let desk = harbour("own/{id}.xml", rest);
    desk.claim("feed", "M1", json!({"venue": AWKWARD, "extra": {"@xmlns": "x", "a><b": {"c": 1}, "fine": [1, 2]}}));
    let script = "import json, sys, xml.etree.ElementTree as xml\n\
                  print(json.dumps([[e.tag, e.attrib, e.text] for e in xml.parse(sys.stdin.buffer).find('match').iter()]))";
    let text = AWKWARD.replace(['\u{1}', '\u{ffff}'], "\u{fffd}");
    assert_eq!(
        python(script, &desk.feed_text("own/M1.xml")),
        json!([
            ["match", {"venue": text}, text], ["{urn:o}extra", {}, null], ["field", {"name": "@xmlns"}, "x"],
            ["field", {"name": "a><b"}, null], ["c", {}, "1"], ["fine", {}, "1"], ["fine", {}, "2"],
        ])
    );
}

#[test]
fn a_csv_for_a_spreadsheet_guards_all_that_starts_like_a_formula() {
    let written = |rest: &str| {
        let layout = "layout = { a = 'venue', b = 'result[0].behind', c = 'extra.number', d = 'stage' }";
        let fields = json!({
            "venue": "=1+1", "stage": "A,@B", "extra": {"number": -2}, "result": [{"competitor": "a", "behind": "+0.23"}],
        });
        harbour("own/{id}.csv", &format!("{layout}\nheader = false\nseparator = ';'\n{rest}"))
            .claim("feed", "M4", fields)
            .feed_text("own/M4.csv")
    };
    assert_eq!(written(""), "'=1+1;+0.23;-2;A,'@B\r\n");
    assert_eq!(written("spreadsheet = true"), "\u{feff}\"'=1+1\";\"'+0.23\";-2;\"A,@B\"\r\n");
}

#[test]
fn by_default_a_formula_stays_text_in_a_csv_and_a_signed_value_stays_as_it_is() {
    let desk = harbour("own/{id}.csv", "layout = { venue = 'venue' }\nheader = false");
    let written =
        |venue: &str| cells(&desk.claim("feed", "M4", json!({"venue": venue})).feed_text("own/M4.csv")).concat();
    for formula in ["=HYPERLINK(\"https://example.com\")", "@SUM(A1)", "+SUM(A1)", "-2+3+cmd|' /C calc'!A0", "-A1"] {
        assert_eq!(written(formula), [format!("'{formula}")]);
    }
    assert_eq!(written("=1;=HYPERLINK(A1)"), ["'=1;'=HYPERLINK(A1)"]);
    for value in ["+0.23", "-100 kg", "+1 Lap", "+1:02.5", "-", "2-1"] {
        assert_eq!(written(value), [value]);
    }
}

#[test]
fn a_file_with_no_items_is_still_a_document() {
    let more = "[[feed]]\ncode = 'b'\nfile = 'b.csv'\nlayout.id = 'id'\n[[feed]]\ncode = 'c'\nfile = 'c.xml'";
    let desk = Desk::with(&feed("a.json", more));
    assert_eq!(
        ["a.json", "b.csv", "c.xml"].map(|name| desk.feed_text(name)),
        ["{\"items\":[]}\n", "id\r\n", "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<fixtures/>\n"]
    );
}

#[test]
fn an_expression_that_fails_names_its_key_and_the_record() {
    assert_eq!(
        failure(&mut harbour("own.csv", "layout.time = 'venue | date(\"%H\")'"), "own.csv"),
        "feed.own.layout.time, for fixture/M1: \"Pitch 1\" is neither a time nor a day; date takes start, end or day; \
         mend the record, or that expression"
    );
}

#[test]
fn a_layout_that_makes_too_much_is_stopped() {
    for (layout, cause) in [
        ("a = '\"x\" * 90000000'", "the expression takes too many steps"),
        ("a = '[\"x\" * 1000000] * 50000'", "the value is too large"),
        ("each = 'n in range(25)'\na = '\"x\" * 1000000'", "the file is larger than 64 MiB"),
        ("each = 'n in range(1000)'\na = '\"x\" * 1000000'", "makes too much for one file"),
        ("each = 'n in range(1000)'\nwhere = '(\"x\" * 9000000) == 1'\na = 1", "too many steps for one file"),
    ] {
        let said = failure(&mut harbour("own.csv", &format!("[feed.layout]\n{layout}")), "own.csv");
        assert!(said.contains(cause), "{layout}: {said}");
    }
}
