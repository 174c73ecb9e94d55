//! Writes well-formed, indented XML, whatever the text.

use serde_json::Value;

use crate::layout::body::{Body, text_of};

/// A writer of XML elements and text.
pub(super) struct Markup<'a> {
    body: &'a mut Body,
    depth: usize,
    /// Whether the last start tag still lacks its `>`.
    is_in_tag: bool,
    /// Whether the writer is inside an element that has text, where indenting would add to that text.
    is_in_text: bool,
}

impl<'a> Markup<'a> {
    pub fn document(body: &'a mut Body, root: impl FnOnce(&mut Self)) {
        body.push(r#"<?xml version="1.0" encoding="UTF-8"?>"#);
        let mut markup = Self { body, depth: 0, is_in_tag: false, is_in_text: false };
        root(&mut markup);
        markup.body.push("\n");
    }

    /// Writes an element, whose content `inside` writes. An attribute whose value is `Null` is left out.
    pub fn element(&mut self, name: &str, attributes: &[(&str, &Value)], inside: impl FnOnce(&mut Self)) {
        self.close_start_tag();
        self.indent();
        self.push(["<", name]);
        for (name, value) in attributes.iter().filter(|(_, value)| !value.is_null()) {
            self.push([" ", name, "=\""]);
            self.escape(&text_of(value), true);
            self.push(["\""]);
        }
        let was_in_text = self.is_in_text;
        self.is_in_tag = true;
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        if std::mem::take(&mut self.is_in_tag) {
            self.push(["/>"]);
        } else {
            self.indent();
            self.push(["</", name, ">"]);
        }
        self.is_in_text = was_in_text;
    }

    pub fn empty(&mut self, name: &str, attributes: &[(&str, &Value)]) {
        self.element(name, attributes, |_| {});
    }

    pub fn text(&mut self, text: &str) {
        if !text.is_empty() {
            self.close_start_tag();
            self.is_in_text = true;
            self.escape(text, false);
        }
    }

    fn push<const N: usize>(&mut self, parts: [&str; N]) {
        for part in parts {
            self.body.push(part);
        }
    }

    /// Writes the `>` of the last start tag, if it still lacks one.
    fn close_start_tag(&mut self) {
        if std::mem::take(&mut self.is_in_tag) {
            self.push([">"]);
        }
    }

    fn indent(&mut self) {
        if !self.is_in_text {
            self.push(["\n"]);
            for _ in 0..self.depth {
                self.body.push("  ");
            }
        }
    }

    fn escape(&mut self, text: &str, is_attribute: bool) {
        let mut written = 0;
        for (at, character) in text.char_indices() {
            let escaped = match character {
                '&' => "&amp;",
                '<' => "&lt;",
                '>' => "&gt;",
                // A parser would turn these into other white space.
                '\r' => "&#13;",
                '\n' if is_attribute => "&#10;",
                '\t' if is_attribute => "&#9;",
                '"' if is_attribute => "&quot;",
                '\n' | '\t' => continue,
                // XML 1.0 has no way to write these.
                '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => "\u{fffd}",
                _ => continue,
            };
            self.push([&text[written..at], escaped]);
            written = at + character.len_utf8();
        }
        self.push([&text[written..]]);
    }
}
