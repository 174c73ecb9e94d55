//! Writes and restores backups. A backup is gzipped JSON Lines: a header, then each table's name and its rows, then a
//! count of the rows. It holds the tables as its format has them, so a later omnium restores it into that format and
//! then migrates.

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

/// The longest line that a restore reads. It is above the size of the largest record or file.
const MAX_LINE_BYTES: u64 = 1024 * 1024 * 1024;
/// A restore inserts the rows that it has read once they pass this size.
const BYTES_PER_INSERT: usize = 4 * 1024 * 1024;

/// The description of a backup, which is also its header.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Backup {
    /// The stored format of the backup's tables.
    #[serde(rename = "omnium_backup")]
    pub format: usize,
    pub time: Timestamp,
    /// The site at which the database had been adopted.
    pub site: String,
    /// The number of rows. The header leaves it out, and the backup's last line gives it.
    #[serde(default)]
    pub rows: u64,
}

fn to_json(value: SqlValue) -> Value {
    match value {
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
    /// Writes a backup of one unchanging picture of the database, while others go on writing.
    pub fn backup(&self, to: impl Write) -> Result<Backup, Refusal> {
        let failed = |error: io::Error| StoreError(format!("cannot write the backup: {error}"));
        let mut out = BufWriter::new(GzEncoder::new(to, Compression::fast()));
        let mut write_line = |line: Value| {
            serde_json::to_writer(&mut out, &line)
                .map_err(io::Error::from)
                .and_then(|()| out.write_all(b"\n"))
                .map_err(failed)
        };
        let backup = self.engine.read_global(|db| {
            let site = super::Site::read(db, &self.engine.shared.site)?.adopted_at;
            let mut backup = Backup { format: migrate::NEWEST_FORMAT, time: self.engine.now(), site, rows: 0 };
            write_line(json!({"omnium_backup": backup.format, "time": backup.time, "site": backup.site}))?;
            for table in migrate::tables(backup.format) {
                write_line(json!({"table": table}))?;
                db.scan(table, &mut |values| {
                    backup.rows += 1;
                    write_line(values.into_iter().map(to_json).collect())
                })?;
            }
            write_line(json!({"rows": backup.rows}))?;
            Ok(backup)
        })?;
        out.into_inner().map_err(io::IntoInnerError::into_error).and_then(GzEncoder::finish).map_err(failed)?;
        Ok(backup)
    }
}

/// A backup whose header has been read and checked.
pub struct BackupReader<R> {
    lines: BufReader<GzDecoder<R>>,
    /// The number of the line that was read last.
    line_number: u64,
    header: Backup,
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
        let header = io::Read::take(&mut lines, 64 * 1024).read_until(b'\n', &mut first).ok();
        let header: Backup = header.and_then(|_| serde_json::from_slice(&first).ok()).ok_or_else(|| {
            Refusal::new(
                Code::Unreadable,
                "this is not an omnium backup",
                "give a file that omnium backup wrote, as it is",
            )
        })?;
        if !(1..=migrate::NEWEST_FORMAT).contains(&header.format) {
            let cause = format!(
                "the backup has format {}, and this omnium reads up to {}",
                header.format,
                migrate::NEWEST_FORMAT
            );
            return Err(Refusal::new(Code::WrongState, cause, "use the newer omnium that wrote it"));
        }
        Ok(Self { lines, line_number: 1, header })
    }

    /// Reads the next line, and returns it with its length. Returns `None` at the end, once the gzip checksum has been
    /// found right.
    fn next_line(&mut self) -> Result<Option<(Value, usize)>, Refusal> {
        let mut line = Vec::new();
        self.line_number += 1;
        if io::Read::take(&mut self.lines, MAX_LINE_BYTES).read_until(b'\n', &mut line).map_err(damaged)? == 0 {
            return Ok(None);
        }
        let value =
            serde_json::from_slice(&line).map_err(|_| damaged(format!("line {} cannot be read", self.line_number)))?;
        Ok(Some((value, line.len())))
    }

    /// Restores the whole backup in one transaction, into a database that holds nothing. The copy is not adopted.
    pub fn restore(mut self, location: &Location) -> Result<Backup, Refusal> {
        let mut connection = db::connect_first(location, true)?;
        let mut db = WriteDb::new(&mut connection);
        migrate::begin_restore(&mut db, location, self.header.format)?;
        let tables = migrate::tables(self.header.format);
        let mut table = None;
        let mut rows = Vec::new();
        let mut bytes = 0;
        loop {
            let (line, length) = self.next_line()?.ok_or_else(|| damaged("it stops short"))?;
            if let Value::Array(values) = line {
                let values = values.into_iter().map(from_json).collect::<Option<Vec<SqlValue>>>();
                rows.push(values.ok_or_else(|| damaged(format!("line {} is no row", self.line_number)))?);
                bytes += length;
                self.header.rows += 1;
                if bytes > BYTES_PER_INSERT {
                    insert(&mut db, table, &mut rows)?;
                    bytes = 0;
                }
                continue;
            }
            insert(&mut db, table, &mut rows)?;
            table = tables.iter().copied().find(|known| line["table"] == *known);
            match table {
                Some(table) => db.script(&format!("DELETE FROM {table}"))?,
                None if line["rows"] == self.header.rows && self.next_line()?.is_none() => break,
                None => return Err(damaged(format!("line {} does not fit", self.line_number))),
            }
        }
        migrate::apply(&mut db, self.header.format..migrate::NEWEST_FORMAT)?;
        db.script("DELETE FROM worker; DELETE FROM server; DELETE FROM receipt; UPDATE omnium_format SET is_restored = 1; COMMIT")?;
        Ok(self.header)
    }
}

/// Inserts rows into a table, and empties the list.
fn insert(db: &mut WriteDb<'_>, table: Option<&str>, rows: &mut Vec<Vec<SqlValue>>) -> Result<(), Refusal> {
    let Some(width) = rows.first().map(Vec::len) else { return Ok(()) };
    let table = match table {
        Some(table) if rows.iter().all(|row| row.len() == width) => table,
        _ => return Err(damaged("a row fits no table")),
    };
    let places: Vec<String> = (1..=width).map(|place| format!("?{place}")).collect();
    Ok(db.write_each(&format!("INSERT INTO {table} VALUES ({})", places.join(", ")), std::mem::take(rows))?)
}
