//! The editor. What was typed survives a refusal, and what somebody else has changed meanwhile shows beside it.

use omnium_core::base::json::to_json;
use omnium_core::model::field::{Field, Medal, ParticipantType, Shape, Status};
use omnium_core::model::record::Published;

use super::prelude::*;
use super::record_head::Subject;
use crate::http::console::components::form::{Form, preview_or};
use crate::http::console::form_command::edits::{cell, cell_text, columns, to_text, was};

const MAX_ROWS: usize = 300;
const BLANK_ROWS: usize = 2;

/// What a control starts from and holds. One that its person has not touched follows the published value.
fn texts<'a>(form: &'a Form<'_>, name: &str, before: Option<&'a str>, now: &'a str) -> &'a str {
    form.typed(name).filter(|typed| Some(*typed) != before).unwrap_or(now)
}

fn choices(shape: Shape) -> Option<&'static [&'static str]> {
    match shape {
        Shape::Status => Some(Status::NAMES),
        Shape::Medal => Some(Medal::NAMES),
        Shape::ParticipantType => Some(ParticipantType::NAMES),
        Shape::Bool => Some(&["yes", "no"]),
        _ => None,
    }
}

fn control(name: &str, shape: Shape, value: &str, label: Option<&str>, fault: Option<&str>) -> Markup {
    let example = match shape {
        Shape::Instant => "2026-09-27 19:00",
        Shape::Date => "2026-09-27",
        Shape::Members => "ids, with commas between",
        Shape::Awards => "gold, silver",
        Shape::Tally => "gold, silver and bronze: 2, 0, 1",
        Shape::Ref(_) => "its id",
        _ => "",
    };
    html! {
        @if let Some(choices) = choices(shape) {
            select name=(name) aria-label=[label] aria-invalid=[fault.map(|_| "true")] aria-describedby=[fault] {
                @for choice in [""].iter().chain(choices) { option value=(choice) selected[*choice == value] { (words(choice)) } }
            }
        } @else {
            input name=(name) value=(value) placeholder=(example) autocomplete="off" aria-label=[label] aria-invalid=[fault.map(|_| "true")] aria-describedby=[fault];
        }
    }
}

/// Whether the person has been shown the newer values, so that what they were is now what is published.
fn moves_on(context: &PageContext<'_>) -> bool {
    context.request.refusal().is_some_and(|refusal| refusal.code == Code::Conflict)
}

fn plain(context: &PageContext<'_>, form: &Form<'_>, field: &Field, value: &Value) -> Markup {
    let name = field.to_string();
    let now = to_text(field.shape(), value, &context.settings.timezone);
    let before = form.typed(&was(field));
    let shown = texts(form, &name, before, &now);
    let is_overtaken = before.is_some_and(|before| before != now) && shown != now;
    form.field(&name, &context.path(&name), |fault| html! {
        (control(&name, field.shape(), shown, None, fault))
        input type="hidden" name=(was(field)) value=(before.filter(|_| is_overtaken && !moves_on(context)).unwrap_or(&now));
        @if is_overtaken { span.newer { "Published now: " b { (context.value(&field.clone().into(), value)) } } }
    })
}

