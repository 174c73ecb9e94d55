//! Short ways to write JSON Schema.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

/// A list of schemas, each with its name.
pub(super) type Schemas = Vec<(String, Value)>;

pub(super) fn text() -> Value {
    json!({"type": "string"})
}

pub(super) fn integer() -> Value {
    json!({"type": "integer"})
}

pub(super) fn flag() -> Value {
    json!({"type": "boolean"})
}

pub(super) fn any() -> Value {
    json!({})
}

pub(super) fn time() -> Value {
    json!({"type": "string", "format": "date-time"})
}

pub(super) fn date() -> Value {
    json!({"type": "string", "format": "date"})
}

pub(super) fn one_of_names(names: &[&str]) -> Value {
    json!({"type": "string", "enum": names})
}

/// Makes a reference to the named schema.
pub(super) fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

pub(super) fn or_null(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

pub(super) fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

pub(super) fn map(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": value})
}

/// Makes the schema of an object. A name that ends in `?` marks a member that may be left out.
pub(super) fn object<N: AsRef<str>>(members: impl IntoIterator<Item = (N, Value)>) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (name, schema) in members {
        let bare = name.as_ref().trim_end_matches('?');
        if bare == name.as_ref() {
            required.push(bare.to_owned());
        }
        properties.insert(bare.to_owned(), schema);
    }
    json!({"type": "object", "properties": properties, "required": required})
}

/// Makes an object's schema refuse any member that it does not list.
pub(super) fn closed(mut object: Value) -> Value {
    object["additionalProperties"] = false.into();
    object
}

pub(super) fn page(item: Value) -> Value {
    object([("items", list(item)), ("next", or_null(text()))])
}

pub(super) fn by_name<const N: usize>(schemas: [(&str, Value); N]) -> Schemas {
    schemas.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect()
}

/// Returns the schemas of JSON whose members omnium does not fix.
pub(super) fn free_forms() -> Schemas {
    by_name([("Object", map(any())), ("Feed", object([("items", list(map(any())))]))])
}

/// The schema of what a route answers, or of each item in its page.
pub(in crate::http::api) enum ItemSchema {
    /// A schema that is derived from the type that the route's handler returns.
    Derived(fn(&mut SchemaGenerator) -> Schema),
    /// The name of a schema that is made from a table, such as a record's.
    Named(String),
}

impl ItemSchema {
    pub fn of<T: JsonSchema>() -> Self {
        Self::Derived(SchemaGenerator::subschema_for::<T>)
    }

    pub(super) fn reference(&self, generator: &mut SchemaGenerator) -> Value {
        match self {
            Self::Derived(derive) => derive(generator).to_value(),
            Self::Named(name) => named(name),
        }
    }
}
