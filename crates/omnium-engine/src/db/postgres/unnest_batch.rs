//! Many calls of one statement as a single call, whose parameters are arrays. It costs the server a fraction of the
//! many.

use tokio_postgres::types::{ToSql, Type};

use crate::db::SqlValue;

/// `?1` becomes the column `call.p1`.
fn by_column(sql: &str) -> String {
    sql.replace('?', "call.p")
}

fn calls(types: &[Type]) -> String {
    let list = |item: &dyn Fn(usize, &Type) -> String| {
        (1..).zip(types).map(|(place, of)| item(place, of)).collect::<Vec<_>>().join(", ")
    };
    let arrays = list(&|place, of| format!("CAST(${place} AS {}[])", of.name()));
    let columns = list(&|place, _| format!("p{place}"));
    format!("unnest({arrays}) WITH ORDINALITY AS call({columns}, place)")
}

/// Each row of it ends with the place of its call, from 1. The `OFFSET` keeps each call a look-up of its own.
pub(super) fn query(sql: &str, types: &[Type]) -> String {
    format!("SELECT found.*, call.place FROM {}, LATERAL ({} OFFSET 0) AS found", calls(types), by_column(sql))
}

/// For an `INSERT` that has its parameters among its values only. With `DO UPDATE`, no two calls may meet in one row.
pub(super) fn insert(sql: &str, types: &[Type]) -> Option<String> {
    let (into, rest) = sql.split_once("VALUES (").filter(|_| sql.starts_with("INSERT"))?;
    let (values, conflict) =
        rest.split_once(')').filter(|(values, conflict)| !values.contains('(') && !conflict.contains('?'))?;
    Some(format!("{into} SELECT {} FROM {} {conflict}", by_column(values), calls(types)))
}

pub(super) fn arrays<'a>(calls: &'a [Vec<SqlValue>], types: &[Type]) -> Vec<Box<dyn ToSql + Sync + 'a>> {
    let array = |(place, of): (usize, &Type)| -> Box<dyn ToSql + Sync + 'a> {
        let params = calls.iter().map(move |params| &params[place]);
        match *of {
            Type::INT8 => Box::new(Vec::from_iter(
                params.map(|cell| if let SqlValue::Int(number) = cell { Some(*number) } else { None }),
            )),
            Type::BYTEA => Box::new(Vec::from_iter(
                params.map(|cell| if let SqlValue::Bytes(bytes) = cell { Some(bytes) } else { None }),
            )),
            _ => Box::new(Vec::from_iter(
                params.map(|cell| if let SqlValue::Text(text) = cell { Some(text.as_str()) } else { None }),
            )),
        }
    };
    types.iter().enumerate().map(array).collect()
}
