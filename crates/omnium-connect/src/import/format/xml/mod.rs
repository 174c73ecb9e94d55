//! Cuts XML into lines: the elements that a mapping's `rows` leads to, each with those of its ancestors that are read.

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

/// How much of a document is searched for its XML declaration, which is shorter than this.
const MAX_PROLOG_BYTES: usize = 256;
/// The most names that are remembered at each depth, for a hint.
const MAX_OTHER_NAMES: usize = 100;

pub(super) fn declared_encoding(bytes: &[u8]) -> Option<String> {
    let prolog = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_PROLOG_BYTES)]);
    match quick_xml::Reader::from_str(prolog.trim_start()).read_event().ok()? {
        Event::Decl(declaration) => Some(declaration.encoding()?.ok()?.into_owned()),
        _ => None,
    }
}

/// The path from the root to the rows, and how far the document bears it out.
struct RowPath {
    /// The elements' names along the path. The root's name comes first.
    steps: Vec<String>,
    /// The steps in the form in which names are compared.
    folded: Vec<String>,
    /// Whether the mapping's `rows` itself starts with the root's name.
    is_root_named: bool,
    /// How many steps have been met.
    reached: usize,
    /// For each depth, the other names that were met in the step's place.
    others: Vec<BTreeSet<String>>,
}

impl RowPath {
    fn new(rows_at: Option<&str>, root: String) -> Self {
        let mut steps: Vec<String> = rows_at.into_iter().flat_map(|path| path.split('.')).map(str::to_owned).collect();
        let is_root_named = steps.first().is_some_and(|first| cell::fold(first) == cell::fold(&root));
        if !is_root_named {
            steps.insert(0, root);
        }
        let folded = steps.iter().map(|step| cell::fold(step)).collect();
        let others = vec![BTreeSet::new(); steps.len()];
        Self { steps, folded, is_root_named, reached: 1, others }
    }

    fn has(&self, depth: usize, element: &Element) -> bool {
        self.folded.get(depth).is_some_and(|step| *step == cell::fold(&element.name))
    }

    /// Refuses a document in which the path leads nowhere. A list with nothing in it is no error, but another kind of
    /// document or a slip in `rows` is.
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

/// An element on the path to the rows. Those of one depth close in the order in which they open, so they are sorted.
struct Ancestor {
    /// The byte offset at which the element ends.
    end: usize,
    /// The element's members, as JSON text.
    members: String,
}

impl Ancestor {
    /// Keeps an ancestor's members. They are copied into each of its rows, so a list or a structure is left out unless
    /// the mapping reads it.
    fn of(element: &Element, is_read: &dyn Fn(&str) -> bool) -> Self {
        let mut members = element.members();
        members.retain(|name, value| value.is_string() || is_read(name));
        Self { end: element.span.end, members: Value::Object(members).to_string() }
    }
}

/// Finds the rows of an XML document. `is_read` says whether the mapping reads a name, at any depth.
pub(in crate::import) fn lines<'a>(
    text: &'a str,
    rows_at: Option<&str>,
    is_read: &dyn Fn(&str) -> bool,
    limits: Limits,
) -> Result<Lines<'a>, Unreadable> {
    let mut row_path = RowPath::new(rows_at, root_name(text).unwrap_or_default());
    let row_depth = row_path.steps.len() - 1;
    let mut positions = Vec::new();
    let mut spans = Vec::<Range<usize>>::new();
    // Each depth above the rows has its ancestors, and their name in a row if the mapping reads them.
    let mut ancestors: Vec<(Option<String>, Vec<Ancestor>)> =
        row_path.steps[..row_depth].iter().map(|step| (is_read(step).then(|| member_name(step)), Vec::new())).collect();
    let mut note_on_path = |element: &Element, depth: usize| {
        match ancestors.get_mut(depth) {
            Some((Some(_), at_depth)) => at_depth.push(Ancestor::of(element, is_read)),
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
        let shared = open.iter().enumerate().take_while(|(at, open)| row_path.has(*at, open)).count();
        if shared == depth && row_path.has(depth, &element) {
            row_path.reached = row_path.reached.max(depth + 1);
            return note_on_path(&element, depth).map(|()| None);
        }
        if shared == depth
            && let Some(others) = row_path.others.get_mut(depth)
            && others.len() < MAX_OTHER_NAMES
        {
            others.insert(element.name.clone());
        }
        // What is in a row is held until the row closes, so that a row too large to parse again is refused now.
        let is_plain = shared == depth && element.children.is_empty() && element.attributes.is_empty();
        let holder_is_read = shared.checked_sub(1).is_some_and(|at| is_read(&row_path.steps[at]));
        let is_kept =
            shared > row_depth || (holder_is_read && (is_plain || is_read(&open.get(shared).unwrap_or(&element).name)));
        Ok(is_kept.then_some(element))
    })?;
    note_on_path(&root, 0)?;
    row_path.check()?;
    let body = move |at: usize| {
        let span = spans[at].clone();
        // This parse cannot fail, since the row was parsed once already as part of the whole.
        let mut members = Element::parse(&text[span.clone()], limits.depth).unwrap_or_default().members();
        for (name, at_depth) in ancestors.iter().rev() {
            if let Some(name) = name
                && let Some(ancestor) = at_depth.get(at_depth.partition_point(|other| other.end < span.end))
            {
                members.entry(name).or_insert_with(|| serde_json::from_str(&ancestor.members).unwrap_or_default());
            }
        }
        Body::Tree(members.into(), &text[span])
    };
    Ok(Lines { positions, ..Lines::new(limits, body) })
}
