//! Times, names and values, as people read them.

use jiff::Timestamp;
use maud::{Markup, html};
use omnium_core::base::text::{counted, describe, shorten};
use omnium_core::model::field::{BuiltinField, Field, Shape};
use omnium_core::model::id::{Kind, RecordRef};
use omnium_core::model::path::Path;
use omnium_core::model::record::Affiliations;
use serde_json::Value;

use super::{state, words};
use crate::http::console::context::PageContext;

const MAX_ROWS: usize = 8;
const MAX_CHARS: usize = 300;

impl PageContext<'_> {
    pub fn local(&self, time: Timestamp, format: &str) -> String {
        self.settings.timezone.to_datetime(time).strftime(format).to_string()
    }

    /// In the competition's zone, and with its day unless that is today.
    pub fn time(&self, time: Timestamp) -> Markup {
        let is_today = self.settings.timezone.to_datetime(time).date() == self.today();
        html! { time datetime=(format!("{time:.0}")) { (self.local(time, if is_today { "%H:%M:%S" } else { "%-d %b %H:%M:%S" })) } }
    }

    /// How long ago it was.
    pub fn age(&self, time: Timestamp) -> String {
        match self.now.duration_since(time).as_secs().max(0) {
            seconds @ ..90 => format!("{seconds} s"),
            seconds @ ..5_400 => format!("{} min", seconds / 60),
            seconds @ ..172_800 => format!("{} h", seconds / 3_600),
            seconds => format!("{} days", seconds / 86_400),
        }
    }

    /// A fixture is called by its sides, or else by its name and event.
    pub fn title(&self, kind: Kind, id: &str) -> String {
        let names = self.search_index;
        let Some(line) = names.get(kind, id) else { return id.to_owned() };
        match (&*line.competitors, &line.name, &line.event) {
            ([one, other], ..) => {
                format!("{} v {}", names.name(Kind::Participant, one), names.name(Kind::Participant, other))
            }
            (_, None, Some(event)) => format!("{} ({id})", names.name(Kind::Event, event)),
            _ if let Some(sport) = line.sport.as_ref().filter(|_| kind == Kind::Event) => {
                format!("{} · {}", words(sport), line.name())
            }
            _ => line.name().to_owned(),
        }
    }

    /// The public results have pages for fixtures only.
    pub fn named(&self, kind: Kind, id: &str) -> Markup {
        let has_page = self.search_index.get(kind, id).is_some() && (!self.is_public || kind == Kind::Fixture);
        html! { @if has_page { a href=(self.url(format_args!("{kind}/{id}"))) { (self.title(kind, id)) } } @else { (self.title(kind, id)) } }
    }

    /// Published or not.
    pub fn link(&self, record: &RecordRef) -> Markup {
        html! { a href=(self.url(record)) { (self.title(record.kind, record.id.as_str())) } }
    }

    /// `held` is what the result that has the row holds of its competitors, which goes before their own records.
    pub fn org_tag(&self, row: &Value, held: &Affiliations) -> Markup {
        let org = row["competitor"].as_str().and_then(|id| self.search_index.org_in(held, id));
        html! { @if let Some(org) = org { " " span.org { (org) } } }
    }

    pub fn side_name<'v>(&'v self, row: &'v Value) -> &'v str {
        let name = row["competitor"].as_str().map(|id| self.search_index.name(Kind::Participant, id));
        name.or(row["label"].as_str()).unwrap_or("To be decided")
    }

    pub fn competitor(&self, row: &Value, held: &Affiliations) -> Markup {
        html! {
            @if let Some(id) = row["competitor"].as_str() { (self.named(Kind::Participant, id)) (self.org_tag(row, held)) }
            @else { span.dim { (self.side_name(row)) } }
        }
    }

    /// An action on one line: `Goal, Alderland, period 2`.
    pub fn action(&self, action: &Value) -> String {
        let member = |(name, value): (&String, &Value)| match (name.as_str(), value) {
            ("id" | "void", _) => None,
            ("type", _) => Some(words(&describe(value))),
            (_, _) if action["type"] == *name => Some(describe(value)),
            ("competitor", _) => Some(self.side_name(action).to_owned()),
            (_, Value::Bool(is_so)) => Some(format!("{}{}", if *is_so { "" } else { "not " }, name.replace('_', " "))),
            _ => Some(format!(
                "{} {}",
                name.replace('_', " "),
                self.search_index.name(Kind::Participant, &describe(value))
            )),
        };
        shorten(&action.as_object().into_iter().flatten().filter_map(member).collect::<Vec<_>>().join(", "), MAX_CHARS)
    }

    fn row(&self, field: &Field, row: &Value) -> Markup {
        if field.is(BuiltinField::Actions) {
            return html! { @if row["void"] == true { s { (self.action(row)) } } @else { (self.action(row)) } };
        }
        let mut rest = row.as_object().cloned().unwrap_or_default();
        rest.retain(|name, value| {
            *value != false && !["competitor", "label", "score", "periods", "stats", "members"].contains(&name.as_str())
        });
        html! {
            (self.side_name(row))
            @if let Some(score) = row["score"].as_str() { " " b { (score) } }
            @if !rest.is_empty() { " " span.dim { (shorten(&describe(&rest.into()), MAX_CHARS)) } }
        }
    }

    /// The rows for which `is_marked` holds are marked, and are among those shown.
    pub fn rows(&self, field: &Field, rows: &[Value], is_marked: impl Fn(&Value) -> bool) -> Markup {
        let mut shown: Vec<(bool, usize)> = rows.iter().map(|row| !is_marked(row)).zip(0..).collect();
        if field.is(BuiltinField::Actions) {
            shown.reverse();
        }
        shown.sort_by_key(|(is_plain, _)| *is_plain);
        shown.truncate(MAX_ROWS);
        shown.sort_by_key(|(_, place)| *place);
        html! {
            ul.rows {
                @for (is_plain, place) in shown {
                    li { @if is_plain { (self.row(field, &rows[place])) } @else { mark { (self.row(field, &rows[place])) } } }
                }
                @if rows.len() > MAX_ROWS { li.dim { (counted(rows.len(), "row")) " in all" } }
            }
        }
    }

    pub fn value(&self, path: &Path, value: &Value) -> Markup {
        let shape = match (path.field.rows(), &path.member) {
            (_, None) => path.field.shape(),
            (shape, Some(member)) => shape.and_then(|shape| shape.member(member)).unwrap_or(Shape::Any),
        };
        match (shape, value) {
            (_, Value::Null) => html! { span.dim { "empty" } },
            (Shape::Instant, Value::String(text)) if let Ok(time) = text.parse() => {
                html! { (self.local(time, "%a %-d %b %Y, %H:%M")) }
            }
            (Shape::Ref(kind), Value::String(id)) => self.named(kind, id),
            (Shape::Status | Shape::Medal, Value::String(name)) => state(name),
            (Shape::Members, Value::Array(ids)) => html! {
                @for (place, id) in ids.iter().filter_map(Value::as_str).take(MAX_CHARS).enumerate() {
                    @if place > 0 { ", " } (self.named(Kind::Participant, id))
                }
            },
            (Shape::Rows(_), Value::Array(rows)) => self.rows(&path.field, rows, |_| false),
            (Shape::Rows(_), Value::Object(_)) => self.row(&path.field, value),
            _ => html! { (shorten(&describe(value), MAX_CHARS)) },
        }
    }

    /// For a path that may also be a mark, such as `result_status`, or a setting's key.
    pub fn value_at(&self, path: &str, value: &Value) -> Markup {
        Path::parse(path).map_or_else(
            |_| self.value(&Field::from(BuiltinField::Name).into(), value),
            |path| self.value(&path, value),
        )
    }

    /// `result/ald/score` is `Result · Alderland · score`.
    pub fn path(&self, path: &str) -> String {
        let Ok(Path { field, row, member }) = Path::parse(path) else { return words(path) };
        let row = row.map(|key| self.search_index.name(Kind::Participant, key.trim_start_matches('?')).to_owned());
        let field = if let Field::Extra(name) = &field { name.to_string() } else { words(&field.to_string()) };
        [field].into_iter().chain(row).chain(member).collect::<Vec<_>>().join(" · ")
    }
}
