//! The expression language, and the syntax around it, that mappings and layouts share.

mod codes;
mod value;

use minijinja::machinery::{CodeGenerator, Instructions, parse_expr};
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use omnium_core::base::document::{Node, SettingsError};
use omnium_core::base::error::InputError;
use omnium_core::base::text::shorten;

pub use self::codes::CodeTables;
pub use self::value::{from_json, to_json};

const MAX_EXPRESSION_BYTES: usize = 2_000;
const MAX_LETS: usize = 100;
const LITERALS: &[&str] = &["true", "false", "none", "True", "False", "None"];

/// `fuel` is the most steps of one expression.
pub fn environment(fuel: u64) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(fuel));
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !LITERALS.contains(&text)
}

pub fn check_length(node: &Node<'_>, text: &str) -> Result<(), SettingsError> {
    if text.len() > MAX_EXPRESSION_BYTES {
        return Err(node.wrong("the expression is longer than 2,000 bytes", "name its parts in let"));
    }
    Ok(())
}

/// The names of a `let`, each with what it stands for.
pub fn lets<'a>(node: &Node<'a>) -> Result<Vec<(&'a str, Node<'a>)>, SettingsError> {
    let lets = node.entries()?;
    match lets.iter().find(|(name, _)| !is_name(name)).or(lets.get(MAX_LETS)) {
        Some((_, value)) => {
            Err(value.wrong("this cannot be a name in let", "use up to 100 names, of letters, digits and '_'"))
        }
        None => Ok(lets),
    }
}

/// The item's name and the list's expression in an `each`.
pub fn each<'a>(node: &Node<'a>, example: &str) -> Result<(&'a str, &'a str), SettingsError> {
    let parts = node.text()?.split_once(" in ").map(|(name, list)| (name.trim(), list.trim()));
    parts
        .filter(|(name, _)| is_name(name))
        .ok_or_else(|| node.wrong("each names an item and a list", format!("write it like \"{example}\"")))
}

pub fn compile(text: &str) -> Result<Instructions<'_>, Error> {
    let mut generator = CodeGenerator::new("", text);
    generator.compile_expr(&parse_expr(text)?);
    Ok(generator.finish().0)
}

/// A filter's fault, as the language carries it.
pub fn failed(InputError { cause, hint }: InputError) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("{cause}; {hint}"))
}

pub fn describe(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "the expression takes too many steps".to_owned(),
        (_, Some("invalid float literal")) => "int or float is given text that is not a number".to_owned(),
        (_, Some(detail)) => shorten(detail, 300),
        (kind, None) => kind.to_string(),
    }
}
