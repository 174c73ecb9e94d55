//! The elements of an XML document that a mapping's `rows` leads to, each with those of its ancestors that are read.

mod element;

use std::collections::BTreeSet;
use std::ops::Range;

use omnium_core::base::error::{InputError, nearest};
use omnium_core::settings::Limits;
use quick_xml::events::Event;
use serde_json::Value;

pub(in crate::import) use self::element::{Element, TEXT, member_name, root_name};
use crate::import::cell;
use crate::import::line::{Body, LinePosition, Lines, Unreadable};

/// A declaration is shorter than this.
const MAX_PROLOG_BYTES: usize = 256;
const MAX_OTHER_NAMES: usize = 100;

pub(super) fn declared_encoding(bytes: &[u8]) -> Option<String> {
    let prolog = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_PROLOG_BYTES)]);
    match quick_xml::Reader::from_str(prolog.trim_start()).read_event().ok()? {
        Event::Decl(declaration) => Some(declaration.encoding()?.ok()?.into_owned()),
        _ => None,
    }
}

/// The way from the root to the rows, and how far the document bears it out.
struct RowPath {
    /// The root's name comes first.
    steps: Vec<String>,
    folded: Vec<String>,
    is_root_named: bool,
    /// How many steps have been met.
    reached: usize,
    /// By depth, the names that were met in a step's place.
    others: Vec<BTreeSet<String>>,
}

impl RowPath {
    fn new(rows_at: Option<&str>, root: String) -> Self {
        let mut steps: Vec<String> = rows_at.into_iter().flat_map(|path| path.split('.')).map(str::to_owned).collect();
        let is_root_named = steps.first().is_some_and(|first| cell::fold(first) == cell::fold(&root));
        steps.splice(..0, (!is_root_named).then_some(root));
        let folded = steps.iter().map(|step| cell::fold(step)).collect();
        let others = vec![BTreeSet::new(); steps.len()];
        Self { steps, folded, is_root_named, reached: 1, others }
    }

    fn has(&self, depth: usize, element: &Element) -> bool {
        self.folded.get(depth).is_some_and(|step| *step == cell::fold(&element.name))
    }

    /// A list with nothing in it is no fault, but another document or a slip in `rows` is.
    fn check(&self) -> Result<(), Unreadable> {
        let Some(missing) = self.steps.get(self.reached) else { return Ok(()) };
        let others: Vec<&String> = self.others[self.reached].iter().collect();
        let is_in_its_holder = self.reached + 1 == self.steps.len() && (self.is_root_named || self.reached > 1);
        if others.is_empty() || (is_in_its_holder && nearest(missing, &others).is_none()) {
            return Ok(());
        }
        let cause =
            format!("<{}> has no element {missing}, which the mapping names in rows", self.steps[self.reached - 1]);
        Err(Unreadable::new(None, cause, InputError::unknown("element", missing, &others).hint))
    }
}

/// An element on the way to the rows. They close in the order in which they open, so each depth's are sorted.
struct Ancestor {
    end: usize,
    /// As JSON.
    members: String,
}

impl Ancestor {
    /// It is copied into each of its rows, so a list or a structure in it is left out unless it is read.
    fn of(element: &Element, is_read: &dyn Fn(&str) -> bool) -> Self {
        let mut members = element.members();
        members.retain(|name, value| value.is_string() || is_read(name));
        Self { end: element.span.end, members: Value::Object(members).to_string() }
    }
}

/// `is_read` says whether the mapping reads a name, at any depth.
pub(in crate::import) fn lines<'a>(
    text: &'a str,
    rows_at: Option<&str>,
    is_read: &dyn Fn(&str) -> bool,
    limits: Limits,
) -> Result<Lines<'a>, Unreadable> {
    let mut way = RowPath::new(rows_at, root_name(text).unwrap_or_default());
    let row_depth = way.steps.len() - 1;
    let mut positions = Vec::new();
    let mut spans = Vec::<Range<usize>>::new();
    let mut ancestors: Vec<(Option<String>, Vec<Ancestor>)> =
        way.steps[..row_depth].iter().map(|step| (is_read(step).then(|| member_name(step)), Vec::new())).collect();
    let mut on_the_way = |element: &Element, depth: usize| {
        match ancestors.get_mut(depth) {
            Some((Some(_), alike)) => alike.push(Ancestor::of(element, is_read)),
            Some(_) => {}
            None if spans.len() == limits.rows => return Err(Unreadable::too_many_rows(limits.rows)),
            None => {
                positions.push(LinePosition { number: element.line, at: spans.len() });
                spans.push(element.span.clone());
            }
        }
        Ok(())
    };
    let root = Element::parse_keeping(text, limits.depth, &mut |element, open| {
        let depth = open.len();
        let shared = open.iter().enumerate().take_while(|(at, open)| way.has(*at, open)).count();
        if shared == depth && way.has(depth, &element) {
            way.reached = way.reached.max(depth + 1);
            return on_the_way(&element, depth).map(|()| None);
        }
        if let Some(others) =
            way.others.get_mut(depth).filter(|others| shared == depth && others.len() < MAX_OTHER_NAMES)
        {
            others.insert(element.name.clone());
        }
        // What is in a row is held until the row closes, so that one too large to read again is refused now.
        let is_plain = shared == depth && element.children.is_empty() && element.attributes.is_empty();
        let holder_is_read = shared.checked_sub(1).is_some_and(|at| is_read(&way.steps[at]));
        let is_kept =
            shared > row_depth || (holder_is_read && (is_plain || is_read(&open.get(shared).unwrap_or(&element).name)));
        Ok(is_kept.then_some(element))
    })?;
    on_the_way(&root, 0)?;
    way.check()?;
    let body = move |at: usize| {
        let span = spans[at].clone();
        // It was parsed once already, as part of the whole.
        let mut members = Element::parse(&text[span.clone()], limits.depth).unwrap_or_default().members();
        for (name, alike) in ancestors.iter().rev() {
            if let Some((name, ancestor)) =
                name.as_ref().zip(alike.get(alike.partition_point(|other| other.end < span.end)))
            {
                members.entry(name).or_insert_with(|| serde_json::from_str(&ancestor.members).unwrap_or_default());
            }
        }
        Body::Tree(members.into(), &text[span])
    };
    Ok(Lines { positions, ..Lines::new(limits, body) })
}
