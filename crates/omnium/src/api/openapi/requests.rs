//! The schemas of what people send. Those of commands come from the table that parses them.

use omnium_core::command::{CommandType, Form, Member};
use omnium_core::field::Known;
use serde_json::{Value, json};

use super::schema::*;

fn record() -> Value {
    json!({"type": "string", "pattern": "^(fixture|event|participant|org)/[A-Za-z0-9][A-Za-z0-9._-]{0,127}$"})
}

fn member(member: &Member) -> (String, Value) {
    let mut schema = match member.form {
        Form::Record => record(),
        Form::Seq | Form::Counter => json!({"type": "integer", "minimum": 0}),
        Form::Number => json!({"type": "integer", "minimum": 1}),
        Form::Numbers => list(json!({"type": "integer", "minimum": 1})),
        Form::Text => text(),
        Form::Texts => list(text()),
        Form::TextsOrNull => or_null(list(text())),
        Form::Values => map(any()),
        Form::Actions => super::records::of_shape(Known::Actions.shape()),
        Form::Flag => flag(),
        Form::Any => any(),
    };
    schema["description"] = member.help.into();
    (format!("{}{}", member.name, if member.required { "" } else { "?" }), schema)
}

fn command(kind: &CommandType) -> Value {
    let spec = kind.spec();
    let mut schema =
        closed(object([("type".to_owned(), json!({"const": kind}))].into_iter().chain(spec.all_members().map(member))));
    schema["title"] = kind.name().into();
    schema["description"] = format!("{}. It takes the role {} or above.", spec.summary, spec.least_role).into();
    schema
}

pub(super) fn schemas() -> Schemas {
    let beat = [
        ("record?", record()),
        ("device?", text()),
        ("ok?", flag()),
        ("error?", text()),
        ("source?", text()),
        ("input?", text()),
    ];
    by_name([
        ("Command", json!({"oneOf": CommandType::ALL.iter().map(command).collect::<Vec<_>>()})),
        ("Heartbeat", closed(object(beat))),
        ("SignIn", object([("name", text()), ("password", text())])),
    ])
}
