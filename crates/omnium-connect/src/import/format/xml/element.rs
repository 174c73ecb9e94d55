//! Parses XML into a tree of elements. A document type is passed over, so no entity is ever fetched or expanded.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use omnium_core::base::error::InputError;
use omnium_core::base::text::{shorten, trim};
use omnium_core::model::refusal::Code;
use quick_xml::escape::{EscapeError, resolve_xml_entity};
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use serde_json::{Map, Value};

use crate::import::format::LineCounter;
use crate::import::line::{Unreadable, too_deep};

/// The most elements that may be in memory together.
const MAX_ELEMENTS: usize = 1_000_000;
/// The member that holds the text of an element that has attributes or children too.
pub(in crate::import) const TEXT: &str = "text";

/// An XML element. Its name and its attributes' names are without their namespace's prefix.
#[derive(Default)]
pub(in crate::import) struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Self>,
    text: String,
    /// The element's bytes in the document.
    pub span: Range<usize>,
    /// The number of the line on which the element starts.
    pub line: u64,
}

/// Decides which elements stay in the tree. It is given each element but the root as that closes, with the elements
/// that are open around it. What it gives back is kept.
pub(super) type Keep<'a> = &'a mut dyn FnMut(Element, &[Element]) -> Result<Option<Element>, Unreadable>;

fn malformed(what: impl Display) -> InputError {
    let cause = format!(
        "this is not well-formed XML: {}",
        shorten(what.to_string().trim_start_matches("ill-formed document: "), 200)
    );
    InputError::new(cause, "check that it is whole, that its tags pair up, and that & and < in text are &amp; and &lt;")
}

fn unknown_entity(name: &str) -> InputError {
    let cause = format!("the entity &{}; is not one of XML's five, and no other is expanded", shorten(name, 40));
    InputError::new(cause, "write the characters themselves, or their numbers, such as &#160;")
}

fn resolve(reference: &BytesRef<'_>) -> Result<Cow<'static, str>, InputError> {
    match reference.resolve_char_ref().map_err(malformed)? {
        Some(character) => Ok(character.to_string().into()),
        None => resolve_xml_entity(reference).map(Cow::from).ok_or_else(|| unknown_entity(reference)),
    }
}

/// Gives the name of the first element, even of a document that is broken further on.
pub(in crate::import) fn root_name(text: &str) -> Option<String> {
    let mut reader = Reader::from_str(text);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => return Some(tag.local_name().into_inner().to_owned()),
            Event::Eof => return None,
            _ => {}
        }
    }
}

impl Element {
    pub fn parse(text: &str, max_depth: usize) -> Result<Self, Unreadable> {
        Self::parse_keeping(text, max_depth, &mut |element, _| Ok(Some(element)))
    }

    /// Parses a document, and gives its root with only the descendants that `keep` gives back.
    pub(super) fn parse_keeping(text: &str, max_depth: usize, keep: Keep<'_>) -> Result<Self, Unreadable> {
        let mut reader = Reader::from_str(text);
        let mut counter = LineCounter::new(text);
        reader.config_mut().expand_empty_elements = true;
        let mut open = Vec::<Self>::new();
        let mut root = None;
        // These count the elements that are in memory now, and those that were when each open element began.
        let mut element_count = 0;
        let mut counts_before = Vec::new();
        loop {
            let start = reader.buffer_position() as usize;
            let line = counter.at(start);
            let at_line = |error| Unreadable { code: Code::Unreadable, line: Some(line), error };
            let content = match reader.read_event().map_err(|error| at_line(malformed(error)))? {
                Event::Start(_) if open.len() == max_depth => {
                    return Err(Unreadable { code: Code::TooLarge, ..at_line(too_deep(max_depth)) });
                }
                Event::Start(_) if element_count == MAX_ELEMENTS => {
                    let cause = format!("it has more than {MAX_ELEMENTS} elements in one row or message");
                    return Err(Unreadable::too_large(cause, "split it, or name smaller elements in rows"));
                }
                Event::Start(_) if root.is_some() => return Err(at_line(malformed("a second root element begins"))),
                Event::Start(tag) => {
                    open.push(Self { span: start..start, line, ..Self::from_start_tag(&tag).map_err(at_line)? });
                    counts_before.push(element_count);
                    element_count += 1;
                    continue;
                }
                Event::End(_) => {
                    let (mut element, before) = open.pop().zip(counts_before.pop()).unwrap_or_default();
                    element.span.end = reader.buffer_position() as usize;
                    if open.is_empty() {
                        root = Some(element);
                    } else if let Some((kept, parent)) = keep(element, &open)?.zip(open.last_mut()) {
                        parent.children.push(kept);
                    } else {
                        element_count = before;
                    }
                    continue;
                }
                Event::Text(text) => text.xml10_content(),
                Event::CData(text) => text.xml10_content(),
                Event::GeneralRef(reference) => resolve(&reference).map_err(at_line)?,
                Event::Eof => {
                    let unclosed = open.last().map(|element| format!("it stops before <{}> closes", element.name));
                    return root.ok_or_else(|| at_line(malformed(unclosed.as_deref().unwrap_or("it has no element"))));
                }
                _ => continue,
            };
            match open.last_mut() {
                Some(element) if !element.text.is_empty() || !trim(&content).is_empty() => element.text += &content,
                None if !trim(&content).is_empty() => return Err(at_line(malformed("text stands outside the root"))),
                _ => {}
            }
        }
    }