/// A touched cell stays with its competitor, wherever that row has moved to.
fn grid(context: &PageContext<'_>, form: &Form<'_>, field: BuiltinField, published: &Published) -> Markup {
    let rows = published.rows(field);
    let members = columns(field);
    let shape = Field::from(field).rows();
    let before: Value =
        form.typed(&was(&field.into())).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let before = items(&before);
    let typed = |place, member: &str| form.typed(&cell(field, place, member));
    let typed_rows: Vec<usize> = (0..).take_while(|place| typed(*place, "competitor").is_some()).collect();
    let typed_as = |row: &Value| {
        let is_same = |old: &Value| old["competitor"] == row["competitor"] && old["label"] == row["label"];
        let is_added =
            |place: &usize| *place >= before.len() && typed(*place, "competitor") == row["competitor"].as_str();
        before.iter().position(is_same).or(typed_rows.iter().copied().find(is_added))
    };
    // Each line is its published row, the row that names it, and where it stood in what was typed.
    let mut lines: Vec<(&Value, &Value, Option<usize>)> =
        rows.iter().take(MAX_ROWS + 1).map(|row| (row, row, typed_as(row))).collect();
    let is_touched = |place: usize| {
        let old = before.get(place).unwrap_or(&Value::Null);
        members.iter().any(|member| typed(place, member).unwrap_or_default() != cell_text(&old[member]))
    };
    let homeless =
        typed_rows.iter().filter(|place| is_touched(**place) && lines.iter().all(|line| line.2 != Some(**place)));
    let homeless: Vec<_> = homeless.map(|place| (&Value::Null, &Value::Null, Some(*place))).collect();
    if field == BuiltinField::Result && rows.is_empty() && homeless.is_empty() {
        let sides = published.rows(BuiltinField::Sides).iter().filter(|side| side["competitor"].is_string());
        lines.extend(sides.map(|side| (&Value::Null, side, None)));
    }
    lines.extend(homeless.into_iter().chain([(&Value::Null, &Value::Null, None); BLANK_ROWS]));
    let count = lines.len();
    let line = |place: usize| {
        let (row, who, from) = lines[place];
        let named = json!({"competitor": from.and_then(|from| typed(from, "competitor")).filter(|id| !id.is_empty())});
        let who = if who.is_null() && named["competitor"].is_string() { &named } else { who };
        let name = if who.is_null() { format!("New row {}", place + 1) } else { context.side_name(who).to_owned() };
        html! { tr {
            th scope="row" { @if who.is_null() { span.dim { "Add" } } @else { (name) } }
            @for member in members { td class=(member) {
                @let now = cell_text(if *member == "competitor" { &who[member] } else { &row[member] });
                @let old = from.filter(|_| !row.is_null()).map(|from| before.get(from).map(|old| cell_text(&old[member])).unwrap_or_default());
                @let shown = from.map_or(now.as_str(), |from| texts(form, &cell(field, from, member), old.as_deref(), &now));
                @let label = format!("{}: {name}, {member}", words(field.name()));
                (control(&cell(field, place, member), shape.and_then(|shape| shape.member(member)).unwrap_or(Shape::Text), shown, Some(&label), None))
                @if shown != now && old.as_ref().is_some_and(|old| *old != now && !row.is_null()) { span.newer { "Now: " b { (now) } } }
            } }
        } }
    };
    let headings: Vec<String> = ["_Name".to_owned()]
        .into_iter()
        .chain(members.iter().map(|member| if *member == "irm" { "IRM".to_owned() } else { words(member) }))
        .collect();
    html! { fieldset.grid data-key=(field) {
        legend { (words(field.name())) }
        @if count > MAX_ROWS + BLANK_ROWS { p.hint { "With more than " (MAX_ROWS) " rows, this list is edited through the API." } } @else {
            input type="hidden" name=(was(&field.into())) value=(to_json(&rows));
            (table(&words(field.name()), &headings.iter().map(String::as_str).collect::<Vec<_>>(), html! { @for place in 0..count { (line(place)) } }))
            @if let Some(fault) = form.fault(field.name()) { (fault) }
        }
    } }
}

fn editor(context: &PageContext<'_>, kind: Kind, command: &Value, published: &Published, save: &str) -> Markup {
    let form = context.request.form("edit");
    let known = BuiltinField::of(kind).iter().copied().filter(|field| *field != BuiltinField::Actions);
    let (lists, simple): (Vec<BuiltinField>, Vec<BuiltinField>) = known.partition(|field| !columns(*field).is_empty());
    let (first, rest): (Vec<BuiltinField>, Vec<BuiltinField>) =
        simple.into_iter().partition(|field| field.group(kind).name() == "result");
    let extras = published.fields.keys().filter(|field| matches!(field, Field::Extra(_))).cloned();
    let all = |fields: Vec<Field>| html! { div.fields { @for field in &fields { (plain(context, &form, field, published.value(field))) } } };
    let fields = html! {
        (form.order(context, command))
        input type="hidden" name="editor" value="1";
        @if command["record"].is_null() { div.fields { (form.input("id", "Its id, for ever", "", "")) } input type="hidden" name="kind" value=(kind); }
        @if kind == Kind::Fixture { (all(first.into_iter().map(Field::from).collect())) (grid(context, &form, BuiltinField::Result, published)) }
        (all(rest.into_iter().map(Field::from).chain(extras).collect()))
        @for list in lists.into_iter().filter(|list| *list != BuiltinField::Result).rev() { (grid(context, &form, list, published)) }
        div.fields { (form.input("reason", "Reason", "", "Clients read it on a correction")) }
    };
    html! {
        p.hint { "Only what you change is set by hand, and an emptied field is cleared. Times are in " (context.settings.timezone.iana_name().unwrap_or("the competition's zone")) "." }
        section.panel data-key="editor" { (form.post("editor", fields, preview_or(save))) }
    }
}

pub(in crate::http::console) fn page(context: &PageContext<'_>, txn: &mut ReadTxn<'_>) -> PageResult {
    if context.request.query.get("new").is_some() {
        let kind = context.record()?.kind;
        return Ok(Page::new(
            format!("New {kind}"),
            editor(context, kind, &json!({"type": "edit"}), &Published::default(), "Create it"),
        ));
    }
    let subject = Subject::read(context, txn)?;
    let fields = subject.why.fields.iter().map(|(field, why)| (field.clone(), why.value.clone().into()));
    let published = Published { fields: fields.collect(), ..Published::default() };
    let is_locked = subject.record_state.official_state.lock.is_some();
    let body = html! {
        @if is_locked { p.banner data-key="locked" { "The result is official. A change to it is a correction, and takes a supervisor." @if subject.why.marks.is_some_and(|marks| marks.result_status.name() == "protested") { " " b { "It also closes the protest." } } } }
        @if subject.at.is_none() { (editor(context, subject.record.kind, &subject.command("edit"), &published, "Save")) }
    };
    subject.page(context, txn, "/edit", body)
}
