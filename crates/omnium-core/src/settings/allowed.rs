//! `fields` and `actions`: what an input may send.

use serde_json::{Value, json};

use crate::base::document::{Node, SettingsError};
use crate::model::field::{BuiltinGroup, Field};
use crate::sport::Action;

/// `None` allows all.
#[derive(Clone, Debug, Default)]
pub struct Allowed {
    /// Of fields and of groups.
    pub(crate) names: Option<Vec<String>>,
    pub(crate) actions: Option<Vec<String>>,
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
    pub fn takes(&self, action: &Value) -> bool {
        match (&self.actions, &self.names) {
            (Some(types), _) => action["type"].as_str().is_none_or(|kind| types.iter().any(|own| own == kind)),
            (None, Some(names)) => names.iter().any(|name| name == "actions" || name == "play"),
            (None, None) => true,
        }
    }

    /// A type of play that both list, and that would count twice if both sent it.
    pub(crate) fn clash<'a>(&'a self, other: &Self) -> Option<&'a String> {
        let own = self.actions.as_ref()?;
        let others = other.actions.as_ref()?;
        let is_play = |kind: &String| Action(&json!({"type": kind})).is_play();
        own.iter().find(|kind| others.contains(kind) && is_play(kind)).filter(|_| !(self.is_shared && other.is_shared))
    }
}
