//! Tracks a lease as its server sees it. The lease is good until a deadline that each renewal moves on. Once the
//! deadline has passed, no renewal brings the lease back.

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

    /// Moves the deadline, unless the lease has lapsed already.
    pub(super) fn set_deadline(&self, until: Instant) {
        self.until.send_modify(|deadline| {
            if Instant::now() < *deadline {
                *deadline = until;
            }
        });
    }

    /// Waits until the lease has lapsed.
    pub async fn lapsed(&self) {
        let mut changes = self.until.subscribe();
        while self.is_held() {
            let until = *changes.borrow_and_update();
            drop(timeout_at(until, changes.changed()).await);
        }
    }

    /// Runs `work` while the lease is held, and gives `None` if it lapses first. After a lapse `work` is never polled
    /// again, not even once when a paused process resumes.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        poll_fn(|context| if self.is_held() { work.as_mut().poll(context).map(Some) } else { Poll::Ready(None) }).await
    }
}
