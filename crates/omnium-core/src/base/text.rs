//! The ways in which omnium folds and shortens users' text.

use compact_str::CompactString;
use serde_json::Value;

/// Trims white space, and the invisible characters that spreadsheets and web pages leave behind.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}'))
}

/// As `concat`, with no allocation for a short text.
pub(crate) fn joined(parts: &[&str]) -> CompactString {
    let mut text = CompactString::with_capacity(parts.iter().map(|part| part.len()).sum());
    parts.iter().for_each(|part| text.push_str(part));
    text
}

/// `Gold Medal` and `gold-medal` both become `gold_medal`.
pub fn snake_case(text: &str) -> String {
    join_words(text, '_', char::is_alphanumeric)
}

/// `Men's +100 kg` becomes `mens-plus-100-kg`. Other scripts and accents are written in ASCII.
pub fn slug(text: &str) -> String {
    join_words(&deunicode::deunicode(text).replace('\'', "").replace('+', " plus "), '-', |c| c.is_ascii_alphanumeric())
}

fn join_words(text: &str, joint: char, in_word: impl Fn(char) -> bool) -> String {
    let mut joined = String::with_capacity(text.len());
    for word in text.split(|c| !in_word(c)).filter(|word| !word.is_empty()) {
        if !joined.is_empty() {
            joined.push(joint);
        }
        joined.extend(word.chars().flat_map(char::to_lowercase));
    }
    joined
}

/// At most `most_chars` characters, with `…` in place of the rest.
pub fn shorten(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Users' text as it stands in a message: quoted, escaped and short.
pub fn quote(text: &str) -> String {
    Value::from(shorten(text, 80)).to_string()
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Any value as it stands in a message.
pub fn quote_value(value: &Value) -> String {
    value.as_str().map_or_else(|| shorten(&value.to_string(), 80), quote)
}

/// A value on one line for a person: `ind-w 2 (winner), jpn-w 1`.
pub fn describe(value: &Value) -> String {
    match value {
        Value::Null => "(empty)".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(describe).collect::<Vec<_>>().join(", "),
        Value::Object(members) => describe_members(members),
        other => other.to_string(),
    }
}

fn describe_members(members: &serde_json::Map<String, Value>) -> String {
    let mut lead = Vec::new();
    let mut rest = Vec::new();
    for (name, value) in members {
        match (name.as_str(), value) {
            ("competitor" | "label" | "score" | "medal" | "irm" | "id" | "type", _) => lead.push(describe(value)),
            (_, Value::Bool(true)) => rest.push(name.clone()),
            (_, Value::Bool(false)) if name == "winner" => {}
            _ => rest.push(format!("{name} {}", describe(value))),
        }
    }
    match (lead.join(" "), rest.join(", ")) {
        (lead, rest) if lead.is_empty() || rest.is_empty() => lead + &rest,
        (lead, rest) => format!("{lead} ({rest})"),
    }
}
