//! [`WriteDb`], which adds the statements that write to a connection.

use std::ops::{Deref, DerefMut};

use omnium_core::base::error::StoreResult;

use super::{Db, Row, SqlValue, params};

/// A connection whose transaction may write. A plain [`Db`] has no method that writes. Only the writer, a migration and
/// a restore should wrap one in this.
pub(crate) struct WriteDb<'a>(pub(super) &'a mut Db);

impl<'a> WriteDb<'a> {
    pub fn new(db: &'a mut Db) -> Self {
        Self(db)
    }

    /// Runs statements that have no parameters.
    pub fn script(&mut self, sql: &str) -> StoreResult<()> {
        self.0.flush_and_forget()?;
        self.0.connection.driver()?.script(sql)
    }

    pub fn write(&mut self, sql: &str, params: Vec<SqlValue>) -> StoreResult<()> {
        self.write_each(sql, [params])
    }

    /// Runs a statement once for each list of parameters.
    pub fn write_each(&mut self, sql: &str, calls: impl IntoIterator<Item = Vec<SqlValue>>) -> StoreResult<()> {
        self.run(sql, &Vec::from_iter(calls)).map(drop)
    }

    /// Runs a statement with a `RETURNING` clause, and gives the row that it wrote, if any.
    pub fn write_returning(&mut self, sql: &str, params: Vec<SqlValue>) -> StoreResult<Option<Row>> {
        Ok(self.run(sql, &[params])?.concat().pop())
    }

    /// Locks a competition's row until the transaction ends. It does not count as a write.
    pub fn lock_competition(&mut self, code: &str) -> StoreResult<()> {
        let Some(sql) = self.0.dialect.lock_competition else { return Ok(()) };
        self.0.flush()?;
        self.0.connection.driver()?.run_each(sql, &[params![code]]).map(drop)
    }

    fn run(&mut self, sql: &str, calls: &[Vec<SqlValue>]) -> StoreResult<Vec<Vec<Row>>> {
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        self.0.flush_and_forget()?;
        let rows = self.0.connection.driver()?.run_each(sql, calls)?;
        self.0.write_count += calls.len() as u64;
        Ok(rows)
    }
}

impl Deref for WriteDb<'_> {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.0
    }
}

impl DerefMut for WriteDb<'_> {
    fn deref_mut(&mut self) -> &mut Db {
        self.0
    }
}
