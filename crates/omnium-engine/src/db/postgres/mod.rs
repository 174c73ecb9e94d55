//! PostgreSQL. The calls of one statement go down the wire together, without waiting for each answer.

mod address;
pub(crate) mod notify;
mod unnest_batch;

use std::collections::HashMap;
use std::error::Error as _;
use std::time::Duration;

use futures_util::future::try_join_all;
use omnium_core::base::error::{StoreError, StoreResult};
use tokio::runtime::Runtime;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Statement};

pub(super) use self::address::Address;
use super::{Calls, Dialect, Driver, Row, SqlValue};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// A server that has stopped answering must not hold a writer for ever.
const ANSWER_LIMIT: Duration = Duration::from_secs(60);
/// Fewer are quicker one by one.
const MIN_CALLS_AS_ONE: usize = 3;
const MAX_CALLS_IN_FLIGHT: usize = 2_000;

const DIALECT: Dialect = Dialect {
    begin_read: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    begin_write: "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'",
    lock_competition: Some("UPDATE competition SET locks = locks + 1 WHERE code = ?1"),
    change_tokens: [
        "SELECT locks + 1, (SELECT access FROM omnium_format) FROM competition WHERE code = ?1",
        "UPDATE competition SET locks = locks + 1 WHERE code = ?1 RETURNING locks, (SELECT access FROM omnium_format)",
    ],
    // The number is "omnium" in ASCII.
    lock_the_rest: "SELECT pg_advisory_xact_lock(122515794064749)",
    // A server that is paused in the middle of a message is not idle, so no time limit of PostgreSQL's own ends it.
    end_stalled: Some(
        "SELECT CAST(pg_terminate_backend(pid) AS TEXT) FROM pg_stat_activity
         WHERE datname = current_database() AND usename = current_user AND application_name = 'omnium'
           AND backend_xid IS NOT NULL AND wait_event_type = 'Client' AND state_change < now() - interval '10s'",
    ),
    describe: "SELECT 'postgresql', split_part(current_setting('server_version'), ' ', 1),
               (SELECT count(*) FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl)",
    list_tables: "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()",
    ddl: &[
        ("{KEY}", "TEXT COLLATE \"C\""),
        ("{BYTES}", "BYTEA"),
        ("{ONLY_KEYS}", ""),
        ("{OFTEN_UPDATED}", "WITH (fillfactor = 45)"),
    ],
};

/// Every statement looks rows up by key. A plan made while a table was empty would go on scanning it as it grows.
const SESSION: &str = "SET lock_timeout = '30s'; SET enable_seqscan = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
    runtime: Option<Runtime>,
}

fn failed(error: Error) -> StoreError {
    let cause = error.as_db_error().map(|error| error.message().to_owned());
    let cause = cause.or_else(|| error.source().map(|source| format!("{error}: {source}")));
    StoreError(format!("PostgreSQL: {}", cause.unwrap_or_else(|| error.to_string())))
}

async fn dial(address: &Address) -> Result<Client, Error> {
    let (client, connection) = address.connect().await?;
    tokio::spawn(connection);
    Ok(client)
}

async fn dial_or_create(address: &Address, create: bool) -> Result<Option<Client>, Error> {
    match dial(address).await {
        Err(error) if !create && error.code() == Some(&SqlState::INVALID_CATALOG_NAME) => Ok(None),
        Err(error) if error.code() == Some(&SqlState::INVALID_CATALOG_NAME) => {
            let name = address.name().replace('"', "\"\"");
            let statement = format!("CREATE DATABASE \"{name}\" ENCODING 'UTF8' TEMPLATE template0");
            let created = dial(&address.beside("postgres")).await?.batch_execute(&statement).await;
            // Another process may have created it meanwhile.
            dial(address).await.map(Some).map_err(|error| created.err().unwrap_or(error))
        }
        dialled => dialled.map(Some),
    }
}

fn wait<T>(runtime: Option<&Runtime>, limit: Duration, work: impl Future<Output = Result<T, Error>>) -> StoreResult<T> {
    match runtime.map(|runtime| runtime.block_on(async { tokio::time::timeout(limit, work).await })) {
        Some(Ok(done)) => done.map_err(failed),
        _ => Err(StoreError(format!("PostgreSQL did not answer within {} s", limit.as_secs()))),
    }
}

/// `None` if the server has no such database.
pub(super) fn connect(address: &Address, create: bool) -> StoreResult<Option<Postgres>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| StoreError(format!("cannot start a connection: {error}")))?;
    let client = wait(Some(&runtime), CONNECT_LIMIT, dial_or_create(address, create))?;
    let Some(client) = client else { return Ok(None) };
    let mut postgres = Postgres { client, statements: HashMap::new(), runtime: Some(runtime) };
    postgres.script(SESSION)?;
    Ok(Some(postgres))
}

/// A runtime may not be dropped the plain way from inside another, as the server's is.
impl Drop for Postgres {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn parameter<'a>((cell, wanted): (&'a SqlValue, &Type)) -> Box<dyn ToSql + Sync + 'a> {
    match cell {
        SqlValue::Int(number) => Box::new(number),
        SqlValue::Text(text) => Box::new(text.as_str()),
        SqlValue::Bytes(bytes) => Box::new(bytes),
        SqlValue::Null if *wanted == Type::INT8 => Box::new(None::<i64>),
        SqlValue::Null => Box::new(None::<&str>),
    }
}

