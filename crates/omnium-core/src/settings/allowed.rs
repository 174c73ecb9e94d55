//! `fields` and `actions`: what an input may send.

use serde_json::Value;

use super::{Flaw, Node};
use crate::field::{Field, Group, Known, KnownGroup};
use crate::row::Row;

/// `None` allows all.
#[derive(Clone, Debug, Default)]
pub struct Allowed {
    /// Of fields and of groups.
    names: Option<Vec<String>>,
    actions: Option<Vec<String>>,
}

impl Allowed {
    pub(super) fn under(self, holder: &Node<'_>) -> Result<Self, Flaw> {
        let name = |text: &str| {
            KnownGroup::parse(text)
                .map_or_else(|| Field::parse(text).map(|field| field.to_string()), |group| Ok(group.to_string()))
        };
        let names = holder.maybe("fields", |node| node.items()?.iter().map(|item| item.parsed(name)).collect())?;
        Ok(Self { names: names.or(self.names), actions: holder.maybe("actions", Node::texts)?.or(self.actions) })
    }

    /// Takes out of the row what the input may not send, and names it.
    pub fn admit(&self, row: &mut Row) -> Vec<String> {
        let (kind, statement, actions) = (row.record.kind, &mut row.statement, Field::from(Known::Actions));
        let is_named = |names: &Vec<String>, field: &Field| {
            names.contains(&field.to_string())
                || matches!(field.group(kind), Group::Known(group) if names.contains(&group.to_string()))
        };
        // An input with some types of action must not replace or clear another's.
        let is_allowed = |field: &Field, value: &Value| match &self.actions {
            Some(_) if *field == actions => !value.is_null(),
            _ => self.names.as_ref().is_none_or(|names| is_named(names, field)),
        };
        let mut left_out: Vec<String> = statement
            .fields
            .extract_if(.., |field, value| !is_allowed(field, value))
            .map(|(field, _)| field.to_string())
            .collect();
        if let (Some(types), Some(Value::Array(rows))) = (&self.actions, statement.fields.get_mut(&actions)) {
            let is_barred =
                |row: &mut Value| row["type"].as_str().is_some_and(|kind| !types.iter().any(|allowed| allowed == kind));
            left_out.extend(
                rows.extract_if(.., is_barred)
                    .map(|row| format!("actions of type {}", crate::text::quote_value(&row["type"]))),
            );
            statement.partial.insert(actions.clone());
        }
        statement.fields.retain(|_, value| value.as_array().is_none_or(|rows| !rows.is_empty()));
        statement.partial.retain(|field| statement.fields.contains_key(field));
        left_out
    }
}
