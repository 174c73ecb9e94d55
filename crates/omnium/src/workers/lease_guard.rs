//! A lease as its server sees it: good until a moment that each renewal moves on. Once that has passed, it has passed
//! for good.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use omnium_engine::txn::lease::Lease;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

#[derive(Clone)]
pub struct LeaseGuard {
    pub lease: Lease,
    until: watch::Sender<Instant>,
}

impl LeaseGuard {
    pub(super) fn new(lease: Lease, until: Instant) -> Self {
        Self { lease, until: watch::Sender::new(until) }
    }

    pub fn is_held(&self) -> bool {
        Instant::now() < *self.until.borrow()
    }

    pub(super) fn last_until(&self, until: Instant) {
        self.until.send_modify(|held| *held = if Instant::now() < *held { until } else { *held });
    }

    pub async fn lapsed(&self) {
        let mut moves = self.until.subscribe();
        while self.is_held() {
            let until = *moves.borrow_and_update();
            drop(timeout_at(until, moves.changed()).await);
        }
    }

    /// Takes no further step of `work` once the lease has lapsed, not even the first after the process was paused.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        poll_fn(|context| if self.is_held() { work.as_mut().poll(context).map(Some) } else { Poll::Ready(None) }).await
    }
}