fn read(row: &tokio_postgres::Row) -> Result<Row, Error> {
    let cell = |(index, column): (usize, &tokio_postgres::Column)| {
        Ok(if *column.type_() == Type::INT8 {
            row.try_get::<_, Option<i64>>(index)?.map_or(SqlValue::Null, SqlValue::Int)
        } else if *column.type_() == Type::BYTEA {
            SqlValue::Bytes(row.try_get(index)?)
        } else {
            row.try_get::<_, Option<&str>>(index)?.map_or(SqlValue::Null, |text| SqlValue::Text(text.into()))
        })
    };
    row.columns().iter().enumerate().map(cell).collect::<Result<_, _>>().map(Row)
}

impl Postgres {
    fn statement(&mut self, sql: &str) -> StoreResult<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = wait(self.runtime.as_ref(), ANSWER_LIMIT, self.client.prepare(&sql.replace('?', "$")))?;
        Ok(self.statements.entry(sql.to_owned()).or_insert(statement).clone())
    }

    fn call_all(&self, calls: &[(Statement, Parameters<'_>)]) -> StoreResult<Vec<Vec<Row>>> {
        let call = async |(statement, parameters): &(Statement, Parameters<'_>)| {
            let boxed = match parameters {
                Parameters::Cells(params) => &params.iter().zip(statement.params()).map(parameter).collect::<Vec<_>>(),
                Parameters::Arrays(arrays) => arrays,
            };
            let parameters: Vec<&(dyn ToSql + Sync)> = boxed.iter().map(Box::as_ref).collect();
            self.client.query(statement, &parameters).await?.iter().map(read).collect::<Result<Vec<Row>, Error>>()
        };
        let mut answers = Vec::with_capacity(calls.len());
        for calls in calls.chunks(MAX_CALLS_IN_FLIGHT) {
            answers.extend(wait(self.runtime.as_ref(), ANSWER_LIMIT, try_join_all(calls.iter().map(&call)))?);
        }
        Ok(answers)
    }
}

enum Parameters<'a> {
    Cells(&'a [SqlValue]),
    Arrays(Vec<Box<dyn ToSql + Sync + 'a>>),
}

fn one_by_one<'a>(statement: &Statement, calls: &'a [Vec<SqlValue>]) -> Vec<(Statement, Parameters<'a>)> {
    calls.iter().map(|params| (statement.clone(), Parameters::Cells(params))).collect()
}

impl Driver for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn script(&mut self, sql: &str) -> StoreResult<()> {
        wait(self.runtime.as_ref(), ANSWER_LIMIT, self.client.batch_execute(sql))
    }

    fn each(&mut self, sql: &str, calls: &[Vec<SqlValue>]) -> StoreResult<Vec<Vec<Row>>> {
        let statement = self.statement(sql)?;
        self.call_all(&one_by_one(&statement, calls))
    }

    fn look_up(&mut self, sql: &str, calls: &[Vec<SqlValue>]) -> StoreResult<Vec<Vec<Row>>> {
        if calls.len() < MIN_CALLS_AS_ONE {
            return self.each(sql, calls);
        }
        let single = self.statement(sql)?;
        let mut answers = vec![Vec::new(); calls.len()];
        let all = (
            self.statement(&unnest_batch::query(sql, single.params()))?,
            Parameters::Arrays(unnest_batch::arrays(calls, single.params())),
        );
        for mut row in self.call_all(&[all])?.into_iter().flatten() {
            if let Some(SqlValue::Int(place)) = row.0.pop() {
                answers[place as usize - 1].push(row);
            }
        }
        Ok(answers)
    }

    fn write_all(&mut self, writes: &[Calls]) -> StoreResult<()> {
        let mut all = Vec::new();
        for (sql, calls) in writes {
            let single = self.statement(sql)?;
            match (calls.len() >= MIN_CALLS_AS_ONE).then(|| unnest_batch::insert(sql, single.params())).flatten() {
                Some(sql) => {
                    all.push((self.statement(&sql)?, Parameters::Arrays(unnest_batch::arrays(calls, single.params()))))
                }
                None => all.extend(one_by_one(&single, calls)),
            }
        }
        self.call_all(&all).map(drop)
    }

    fn scan(&mut self, table: &str, sink: &mut dyn FnMut(Vec<SqlValue>) -> StoreResult<()>) -> StoreResult<()> {
        self.script(&format!("DECLARE scan CURSOR FOR SELECT * FROM {table}"))?;
        loop {
            let fetch = async { self.client.query("FETCH 500 FROM scan", &[]).await?.iter().map(read).collect() };
            let rows: Vec<Row> = wait(self.runtime.as_ref(), ANSWER_LIMIT, fetch)?;
            if rows.is_empty() {
                return self.script("CLOSE scan");
            }
            rows.into_iter().try_for_each(|row| sink(row.0))?;
        }
    }
}
