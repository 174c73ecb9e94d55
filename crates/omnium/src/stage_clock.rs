//! A clock that moves only when it is told to, for a rehearsal or the demo.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;
use omnium_engine::Clock;

/// The time in a scratch database. It moves only forwards, and only when it is told to.
#[derive(Clone, Default)]
pub struct StageClock(Arc<AtomicI64>);

impl StageClock {
    pub fn now(&self) -> Timestamp {
        Timestamp::from_microsecond(self.0.load(Ordering::Relaxed)).unwrap_or_default()
    }

    pub fn move_to(&self, time: Timestamp) {
        self.0.fetch_max(time.as_microsecond(), Ordering::Relaxed);
    }

    /// Returns a handle on this clock, in the form that an engine takes.
    pub fn for_engine(&self) -> Clock {
        let clock = self.clone();
        Arc::new(move || clock.now())
    }
}
