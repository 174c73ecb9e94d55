//! Fills templates from a file's items, within one budget of time and memory for the whole file.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use minijinja::{AutoEscape, Environment, ErrorKind, machinery};
use omnium_core::base::document::KeyPath;
use omnium_core::base::error::InputError;
use omnium_core::feed::Contents;
use omnium_core::model::parse::is_silent;
use omnium_core::settings::Items;
use serde_json::{Map, Value, json};

use super::body::SPLIT_HINT;
use super::filters::Filters;
use super::template::{Expression, Form, Name, Table, Template};
use super::{fixture, names};
use crate::expression::{describe, from_json, to_json};

const MAX_STEPS: usize = 50_000_000;
const MAX_HELD_BYTES: usize = 256 << 20;
/// About what a value takes in memory beside its text. Making that many bytes counts as a step.
const BYTES_A_VALUE: usize = 64;

pub(super) struct Filler<'a> {
    environment: &'a Environment<'static>,
    lets: &'a [Expression<'a>],
    items: Items,
    /// `competition` and `file`.
    around: Value,
    steps: usize,
    held_bytes: usize,
}

/// A name's value. It is passed to the expression language once at most, since that copies.
struct Held {
    json: Value,
    passed: OnceCell<minijinja::Value>,
}

struct Scope<'s, 'a> {
    filler: &'s mut Filler<'a>,
    /// `Null` in a document.
    item: &'s Value,
    given: HashMap<&'static str, Rc<Held>>,
    /// Each is worked out when it is first used.
    lets: Vec<Option<Rc<Held>>>,
    items: Vec<(usize, Rc<Held>)>,
}

fn held(json: Value) -> Rc<Held> {
    Rc::new(Held { json, passed: OnceCell::new() })
}

fn weight(value: &Value) -> usize {
    let inside = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(members) => members.iter().map(|(name, value)| name.len() + weight(value)).sum(),
        _ => 0,
    };
    BYTES_A_VALUE + inside
}

impl<'a> Filler<'a> {
    pub fn new(filters: &'a Filters, lets: &'a [Expression<'a>], contents: &Contents<'_>) -> Self {
        let mut file = contents.part.clone();
        file.insert("name".to_owned(), contents.name.into());
        let competition = json!({"code": contents.settings.code, "name": contents.settings.name});
        let around = json!({(names::COMPETITION): competition, (names::FILE): file});
        Self { environment: &filters.environment, lets, items: contents.feed.items, around, steps: 0, held_bytes: 0 }
    }

    fn scope<'s>(&'s mut self, item: &'s Value) -> Scope<'s, 'a> {
        Scope { lets: vec![None; self.lets.len()], filler: self, item, given: HashMap::new(), items: Vec::new() }
    }

    pub fn keeps(&mut self, item: &Value, filter: &Expression<'_>) -> Result<bool, InputError> {
        self.scope(item).passes(Some(filter))
    }

    /// What a layout makes of the items. Without one, they stay as they are.
    pub fn lay_out(&mut self, items: Vec<Value>, layout: Option<&Template<'_>>) -> Result<Vec<Value>, InputError> {
        let Some(layout) = layout else { return Ok(items) };
        let mut made = Vec::new();
        for item in items {
            self.scope(&item).add_to(&mut made, layout)?;
        }
        Ok(made)
    }

    /// What a table makes of one item: any number of tables, if it has `each` or `where`.
    pub fn tables(&mut self, item: &Value, table: &Table<'_>) -> Result<Vec<Value>, InputError> {
        self.scope(item).tables(table)
    }

    pub fn document(&mut self, items: Vec<Value>, document: &Template<'_>) -> Result<Value, InputError> {
        let mut scope = self.scope(&Value::Null);
        scope.given.insert(names::ITEMS, held(items.into()));
        Ok(scope.fill(document)?.unwrap_or_default())
    }
}

impl Scope<'_, '_> {
    fn fault(&self, place: &KeyPath, cause: &str, hint: &str) -> InputError {
        let (kind, key) = match self.filler.items {
            Items::Fixtures => ("fixture", "id"),
            Items::Medals => ("event", "event"),
            Items::MedalTable => ("org", "org"),
        };
        let record = self.item[key].as_str().map(|id| format!(", for {kind}/{id}")).unwrap_or_default();
        InputError::new(format!("{place}{record}: {cause}"), hint)
    }

    fn spend(&mut self, place: &KeyPath, steps: usize, bytes: usize) -> Result<(), InputError> {
        self.filler.steps += 1 + steps + bytes / BYTES_A_VALUE;
        self.filler.held_bytes += bytes;
        if self.filler.held_bytes > MAX_HELD_BYTES {
            return Err(self.fault(place, "the layout makes too much for one file", SPLIT_HINT));
        }
        if self.filler.steps > MAX_STEPS {
            return Err(self.fault(place, "the layout takes too many steps for one file", SPLIT_HINT));
        }
        Ok(())
    }

