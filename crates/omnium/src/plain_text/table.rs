//! Lays text out in aligned columns, for people.

use unicode_width::UnicodeWidthStr;

use super::plain;

/// The widest that a column is padded to. A longer cell pushes the rest of its own line along, and not that of every
/// line.
const MAX_COLUMN_WIDTH: usize = 64;

#[derive(Default)]
pub(crate) struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn with_header(names: &[&str]) -> Self {
        Self { header: names.iter().map(|name| name.to_uppercase()).collect(), rows: Vec::new() }
    }

    pub fn add(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.rows.push(cells.into_iter().map(|cell| plain(cell.as_ref())).collect());
    }

    /// Adds a row that spans several lines. The cells of `lead` are on the first line only, and `lines` fill the column
    /// after them.
    pub fn add_multiline(&mut self, lead: &[&str], lines: &[String]) {
        for (index, line) in lines.iter().enumerate() {
            self.add(lead.iter().map(|cell| if index == 0 { *cell } else { "" }).chain([line.as_str()]));
        }
    }

    /// Renders the table, or the line `if_empty` if it has no rows.
    pub fn text_or(&self, if_empty: &str) -> String {
        if self.rows.is_empty() { format!("{if_empty}\n") } else { self.text("") }
    }

    /// Renders the table, with `indent` before each line. A column with nothing in it is left out.
    pub fn text(&self, indent: &str) -> String {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        if columns == 0 {
            return String::new();
        }
        let all_rows = || std::iter::once(&self.header).filter(|header| !header.is_empty()).chain(&self.rows);
        let cell_width = |row: &'_ Vec<String>, column: usize| row.get(column).map_or(0, |cell| cell.width());
        let used = (0..columns).filter(|column| self.rows.iter().any(|row| cell_width(row, *column) > 0));
        let width = |column| all_rows().map(|row| cell_width(row, column)).max().unwrap_or(0).min(MAX_COLUMN_WIDTH);
        let widths: Vec<(usize, usize)> = used.map(|column| (column, width(column))).collect();
        let mut text = String::new();
        for row in all_rows() {
            let mut line = indent.to_owned();
            for (column, width) in &widths {
                line += row.get(*column).map_or("", String::as_str);
                line += &" ".repeat(width.saturating_sub(cell_width(row, *column)) + 2);
            }
            text += line.trim_end();
            text.push('\n');
        }
        text
    }
}
