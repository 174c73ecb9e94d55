//! The least that a durable write could cost: read a 2 KB JSON record, rewrite it, and insert three rows.

use std::time::{Duration, Instant};

use crate::support::*;
use crate::writes::RECORDS;

const WRITES_A_COMMIT: usize = 64;
const CLIENTS: usize = 16;
const RECORD_BYTES: usize = 2_000;

const READ: &str = "SELECT body FROM record WHERE id = $1";
const REWRITE: &str = "UPDATE record SET body = $1 WHERE id = $2";
const INSERTS: [&str; 3] = [
    "INSERT INTO claim VALUES ($1, $2, $3)",
    "INSERT INTO change VALUES ($1, $2, $3)",
    "INSERT INTO log VALUES ($1, $2, $3)",
];

fn schema() -> String {
    let mut record = json!({"score": 0, "rows": []});
    while record.to_string().len() < RECORD_BYTES {
        record["rows"]
            .as_array_mut()
            .unwrap()
            .push(json!({"competitor": "a-made-up-team", "name": "A Made-Up Team", "score": "12", "rank": 1}));
    }
    let tables = ["claim", "change", "log"]
        .map(|name| format!("CREATE TABLE {name} (seq BIGINT PRIMARY KEY, record BIGINT, body TEXT);"));
    let rows: String = (0..RECORDS).map(|id| format!("INSERT INTO record VALUES ({id}, '{record}');")).collect();
    format!("BEGIN; CREATE TABLE record (id BIGINT PRIMARY KEY, body TEXT); {} {rows} COMMIT", tables.concat())
}

/// The record, and the body of the three rows.
fn rewritten(old: &str, seq: i64) -> (String, String) {
    let mut record: Value = serde_json::from_str(old).unwrap();
    let change = json!({"path": "score", "old": std::mem::replace(&mut record["score"], seq.into()), "new": seq});
    (record.to_string(), change.to_string())
}

fn first_seq() -> i64 {
    jiff::Timestamp::now().as_microsecond() * CLIENTS as i64
}

/// Gives a call that runs the loop for a time, and gives its writes a second.
pub fn on_sqlite(database: &Database) -> impl Fn(Duration) -> f64 {
    let connection = rusqlite::Connection::open(database.folder().join("yardstick.db")).unwrap();
    connection.execute_batch(&format!("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {}", schema())).unwrap();
    move |length| {
        let start = Instant::now();
        let first = first_seq();
        let prepared = |sql| connection.prepare_cached(sql).unwrap();
        let mut seq = first;
        while start.elapsed() < length {
            connection.execute_batch("BEGIN IMMEDIATE").unwrap();
            for _ in 0..WRITES_A_COMMIT {
                let id = fastrand::i64(0..RECORDS as i64);
                let (record, row) =
                    rewritten(&prepared(READ).query_row([id], |row| row.get::<_, String>(0)).unwrap(), seq);
                prepared(REWRITE).execute((record, id)).unwrap();
                INSERTS.iter().for_each(|sql| _ = prepared(sql).execute((seq, id, &row)).unwrap());
                seq += 1;
            }
            connection.execute_batch("COMMIT").unwrap();
        }
        (seq - first) as f64 / start.elapsed().as_secs_f64()
    }
}

async fn client_loop(url: &str, mut seq: i64, until: Instant) -> usize {
    let (mut client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let mut statements = Vec::new();
    let mut writes = 0;
    for sql in [&format!("{READ} FOR UPDATE"), REWRITE].into_iter().chain(INSERTS) {
        statements.push(client.prepare(sql).await.unwrap());
    }
    while Instant::now() < until {
        let transaction = client.transaction().await.unwrap();
        let id = fastrand::i64(0..RECORDS as i64);
        let (record, row) = rewritten(transaction.query_one(&statements[0], &[&id]).await.unwrap().get(0), seq);
        transaction.execute(&statements[1], &[&record, &id]).await.unwrap();
        for insert in &statements[2..] {
            transaction.execute(insert, &[&seq, &id, &row]).await.unwrap();
        }
        transaction.commit().await.unwrap();
        seq += CLIENTS as i64;
        writes += 1;
    }
    writes
}

/// Likewise, by 16 clients, with one write a commit.
pub fn on_postgres(database: &Database) -> impl Fn(Duration) -> f64 {
    database.execute(&format!("CREATE SCHEMA yardstick; SET search_path = yardstick; {}", schema()));
    let url = format!("{}?options=-csearch_path%3Dyardstick", database.location);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    move |length| {
        let start = Instant::now();
        let first = first_seq();
        let mut clients = tokio::task::JoinSet::new();
        for (number, url) in (0..CLIENTS as i64).zip(std::iter::repeat(url.clone())) {
            clients.spawn_on(async move { client_loop(&url, first + number, start + length).await }, runtime.handle());
        }
        runtime.block_on(clients.join_all()).iter().sum::<usize>() as f64 / start.elapsed().as_secs_f64()
    }
}