    fn from_start_tag(tag: &BytesStart<'_>) -> Result<Self, InputError> {
        let mut element = Self { name: tag.local_name().into_inner().to_owned(), ..Self::default() };
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(malformed)?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| match error {
                quick_xml::Error::Escape(EscapeError::UnrecognizedEntity(_, name)) => unknown_entity(&name),
                other => malformed(other),
            })?;
            if attribute.key.as_namespace_binding().is_none() {
                element.attributes.push((attribute.key.local_name().into_inner().to_owned(), trim(&value).to_owned()));
            }
        }
        Ok(element)
    }

    pub fn text(&self) -> Option<&str> {
        match trim(&self.text) {
            "" => None,
            text => Some(text),
        }
    }

    /// Gives an attribute's value, if it is there and not empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(other, value)| other == name && !value.is_empty());
        found.map(|(_, value)| value.as_str())
    }

    /// Gives the children that have this name.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// Gives every element at the end of a path of names.
    pub fn under(&self, path: &[&str]) -> Vec<&Self> {
        path.iter().fold(vec![self], |holders, name| {
            holders.into_iter().flat_map(|holder| &holder.children).filter(|child| child.name == *name).collect()
        })
    }

    /// Gives the first child of that name, or else an element with nothing in it.
    pub fn child(&self, name: &str) -> &Self {
        static EMPTY: Element = Element {
            name: String::new(),
            attributes: Vec::new(),
            children: Vec::new(),
            text: String::new(),
            span: 0..0,
            line: 0,
        };
        self.children.iter().find(|child| child.name == name).unwrap_or(&EMPTY)
    }

    /// Converts the element to JSON: its text, if that is all that it has, and else an object of its members.
    pub fn to_value(&self) -> Value {
        if self.attributes.is_empty() && self.children.is_empty() {
            trim(&self.text).into()
        } else {
            self.members().into()
        }
    }

    /// Gives the element's attributes, children and text alike as members. A name that comes again makes a list.
    pub fn members(&self) -> Map<String, Value> {
        let attributes = self.attributes.iter().map(|(name, value)| (name.as_str(), value.as_str().into()));
        let children = self.children.iter().map(|child| (child.name.as_str(), child.to_value()));
        let mut members = Map::new();
        for (name, value) in attributes.chain(children).chain(self.text().map(|text| (TEXT, text.into()))) {
            match members.entry(member_name(name)).or_insert(Value::Null) {
                Value::Array(items) => items.push(value),
                earlier @ Value::Null => *earlier = value,
                earlier => *earlier = vec![earlier.take(), value].into(),
            }
        }
        members
    }
}

/// Gives an XML name as a mapping writes it. Dashes and dots become `_`, since in an expression a dash would subtract.
pub(in crate::import) fn member_name(name: &str) -> String {
    name.replace(['-', '.'], "_")
}
