//! A backup is gzipped JSON Lines: a head, each table's name and then its rows, and a count at the end. It holds the
//! tables as its format has them, so a later omnium restores it into that format and then migrates.

use std::io;
use std::io::{BufRead, BufReader, BufWriter, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use omnium_core::base::error::StoreError;
use omnium_core::model::refusal::{Code, Refusal};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Operations;
use crate::db;
use crate::db::{Location, SqlValue, WriteDb, migrate};

/// Above the largest record or file.
const MAX_LINE_BYTES: u64 = 1024 * 1024 * 1024;
const BYTES_AT_A_TIME: usize = 4 * 1024 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Backup {
    /// The format of its tables.
    #[serde(rename = "omnium_backup")]
    pub format: usize,
    pub time: Timestamp,
    pub site: String,
    #[serde(default)]
    pub rows: u64,
}

fn to_json(cell: SqlValue) -> Value {
    match cell {
        SqlValue::Null => Value::Null,
        SqlValue::Int(number) => number.into(),
        SqlValue::Text(text) => text.into_string().into(),
        SqlValue::Bytes(bytes) => json!({"hex": hex::encode(bytes)}),
    }
}

fn from_json(value: Value) -> Option<SqlValue> {
    Some(match value {
        Value::Null => SqlValue::Null,
        Value::String(text) => SqlValue::Text(text.into()),
        Value::Number(number) => SqlValue::Int(number.as_i64()?),
        other => SqlValue::Bytes(hex::decode(other["hex"].as_str()?).ok()?),
    })
}

impl Operations<'_> {
    /// From one picture of the database, while others go on writing.
    pub fn backup(&self, to: impl Write) -> Result<Backup, Refusal> {
        let failed = |error: io::Error| StoreError(format!("cannot write the backup: {error}"));
        let mut out = BufWriter::new(GzEncoder::new(to, Compression::fast()));
        let mut put = |line: Value| {
            serde_json::to_writer(&mut out, &line)
                .map_err(io::Error::from)
                .and_then(|()| out.write_all(b"\n"))
                .map_err(failed)
        };
        let backup = self.engine.read_global(|db| {
            let site = super::Site::read(db, &self.engine.shared.site)?.adopted_at;
            let mut backup = Backup { format: migrate::NEWEST, time: self.engine.now(), site, rows: 0 };
            put(json!({"omnium_backup": backup.format, "time": backup.time, "site": backup.site}))?;
            for table in migrate::tables(backup.format) {
                put(json!({"table": table}))?;
                db.scan(table, &mut |params| {
                    backup.rows += 1;
                    put(params.into_iter().map(to_json).collect())
                })?;
            }
            put(json!({"rows": backup.rows}))?;
            Ok(backup)
        })?;
        out.into_inner().map_err(io::IntoInnerError::into_error).and_then(GzEncoder::finish).map_err(failed)?;
        Ok(backup)
    }
}

/// A backup that has been opened.
pub struct BackupReader<R> {
    lines: BufReader<GzDecoder<R>>,
    number: u64,
    head: Backup,
}

fn damaged(what: impl std::fmt::Display) -> Refusal {
    Refusal::new(
        Code::Unreadable,
        format!("the backup is damaged: {what}"),
        "check that it was copied whole, or use another",
    )
}

impl<R: io::Read> BackupReader<R> {
    pub fn open(from: R) -> Result<Self, Refusal> {
        let mut lines = BufReader::new(GzDecoder::new(from));
        let mut first = Vec::new();
        let head = io::Read::take(&mut lines, 64 * 1024).read_until(b'\n', &mut first).ok();
        let head: Backup = head.and_then(|_| serde_json::from_slice(&first).ok()).ok_or_else(|| {
            Refusal::new(
                Code::Unreadable,
                "this is not an omnium backup",
                "give a file that omnium backup wrote, as it is",
            )
        })?;
        if !(1..=migrate::NEWEST).contains(&head.format) {
            let cause =
                format!("the backup has format {}, and this omnium reads up to {}", head.format, migrate::NEWEST);
            return Err(Refusal::new(Code::WrongState, cause, "use the newer omnium that wrote it"));
        }
        Ok(Self { lines, number: 1, head })
    }

    /// With its length. `None` at the end, once the checksum is right.
    fn next(&mut self) -> Result<Option<(Value, usize)>, Refusal> {
        let mut line = Vec::new();
        self.number += 1;
        if io::Read::take(&mut self.lines, MAX_LINE_BYTES).read_until(b'\n', &mut line).map_err(damaged)? == 0 {
            return Ok(None);
        }
        let value =
            serde_json::from_slice(&line).map_err(|_| damaged(format!("line {} cannot be read", self.number)))?;
        Ok(Some((value, line.len())))
    }

    /// All of it or none, into a database that holds nothing. The copy is not adopted.
    pub fn restore(mut self, location: &Location) -> Result<Backup, Refusal> {
        let mut connection = db::connect_first(location, true)?;
        let mut db = WriteDb::new(&mut connection);
        migrate::begin_afresh(&mut db, location, self.head.format)?;
        let tables = migrate::tables(self.head.format);
        let mut table = None;
        let mut rows = Vec::new();
        let mut bytes = 0;
        loop {
            let (line, length) = self.next()?.ok_or_else(|| damaged("it stops short"))?;
            if let Value::Array(params) = line {
                let params = params.into_iter().map(from_json).collect::<Option<Vec<SqlValue>>>();
                rows.push(params.ok_or_else(|| damaged(format!("line {} is no row", self.number)))?);
                bytes += length;
                self.head.rows += 1;
                if bytes > BYTES_AT_A_TIME {
                    insert(&mut db, table, &mut rows)?;
                    bytes = 0;
                }
                continue;
            }
            insert(&mut db, table, &mut rows)?;
            table = tables.iter().copied().find(|known| line["table"] == *known);
            match table {
                Some(table) => db.script(&format!("DELETE FROM {table}"))?,
                None if line["rows"] == self.head.rows && self.next()?.is_none() => break,
                None => return Err(damaged(format!("line {} does not fit", self.number))),
            }
        }
        migrate::apply(&mut db, self.head.format..migrate::NEWEST)?;
        db.script("DELETE FROM worker; DELETE FROM server; DELETE FROM receipt; UPDATE omnium_format SET is_restored = 1; COMMIT")?;
        Ok(self.head)
    }
}

fn insert(db: &mut WriteDb<'_>, table: Option<&str>, rows: &mut Vec<Vec<SqlValue>>) -> Result<(), Refusal> {
    let Some(width) = rows.first().map(Vec::len) else { return Ok(()) };
    let table =
        table.filter(|_| rows.iter().all(|row| row.len() == width)).ok_or_else(|| damaged("a row fits no table"))?;
    let places: Vec<String> = (1..=width).map(|place| format!("?{place}")).collect();
    Ok(db.write_each(&format!("INSERT INTO {table} VALUES ({})", places.join(", ")), std::mem::take(rows))?)
}
