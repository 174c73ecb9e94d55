//! Reads templates from a feed's settings, and refuses one that cannot work, at the key that is wrong.

use minijinja::machinery::Instruction;
use omnium_core::base::document::{Node, SettingsError};
use omnium_core::base::error::InputError;
use omnium_core::base::text::quote;
use omnium_core::settings::Feed;
use serde_json::Value;

use super::filters::Filters;
use super::names;
use super::names::{Holds, Names, Row};
use super::template::{Expression, Form, Member, Name, Table, Template};
use crate::expression;
use crate::expression::is_name;

const SYNTAX_HINT: &str = "text in a layout is an expression: a field is \"venue\", and fixed text is \"'Pitch 1'\"";

pub(super) struct Reader<'a, 'f> {
    feed: &'a Feed,
    filters: &'f Filters,
    given: Names,
    lets: Vec<(&'a str, Holds)>,
    items: Vec<(&'a str, Holds)>,
}

impl<'a, 'f> Reader<'a, 'f> {
    pub fn new(feed: &'a Feed, filters: &'f Filters) -> Self {
        Self { feed, filters, given: names::of_item(feed.items), lets: Vec::new(), items: Vec::new() }
    }

    pub fn lets(&mut self, node: &Node<'a>) -> Result<Vec<Expression<'a>>, SettingsError> {
        let mut lets = Vec::new();
        for (name, value) in expression::lets(node)? {
            let (expression, holds) = self.compile(&value, value.text()?)?;
            lets.push(expression);
            self.lets.push((name, holds));
        }
        Ok(lets)
    }

    /// The feed's `layout`: what each item becomes.
    pub fn layout(&mut self) -> Result<Option<Template<'a>>, SettingsError> {
        self.feed.node().maybe("layout", |node| self.template(node))
    }

    /// The feed's `document`: what stands around the items.
    pub fn document(&self) -> Result<Option<Template<'a>>, SettingsError> {
        let mut reader = Self { given: names::of_document(), ..Self::new(self.feed, self.filters) };
        self.feed.node().maybe("document", |node| reader.template(node))
    }

    /// A format's own layout, whose names no `let` can hide.
    pub fn built_in(&self, layout: &'a Value) -> Result<Table<'a>, SettingsError> {
        Self::new(self.feed, self.filters).table(&Node { value: layout, place: self.feed.place.clone() })
    }

    pub fn table(&mut self, node: &Node<'a>) -> Result<Table<'a>, SettingsError> {
        let depth = self.items.len();
        let each = node.maybe("each", |node| self.each(node))?;
        let filter = node.maybe("where", |node| self.expression(node))?;
        let mut members: Vec<Member<'a>> = Vec::new();
        for (key, value) in node.entries()?.into_iter().filter(|(key, _)| !["each", "where"].contains(key)) {
            let name = if matches!(key, "\\each" | "\\where") { &key[1..] } else { key };
            members.push(Member { name, template: self.template(&value)?, place: value.place });
        }
        if members.is_empty() {
            return Err(node.wrong("this table makes nothing", "add a key, such as id = \"id\""));
        }
        self.items.truncate(depth);
        Ok(Table { place: node.place.clone(), each, filter, members })
    }

    fn each(&mut self, node: &Node<'a>) -> Result<Expression<'a>, SettingsError> {
        let (name, text) = expression::each(node, "row in competitors")?;
        let (list, holds) = self.compile(node, text)?;
        let item = match holds {
            Holds::List(row) => Holds::One(row),
            Holds::Anything => Holds::Anything,
            Holds::Plain | Holds::One(_) => {
                let hint = "name a list, such as competitors, result or members";
                return Err(node.wrong(format!("{} is not a list", quote(text)), hint));
            }
        };
        self.items.push((name, item));
        Ok(list)
    }

    fn template(&mut self, node: &Node<'a>) -> Result<Template<'a>, SettingsError> {
        Ok(match node.value {
            Value::String(_) => Template::Expression(self.expression(node)?),
            Value::Array(_) => {
                Template::List(node.items()?.iter().map(|item| self.template(item)).collect::<Result<_, _>>()?)
            }
            Value::Object(_) => Template::Table(Box::new(self.table(node)?)),
            fixed => Template::Fixed(fixed),
        })
    }

    pub fn expression(&self, node: &Node<'a>) -> Result<Expression<'a>, SettingsError> {
        Ok(self.compile(node, node.text()?)?.0)
    }

    fn compile(&self, node: &Node<'_>, text: &'a str) -> Result<(Expression<'a>, Holds), SettingsError> {
        expression::check_length(node, text)?;
        let text = text.trim();
        let instructions = expression::compile(text).map_err(|error| {
            node.wrong(format!("the expression cannot be read: {}", expression::describe(&error)), SYNTAX_HINT)
        })?;
        let steps: Vec<&Instruction<'a>> = (0..).map_while(|index| instructions.get(index)).collect();
        self.filters.check(&steps).map_err(|fault| node.error(fault))?;
        let mut names = Vec::new();
        let mut whole = Holds::Anything;
        for (index, step) in steps.iter().enumerate() {
            let Instruction::Lookup(word) = step else { continue };
            let (name, holds) = self.name(word).map_err(|fault| node.error(fault))?;
            let (holds, rest) = self.follow(word, holds, &steps[index + 1..]).map_err(|fault| node.error(fault))?;
            if index == 0 && rest == 0 {
                whole = holds;
            }
            if !names.contains(&(*word, name)) {
                names.push((*word, name));
            }
        }
        let form = match names[..] {
            [(_, name)] if text.split('.').all(is_name) => Form::Path(name, text.split('.').skip(1).collect()),
            _ => Form::Worked(Box::new(instructions), names),
        };
        Ok((Expression { place: node.place.clone(), form }, whole))
    }

    fn name(&self, word: &str) -> Result<(Name, Holds), InputError> {
        let find = |names: &[(&str, Holds)]| names.iter().rposition(|(name, _)| *name == word);
        if let Some(depth) = find(&self.items) {
            return Ok((Name::Item(depth), self.items[depth].1));
        }
        if let Some(index) = find(&self.lets) {
            return Ok((Name::Let(index), self.lets[index].1));
        }
        if let Some(index) = find(&self.given) {
            return Ok((Name::Given(self.given[index].0), self.given[index].1));
        }
        if word == "loop" && !self.items.is_empty() {
            return Ok((Name::Loop, Holds::One(Row::Loop)));
        }
        let has_it = |holds: &Holds| matches!(holds, Holds::One(row) if find(&row.members()).is_some());
        let known: Vec<&str> = self.items.iter().chain(&self.lets).chain(&self.given).map(|(name, _)| *name).collect();
        let mut fault = InputError::unknown("name", word, &known);
        match self.items.iter().rfind(|(_, holds)| has_it(holds)) {
            Some((item, _)) => fault.hint = format!("did you mean \"{item}.{word}\"?"),
            None => fault.hint += &format!(" (fixed text is written \"'{word}'\")"),
        }
        Err(fault)
    }

    /// Checks the members that are read from a name. Gives what the last one holds, and how many steps come after it.
    fn follow(
        &self,
        word: &str,
        mut holds: Holds,
        mut steps: &[&Instruction<'_>],
    ) -> Result<(Holds, usize), InputError> {
        use Instruction::{ApplyFilter, GetAttr, GetItem, LoadConst, Slice};
        let mut path = word.to_owned();
        loop {
            (holds, steps) = match (holds, steps) {
                (Holds::One(row), [GetAttr(member), rest @ ..]) => {
                    let holds = self.member(row, member).map_err(|fault| fault.about(&path))?;
                    path = format!("{path}.{member}");
                    (holds, rest)
                }
                (Holds::List(_), [GetAttr(member), ..]) => {
                    let hint = format!("write {path}[0].{member} for the first, or go through them with each");
                    return Err(InputError::new(format!("{path} is a list, which has no {member}"), hint));
                }
                (Holds::Plain, [GetAttr(member), ..]) => {
                    let hint = "names are joined in beside ids, as event_name and org_name";
                    return Err(InputError::new(format!("{path} is a single value, which has no {member}"), hint));
                }
                (
                    Holds::List(row),
                    [LoadConst(_), GetItem, rest @ ..] | [ApplyFilter("first" | "last", ..), rest @ ..],
                ) => (Holds::One(row), rest),
                (Holds::List(_), [LoadConst(_), LoadConst(_), LoadConst(_), Slice, rest @ ..]) => (holds, rest),
                _ => return Ok((holds, steps.len())),
            };
        }
    }

    fn member(&self, row: Row, name: &str) -> Result<Holds, InputError> {
        let pattern = self.feed.file();
        let mut members = row.members();
        members.retain(|(slot, _)| row != Row::File || *slot == "name" || pattern.contains(&format!("{{{slot}")));
        let found = members.iter().find(|(member, _)| *member == name).map(|(_, holds)| *holds);
        found.ok_or_else(|| {
            InputError::unknown("name", name, &members.iter().map(|(name, _)| *name).collect::<Vec<_>>())
        })
    }
}
