//! `fields` and `actions`: what an input may send.

use serde_json::{Value, json};

use crate::base::document::{Node, SettingsError};
use crate::decide::import::native_row::NativeRow;
use crate::model::field::{BuiltinField, BuiltinGroup, Field, Group};
use crate::sport::Action;

/// `None` allows all.
#[derive(Clone, Debug, Default)]
pub struct Allowed {
    /// Of fields and of groups.
    names: Option<Vec<String>>,
    actions: Option<Vec<String>>,
    /// Whether another input may send the same actions.
    pub is_shared: bool,
}

impl Allowed {
    pub(crate) fn under(self, holder: &Node<'_>) -> Result<Self, SettingsError> {
        let name = |text: &str| {
            BuiltinGroup::parse(text)
                .map_or_else(|| Field::parse(text).map(|field| field.to_string()), |group| Ok(group.to_string()))
        };
        let names = holder.maybe("fields", |node| node.items()?.iter().map(|item| item.parsed(name)).collect())?;
        Ok(Self {
            names: names.or(self.names),
            actions: holder.maybe("actions", Node::texts)?.or(self.actions),
            is_shared: holder.maybe("shared", Node::flag)?.unwrap_or(self.is_shared),
        })
    }

    /// A void needs no type, so any input that sends actions may send one.
    pub(crate) fn takes(&self, action: &Value) -> bool {
        match (&self.actions, &self.names) {
            (Some(types), _) => action["type"].as_str().is_none_or(|kind| types.iter().any(|own| own == kind)),
            (None, Some(names)) => names.iter().any(|name| name == "actions" || name == "play"),
            (None, None) => true,
        }
    }

    /// A type of play that both list, and that would count twice if both sent it.
    pub(crate) fn clash<'a>(&'a self, other: &Self) -> Option<&'a String> {
        let (own, others) = (self.actions.as_ref()?, other.actions.as_ref()?);
        let is_play = |kind: &String| Action(&json!({"type": kind})).is_play();
        own.iter().find(|kind| others.contains(kind) && is_play(kind)).filter(|_| !(self.is_shared && other.is_shared))
    }

    /// Takes out of the row what the input may not send, and names it.
    pub fn admit(&self, row: &mut NativeRow) -> Vec<String> {
        let (kind, body, actions) = (row.record.kind, &mut row.body, Field::from(BuiltinField::Actions));
        let is_named = |names: &Vec<String>, field: &Field| {
            names.contains(&field.to_string())
                || matches!(field.group(kind), Group::Known(group) if names.contains(&group.to_string()))
        };
        // An input with some types of action must not replace or clear another's.
        let is_allowed = |field: &Field, value: &Value| match &self.actions {
            Some(_) if *field == actions => !value.is_null(),
            _ => self.names.as_ref().is_none_or(|names| is_named(names, field)),
        };
        let mut left_out: Vec<String> = body
            .fields
            .extract_if(.., |field, value| !is_allowed(field, value))
            .map(|(field, _)| field.to_string())
            .collect();
        if let (Some(_), Some(Value::Array(rows))) = (&self.actions, body.fields.get_mut(&actions)) {
            left_out.extend(
                rows.extract_if(.., |row| !self.takes(row))
                    .map(|row| format!("actions of type {}", crate::base::text::quote_value(&row["type"]))),
            );
            body.partial.insert(actions.clone());
        }
        body.fields.retain(|_, value| value.as_array().is_none_or(|rows| !rows.is_empty()));
        body.partial.retain(|field| body.fields.contains_key(field));
        left_out
    }
}
