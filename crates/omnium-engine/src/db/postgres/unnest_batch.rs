//! Merges many calls of one statement into a single call whose parameters are arrays. The single call costs the server
//! a fraction of what the many would.

use tokio_postgres::types::{ToSql, Type};

use crate::db::SqlValue;

/// Replaces each parameter with a column of the table of calls: `?1` becomes `call.p1`.
fn by_column(sql: &str) -> String {
    sql.replace('?', "call.p")
}

/// Returns the SQL for a table `call`, which has a row for each call: its parameters, and its `place` from 1.
fn calls_table(types: &[Type]) -> String {
    let list = |item: &dyn Fn(usize, &Type) -> String| {
        (1..).zip(types).map(|(place, sql_type)| item(place, sql_type)).collect::<Vec<_>>().join(", ")
    };
    let arrays = list(&|place, sql_type| format!("CAST(${place} AS {}[])", sql_type.name()));
    let columns = list(&|place, _| format!("p{place}"));
    format!("unnest({arrays}) WITH ORDINALITY AS call({columns}, place)")
}

/// Rewrites a query to answer all calls at once. Each row that it gives ends with the place of its call, from 1. The
/// `OFFSET` makes PostgreSQL keep each call a look-up of its own.
pub(super) fn query(sql: &str, types: &[Type]) -> String {
    format!("SELECT found.*, call.place FROM {}, LATERAL ({} OFFSET 0) AS found", calls_table(types), by_column(sql))
}

/// Rewrites an `INSERT` to make all calls at once. Returns `None` for any other statement, and for an `INSERT` that has
/// parameters outside its values or brackets inside them. With `DO UPDATE`, no two calls may write one row.
pub(super) fn insert(sql: &str, types: &[Type]) -> Option<String> {
    if !sql.starts_with("INSERT") {
        return None;
    }
    let (into, rest) = sql.split_once("VALUES (")?;
    let (values, conflict) = rest.split_once(')')?;
    if values.contains('(') || conflict.contains('?') {
        return None;
    }
    Some(format!("{into} SELECT {} FROM {} {conflict}", by_column(values), calls_table(types)))
}

/// Transposes the calls' parameters into one array for each parameter.
pub(super) fn arrays<'a>(calls: &'a [Vec<SqlValue>], types: &[Type]) -> Vec<Box<dyn ToSql + Sync + 'a>> {
    let array = |(place, sql_type): (usize, &Type)| -> Box<dyn ToSql + Sync + 'a> {
        let values = calls.iter().map(move |params| &params[place]);
        match *sql_type {
            Type::INT8 => Box::new(Vec::from_iter(
                values.map(|value| if let SqlValue::Int(number) = value { Some(*number) } else { None }),
            )),
            Type::BYTEA => Box::new(Vec::from_iter(
                values.map(|value| if let SqlValue::Bytes(bytes) = value { Some(bytes) } else { None }),
            )),
            _ => Box::new(Vec::from_iter(
                values.map(|value| if let SqlValue::Text(text) = value { Some(text.as_str()) } else { None }),
            )),
        }
    };
    types.iter().enumerate().map(array).collect()
}
