//! Reads headers and cells as people and spreadsheets write them.

use omnium_core::base::text::trim;
use serde_json::Value;

/// The cells that only look like a value, and count as empty. Letter case counts, since Nan and Null are names. `NA` is
/// not here, since it is Namibia.
const BLANKS: &[&str] = &["-", "--", "–", "—", "n/a", "N/A", "#N/A", "null", "NULL", "NaN", "nan", "\\N"];

/// Gives the form in which names are compared, so that `Start Time`, `start_time` and `startTime` are one name.
pub(super) fn fold(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Trims a cell, and gives `""` for one that stands for no value.
pub(super) fn clean(cell: &str) -> &str {
    let cell = trim(cell);
    if BLANKS.contains(&cell) { "" } else { cell }
}

pub(super) fn is_bracketed(cell: &str) -> bool {
    cell.starts_with('[') && cell.ends_with(']')
}

/// Splits a cell into its items. It reads `a, b`, `a; b`, `a | b`, `["a", "b"]` and `['a', 'b']`. An empty item keeps
/// its place.
pub(super) fn parts(cell: &str) -> Vec<String> {
    let cell = trim(cell);
    let mut rest = trim(if is_bracketed(cell) { &cell[1..cell.len() - 1] } else { cell });
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let (part, after) = quoted(rest).unwrap_or_else(|| {
            let (part, after) = rest.split_at(rest.find([',', ';', '|']).unwrap_or(rest.len()));
            (clean(part).to_owned(), after)
        });
        parts.push(part);
        rest = trim(after.get(1..).unwrap_or_default());
    }
    parts
}

/// Gives the quoted item at the start of `text`, if there is one, and the rest from its separator on.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mut chars = text.chars();
    let quote = chars.next().filter(|c| matches!(c, '\'' | '"'))?;
    let mut item = String::new();
    loop {
        match chars.next()? {
            '\\' => item.push(chars.next()?),
            c if c == quote => break,
            c => item.push(c),
        }
    }
    let after = chars.as_str().trim_start();
    if after.is_empty() || after.starts_with([',', ';', '|']) { Some((item, after)) } else { None }
}

/// Reads a cell as a list: as a JSON array if it is one, and else by `parts`.
pub(super) fn list(cell: &str) -> Value {
    serde_json::from_str(cell).ok().filter(Value::is_array).unwrap_or_else(|| parts(cell).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_in_a_cell_reads_the_same_however_it_is_written() {
        for cell in ["p1,p2", " p1 ; p2 ", "p1|p2", "['p1', 'p2']", "[\"p1\",\"p2\"]", "[p1, p2,]"] {
            assert_eq!(parts(cell), ["p1", "p2"], "{cell}");
        }
    }

    #[test]
    fn quotes_keep_a_separator_inside_an_item() {
        assert_eq!(parts(r#"["O'Hara, Jo", 'Li \'Z\'', 't Hart]"#), ["O'Hara, Jo", "Li 'Z'", "'t Hart"]);
    }
}
