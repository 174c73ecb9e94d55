//! One expression of a mapping.

use std::collections::BTreeSet;
use std::ops::Range;

use minijinja::machinery::Instruction;
use minijinja::{Error, ErrorKind};
use omnium_core::base::document::KeyPath;
use omnium_core::base::error::InputError;

use crate::expression::{compile, describe};

pub(super) struct Expression<'env> {
    pub place: KeyPath,
    pub form: Form<'env>,
    /// The positions, in the mapping's `nested`, of the members that this expression reads.
    pub nested: Range<usize>,
}

/// How an expression is evaluated.
pub(super) enum Form<'env> {
    /// A bare path, such as `score` or `home.score`. It is looked up, which is quick and keeps a number as it was
    /// written.
    Path(Name, Vec<String>),
    /// Any other expression, compiled, with the names that it reads.
    Compiled(minijinja::Expression<'env, 'static>, Vec<(minijinja::Value, Name)>),
}

/// What a name in an expression stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Name {
    /// A column, by its position in the mapping's `columns`.
    Column(usize),
    /// A `let`, by its position.
    Let(usize),
    /// The item of an `each`, counted from the outermost.
    Item(usize),
    /// `loop`, whose `index` counts the items of the innermost `each`.
    Loop,
    /// The whole line, for a header that cannot be written as a name.
    Row,
}

impl Expression<'_> {
    pub fn error(&self, error: &Error) -> InputError {
        let hint = match error.kind() {
            ErrorKind::OutOfFuel => "make it simpler, or raise limits.fuel",
            _ => "mend the line, or that expression of the mapping",
        };
        InputError::new(format!("{}: {}", self.place, describe(error)), hint)
    }
}

/// Gives the names that an expression looks up, each with the members that it then reads. minijinja's own
/// `undeclared_variables` misses the `code` in `code[:3]`.
pub(super) fn paths_in(text: &str) -> Result<BTreeSet<(String, Vec<String>)>, Error> {
    let instructions = compile(text)?;
    let step = |index| match instructions.get(index)? {
        Instruction::GetAttr(name) => Some((*name).to_owned()),
        _ => None,
    };
    let path = |(index, instruction): (_, &Instruction<'_>)| match instruction {
        Instruction::Lookup(name) => Some(((*name).to_owned(), (index + 1..).map_while(step).collect())),
        _ => None,
    };
    Ok((0..).map_while(|index| Some((index, instructions.get(index)?))).filter_map(path).collect())
}
