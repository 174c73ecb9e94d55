//! The connections that readers share.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use omnium_core::base::error::{StoreError, StoreResult};
use omnium_core::model::refusal::{Code, Refusal};

use super::{Db, Location};
use crate::lock;

const MAX_READERS: usize = 12;
/// The longest that a read waits for a free connection.
const CHECKOUT_TIMEOUT: Duration = Duration::from_secs(30);

/// A pool of up to [`MAX_READERS`] connections, which are opened as they are needed.
pub(crate) struct Pool {
    state: Mutex<PoolState>,
    /// The signal that a read has ended.
    returned: Condvar,
}

struct PoolState {
    idle: Vec<Db>,
    in_use: usize,
}

/// A read's place in the pool. Dropping it frees the place, even during a panic.
struct PooledConnection<'a> {
    pool: &'a Pool,
    /// The connection to put back, which is set only once its transaction has ended cleanly.
    reusable: Option<Db>,
}

impl Drop for PooledConnection<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.pool.state);
        state.idle.extend(self.reusable.take());
        state.in_use -= 1;
        self.pool.returned.notify_one();
    }
}

/// Begins a read on the idle connection, or on a new one if that has broken while it was idle.
fn begin_read(idle: Option<Db>, location: &Location) -> StoreResult<Db> {
    if let Some(mut db) = idle {
        match db.begin_read() {
            Ok(()) => return Ok(db),
            Err(error) if !location.is_remote() => return Err(error),
            Err(_) => {}
        }
    }
    let mut db = location.connect(false)?;
    db.begin_read()?;
    Ok(db)
}

impl Pool {
    pub fn starting_with(first: Db) -> Self {
        Self { state: Mutex::new(PoolState { idle: vec![first], in_use: 0 }), returned: Condvar::new() }
    }

    /// Runs `read` on one unchanging picture of the database.
    pub fn snapshot<T>(
        &self,
        location: &Location,
        read: impl FnOnce(&mut Db) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let waited =
            self.returned.wait_timeout_while(lock(&self.state), CHECKOUT_TIMEOUT, |state| state.in_use >= MAX_READERS);
        let (mut state, wait) = waited.unwrap_or_else(std::sync::PoisonError::into_inner);
        if wait.timed_out() {
            return Err(StoreError("too many reads are waiting for the database".to_owned()).into());
        }
        state.in_use += 1;
        let idle = state.idle.pop();
        drop(state);
        let mut pooled = PooledConnection { pool: self, reusable: None };
        let mut db = begin_read(idle, location)?;
        let answer = read(&mut db);
        let has_store_failed = answer.as_ref().is_err_and(|refusal| refusal.code == Code::Unavailable);
        if !has_store_failed && db.connection.driver().and_then(|driver| driver.script("ROLLBACK")).is_ok() {
            pooled.reusable = Some(db);
        }
        answer
    }
}
