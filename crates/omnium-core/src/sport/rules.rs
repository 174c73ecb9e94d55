//! The rules that one fixture is played under: its sport's, with a format laid over them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Family, bout, cricket, head_to_head, measured, sets, table, timed};
use crate::base::document::{KeyPath, Node, SettingsError};
use crate::base::error::InputError;
use crate::base::text::{quote_value, slug, snake_case};

const COMMON_KEYS: &[&str] = &["rubbers", "checked", "table"];
const MAX_POINTS: u32 = 1_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rules {
    pub family: FamilyRules,
    /// A team tie is the best of this many; 0 if the sport has none.
    pub rubbers: u32,
    /// Whether stated ranks and winners are held against the marks.
    pub is_checked: bool,
    pub table: table::Rules,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum FamilyRules {
    Timed(timed::Rules),
    Sets(sets::Rules),
    Cricket(cricket::Rules),
    Bout(bout::Rules),
    Measured(measured::Rules),
}

impl Rules {
    pub(super) fn keys(family: Family) -> Vec<&'static str> {
        let own = match family {
            Family::Timed => timed::KEYS,
            Family::Sets => sets::KEYS,
            Family::Cricket => cricket::KEYS,
            Family::Bout => bout::KEYS,
            Family::Measured => measured::KEYS,
        };
        [own, COMMON_KEYS].concat()
    }

    pub(super) fn read(family: Family, keys: &Map<String, Value>, place: &KeyPath) -> Result<Self, SettingsError> {
        let node = Node { value: &Value::Object(keys.clone()), place: place.clone() };
        node.allow(&Self::keys(family))?;
        Ok(Self {
            family: match family {
                Family::Timed => FamilyRules::Timed(timed::Rules::read(&node)?),
                Family::Sets => FamilyRules::Sets(sets::Rules::read(&node)?),
                Family::Cricket => FamilyRules::Cricket(cricket::Rules::read(&node)?),
                Family::Bout => FamilyRules::Bout(bout::Rules::read(&node)?),
                Family::Measured => FamilyRules::Measured(measured::Rules::read(&node)?),
            },
            rubbers: count(&node, "rubbers", 0..=99, 0)?,
            is_checked: node.maybe("checked", Node::flag)?.unwrap_or(true),
            table: node.maybe("table", table::Rules::read)?.unwrap_or_default(),
        })
    }

    pub fn measured(&self) -> Option<&measured::Rules> {
        match &self.family {
            FamilyRules::Measured(rules) => Some(rules),
            _ => None,
        }
    }

    /// For a game of sets, how many can be played.
    pub fn most_sets(&self) -> Option<u32> {
        if let FamilyRules::Sets(rules) = &self.family { Some(rules.best_of) } else { None }
    }

    pub fn has_qualifiers(&self) -> bool {
        self.measured().is_some_and(measured::Rules::has_qualifiers)
    }

    pub fn is_higher_better(&self) -> bool {
        self.measured().is_none_or(measured::Rules::is_higher_better)
    }

    /// What is at odds between the marks of stated rows and their ranks or winner. A bout is not won on points alone.
    pub fn contradiction(&self, rows: &[Value]) -> Option<String> {
        match &self.family {
            FamilyRules::Measured(rules) if self.is_checked => rules.contradiction(rows),
            FamilyRules::Timed(_) | FamilyRules::Sets(_) if self.is_checked => head_to_head::contradiction(rows),
            _ => None,
        }
    }

    /// The types of action that the family acts on.
    pub fn action_types(&self) -> Vec<String> {
        match &self.family {
            FamilyRules::Timed(rules) => rules.action_types(),
            FamilyRules::Bout(rules) => rules.action_types(),
            FamilyRules::Sets(_) => sets::ACTIONS.iter().map(ToString::to_string).collect(),
            FamilyRules::Cricket(_) => cricket::ACTIONS.iter().map(ToString::to_string).collect(),
            FamilyRules::Measured(_) => measured::ACTIONS.iter().map(ToString::to_string).collect(),
        }
    }
}

/// A format as a fixture or an action gives it: a name, rules of its own, or both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FormatChoice {
    pub name: Option<String>,
    pub keys: Map<String, Value>,
}

impl FormatChoice {
    pub fn read(format: &Value) -> Result<Self, InputError> {
        match format {
            Value::Null => Ok(Self::default()),
            Value::String(name) => Ok(Self { name: Some(slug(name)), keys: Map::new() }),
            Value::Object(keys) if keys.get("name").is_none_or(Value::is_string) => {
                let mut keys = keys.clone();
                Ok(Self { name: keys.shift_remove("name").and_then(|name| name.as_str().map(slug)), keys })
            }
            other => Err(InputError::new(
                format!("{} is not a format", quote_value(other)),
                "give a name such as \"t20\", or rules such as {\"best_of\":3}",
            )),
        }
    }

    /// A name starts afresh; rules alone change those that they name.
    pub fn then(&self, change: Self) -> Self {
        if change.name.is_some() {
            return change;
        }
        let mut changed = self.clone();
        overlay(&mut changed.keys, &change.keys);
        changed
    }
}

/// Each key replaces the one below it, except `table`, whose own keys do.
pub(super) fn overlay(keys: &mut Map<String, Value>, over: &Map<String, Value>) {
    for (key, value) in over {
        match (keys.get_mut(key), value) {
            (Some(Value::Object(below)), Value::Object(above)) if key == "table" => below.extend(above.clone()),
            _ => drop(keys.insert(key.clone(), value.clone())),
        }
    }
}

fn number(node: &Node<'_>, range: RangeInclusive<u32>) -> Result<u32, SettingsError> {
    node.number(*range.start() as usize..=*range.end() as usize).map(|number| number as u32)
}

pub(super) fn count(
    node: &Node<'_>,
    key: &str,
    range: RangeInclusive<u32>,
    default: u32,
) -> Result<u32, SettingsError> {
    Ok(node.maybe(key, |node| number(node, range))?.unwrap_or(default))
}

/// A table of names with a number each.
pub(super) fn counts(node: &Node<'_>, key: &str) -> Result<BTreeMap<String, u32>, SettingsError> {
    let entries = node.maybe(key, Node::entries)?.unwrap_or_default();
    entries.iter().map(|(name, node)| Ok((snake_case(name), number(node, 0..=MAX_POINTS)?))).collect()
}

/// A list of names, each read by `read`.
pub(super) fn names<T>(
    node: &Node<'_>,
    key: &str,
    read: impl Fn(&str) -> Result<T, InputError>,
) -> Result<Vec<T>, SettingsError> {
    node.maybe(key, Node::items)?.unwrap_or_default().iter().map(|item| item.parsed(&read)).collect()
}

/// By type of action, what it may be worth.
pub(super) type ActionPoints = BTreeMap<String, Vec<u32>>;

pub(super) fn worths(node: &Node<'_>, key: &str) -> Result<ActionPoints, SettingsError> {
    let read = |(name, node): &(&str, Node<'_>)| {
        let worths = node.one_or_more()?.into_iter().map(|node| number(&node, 0..=MAX_POINTS));
        match worths.collect::<Result<Vec<_>, _>>()? {
            none if none.is_empty() => Err(node.wrong("the list is empty", "give what the action is worth")),
            worths => Ok((snake_case(name), worths)),
        }
    };
    node.maybe(key, Node::entries)?.unwrap_or_default().iter().map(read).collect()
}
