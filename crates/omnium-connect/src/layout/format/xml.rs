//! XML of a client's own shape: a key is an element, `@key` an attribute, `#text` the text, and a list repeats its key.

use std::collections::HashSet;

use omnium_core::base::document::{Node, SettingsError};
use omnium_core::base::error::InputError;
use omnium_core::base::text::quote;
use omnium_core::feed::Contents;
use omnium_core::settings::{Feed, Items};
use serde_json::Value;

use super::markup::Markup;
use super::{Format, Writer};
use crate::layout::body::{Body, text_of};
use crate::layout::fill::Filler;
use crate::layout::read::Reader;
use crate::layout::template::{Member, Template};

pub(super) const FORMAT: Format = Format { keys: &["layout", "document", "root", "item"], read };

const TEXT: &str = "#text";

struct Xml<'a> {
    root: &'a str,
    item: &'a str,
    layout: Option<Template<'a>>,
    document: Option<Template<'a>>,
    /// The keys that the settings wrote. Any other comes from a record, and has no say in the markup.
    keys: HashSet<&'a str>,
}

fn read<'a>(feed: &'a Feed, reader: &mut Reader<'a, '_>) -> Result<Box<dyn Writer + 'a>, SettingsError> {
    let top = feed.node();
    if let Some(document) = top.get("document") {
        document.entries()?;
        if let Some(stray) = document.get("each").or_else(|| document.get("where")) {
            return Err(stray.wrong("a file has exactly one root element", "move this into a table inside document"));
        }
        if let Some(item) = top.get("item") {
            let hint = "remove item, and name the element in document, like match = \"items\"";
            return Err(item.wrong("with a document, item has no effect", hint));
        }
    }
    let layout = reader.layout()?;
    let document = reader.document()?;
    let members: Vec<&Member<'a>> = layout.iter().chain(&document).flat_map(Template::members).collect();
    let keys: HashSet<&str> = members.iter().map(|member| member.name).collect();
    for Member { name, place, template } in members {
        let error = |fault| SettingsError { place: place.clone(), fault };
        if *name != TEXT {
            check_name(name.strip_prefix('@').unwrap_or(name), &keys).map_err(error)?;
        }
        if (*name == TEXT || name.starts_with('@')) && !template.members().is_empty() {
            return Err(error(InputError::new(
                "this holds text, and no table",
                "write an expression, or make it an element",
            )));
        }
    }
    let name = |node: &Node<'a>| node.parsed(|name| check_name(name, &keys)).and_then(|()| node.text());
    let (root, item) = match feed.items {
        Items::Fixtures => ("fixtures", "fixture"),
        Items::Medals => ("medallists", "medallist"),
        Items::MedalTable => ("medal_table", "line"),
    };
    let root = top.maybe("root", name)?.unwrap_or(root);
    let item = top.maybe("item", name)?.unwrap_or(item);
    Ok(Box::new(Xml { root, item, layout, document, keys }))
}

/// Within what XML 1.0, section 2.3, allows, and without a colon.
fn is_name(text: &str) -> bool {
    let can_start = |c: char| {
        let is_wide = matches!(c, '\u{c0}'..='\u{2ff}' | '\u{370}'..='\u{1fff}' | '\u{3001}'..='\u{d7ff}');
        c.is_ascii_alphabetic() || c == '_' || (is_wide && !matches!(c, '\u{d7}' | '\u{f7}' | '\u{37e}'))
    };
    text.starts_with(can_start) && text.chars().all(|c| can_start(c) || matches!(c, '0'..='9' | '-' | '.'))
}

fn check_name(name: &str, keys: &HashSet<&str>) -> Result<(), InputError> {
    if !name.splitn(2, ':').all(is_name) {
        let hint = "use letters, digits, '_', '-' and '.', and start with a letter; \
                    an attribute is \"@name\", and an element's text is \"#text\"";
        return Err(InputError::new(format!("{} cannot be a name in XML", quote(name)), hint));
    }
    match name.split_once(':') {
        Some((prefix, _)) if !["xml", "xmlns"].contains(&prefix) && !keys.contains(&*format!("@xmlns:{prefix}")) => {
            let hint = format!("add \"@xmlns:{prefix}\" = \"'ITS ADDRESS'\" under [feed.document]");
            Err(InputError::new(format!("the prefix {} has no namespace", quote(prefix)), hint))
        }
        _ => Ok(()),
    }
}

impl Xml<'_> {
    /// `key` is a record's own name for the value, if that cannot name an element.
    fn element(&self, markup: &mut Markup<'_>, name: &str, key: &Value, value: &Value) {
        match value {
            Value::Null => {}
            Value::Array(items) => items.iter().for_each(|item| self.element(markup, name, key, item)),
            Value::Object(members) => {
                let is_own = |name: &str| self.keys.contains(name);
                let own = || members.iter().filter(|(name, _)| is_own(name));
                let mut attributes: Vec<_> =
                    own().filter_map(|(name, value)| Some((name.strip_prefix('@')?, value))).collect();
                if !key.is_null() {
                    attributes = vec![("name", key)];
                }
                markup.element(name, &attributes, |markup| {
                    own().filter(|(name, _)| *name == TEXT).for_each(|(_, text)| markup.text(&text_of(text)));
                    for (name, value) in members {
                        match is_own(name) {
                            true if name == TEXT || name.starts_with('@') => {}
                            // Older parsers know fewer letters than XML now allows.
                            false if !(name.is_ascii() && is_name(name)) => {
                                self.element(markup, "field", &name.as_str().into(), value);
                            }
                            _ => self.element(markup, name, &Value::Null, value),
                        }
                    }
                });
            }
            plain => markup.element(name, &[("name", key)], |markup| markup.text(&text_of(plain))),
        }
    }
}

impl Writer for Xml<'_> {
    fn write(&self, contents: Contents<'_>, filler: &mut Filler<'_>, body: &mut Body) -> Result<usize, InputError> {
        let items = filler.lay_out(contents.items, self.layout.as_ref())?;
        let count = items.len();
        match &self.document {
            Some(document) => {
                let root = filler.document(items, document)?;
                Markup::document(body, |markup| self.element(markup, self.root, &Value::Null, &root));
            }
            None => Markup::document(body, |markup| {
                markup.element(self.root, &[], |markup| self.element(markup, self.item, &Value::Null, &items.into()));
            }),
        }
        Ok(count)
    }
}