    /// `None` for a table that its `where` leaves out.
    fn fill(&mut self, template: &Template<'_>) -> Result<Option<Value>, InputError> {
        Ok(match template {
            Template::Fixed(value) => {
                self.filler.held_bytes += BYTES_A_VALUE;
                Some((*value).clone())
            }
            Template::Expression(expression) => Some(self.work_out(expression)?),
            Template::Table(table) if table.each.is_some() => Some(self.tables(table)?.into()),
            Template::Table(table) => self.tables(table)?.pop(),
            Template::List(templates) => {
                self.filler.held_bytes += BYTES_A_VALUE;
                let mut items = Vec::new();
                templates.iter().try_for_each(|template| self.add_to(&mut items, template))?;
                Some(items.into())
            }
        })
    }

    fn add_to(&mut self, list: &mut Vec<Value>, template: &Template<'_>) -> Result<(), InputError> {
        match template {
            Template::Table(table) => list.extend(self.tables(table)?),
            other => list.extend(self.fill(other)?),
        }
        Ok(())
    }

    fn tables(&mut self, table: &Table<'_>) -> Result<Vec<Value>, InputError> {
        let Some(each) = &table.each else { return Ok(Vec::from_iter(self.table(table)?)) };
        let items = match self.work_out(each)? {
            Value::Array(items) => items,
            nothing if is_silent(&nothing) => Vec::new(),
            one => vec![one],
        };
        let mut tables = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            self.items.push((index + 1, held(item)));
            tables.extend(self.table(table)?);
            self.items.pop();
        }
        Ok(tables)
    }

    fn table(&mut self, table: &Table<'_>) -> Result<Option<Value>, InputError> {
        if !self.passes(table.filter.as_ref())? {
            return Ok(None);
        }
        let name_bytes: usize = table.members.iter().map(|member| member.name.len()).sum();
        self.spend(&table.place, table.members.len(), BYTES_A_VALUE + name_bytes)?;
        let mut members = Map::with_capacity(table.members.len());
        for member in &table.members {
            members.extend(self.fill(&member.template)?.map(|value| (member.name.to_owned(), value)));
        }
        Ok(Some(members.into()))
    }

    fn passes(&mut self, filter: Option<&Expression<'_>>) -> Result<bool, InputError> {
        let Some(filter) = filter else { return Ok(true) };
        let value = self.work_out(filter)?;
        self.filler.held_bytes -= weight(&value);
        Ok(from_json(&value).is_true())
    }

    fn work_out(&mut self, Expression { place, form }: &Expression<'_>) -> Result<Value, InputError> {
        let (value, steps) = match form {
            Form::Path(name, steps) => {
                (steps.iter().fold(&self.value(*name)?.json, |holder, step| &holder[*step]).clone(), 0)
            }
            Form::Worked(instructions, names) => {
                let pass = |(word, name): &(&str, Name)| {
                    let held = self.value(*name)?;
                    Ok((minijinja::Value::from(*word), held.passed.get_or_init(|| from_json(&held.json)).clone()))
                };
                let context =
                    minijinja::Value::from_pairs(names.iter().map(pass).collect::<Result<Vec<_>, InputError>>()?);
                evaluate(self.filler.environment, instructions, context).map_err(|error| {
                    let is_long = error.kind() == ErrorKind::OutOfFuel;
                    let hint = if is_long { "make it simpler" } else { "mend the record, or that expression" };
                    self.fault(place, &describe(&error), hint)
                })?
            }
        };
        self.spend(place, steps, weight(&value))?;
        Ok(value)
    }

    fn value(&mut self, name: Name) -> Result<Rc<Held>, InputError> {
        let item = self.item;
        let lets = self.filler.lets;
        Ok(match name {
            Name::Item(depth) => self.items[depth].1.clone(),
            Name::Loop => held(json!({"index": self.items.last().map(|(index, _)| *index)})),
            Name::Let(index) => match self.lets[index].clone() {
                Some(value) => value,
                None => {
                    let value = held(self.work_out(&lets[index])?);
                    self.lets[index].insert(value).clone()
                }
            },
            Name::Given(name) => {
                let value = || match name {
                    names::ITEM => item.clone(),
                    names::COMPETITION | names::FILE => self.filler.around[name].clone(),
                    _ => fixture::worked_out(item, name).unwrap_or_else(|| item[name].clone()),
                };
                self.given.entry(name).or_insert_with(|| held(value())).clone()
            }
        })
    }
}

/// Gives the steps taken too, which the language's own `Expression` does not tell.
fn evaluate(
    environment: &Environment<'_>,
    instructions: &machinery::Instructions<'_>,
    context: minijinja::Value,
) -> Result<(Value, usize), minijinja::Error> {
    let blocks = BTreeMap::new();
    let mut unused = String::new();
    let mut output = machinery::make_string_output(&mut unused);
    let (value, state) = machinery::eval(environment, instructions, context, &blocks, &mut output, AutoEscape::None)?;
    Ok((to_json(&value.unwrap_or_default())?, state.fuel_levels().map_or(0, |(used, _)| used as usize)))
}
