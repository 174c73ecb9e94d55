//! Tells the other servers of each commit at once, with `NOTIFY`. A notification is only a hint, which a broken
//! connection loses, so the servers poll too. `NOTIFY` holds a global lock through its commit, so it has a connection
//! and a transaction of its own.

use std::future::poll_fn;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Error};

use super::{Address, CONNECT_TIMEOUT};

/// The shortest time between two notifications. Commits that come faster share one.
const MIN_NOTIFY_INTERVAL: Duration = Duration::from_millis(10);
const RECONNECT_RETRY_DELAY: Duration = Duration::from_secs(1);

/// Notifies the other servers after each change of `own_commits`, and changes each of `signals` when one of them
/// notifies. It never returns, and connects again after a failure.
pub(in crate::db) async fn share_commits(
    address: &Address,
    own_commits: &mut watch::Receiver<()>,
    signals: &[&watch::Sender<()>],
) {
    loop {
        drop(notify_and_listen(address, own_commits, signals).await);
        sleep(RECONNECT_RETRY_DELAY).await;
    }
}

/// Notifies and listens on one connection, until that fails.
async fn notify_and_listen(
    address: &Address,
    own_commits: &mut watch::Receiver<()>,
    signals: &[&watch::Sender<()>],
) -> Result<(), Error> {
    let Ok(connected) = timeout(CONNECT_TIMEOUT, address.connect()).await else { return Ok(()) };
    let (client, mut connection) = connected?;
    // Each notification carries this random name, so that the server can ignore its own.
    let name = fastrand::u64(..).to_string();
    let listen = async {
        while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
            if matches!(message?, AsyncMessage::Notification(notification) if notification.payload() != name) {
                for signal in signals {
                    signal.send_replace(());
                }
            }
        }
        Ok(())
    };
    let notify = async {
        client.batch_execute("SET synchronous_commit = off; LISTEN omnium").await?;
        while own_commits.changed().await.is_ok() {
            let Ok(sent) = timeout(CONNECT_TIMEOUT, client.batch_execute(&format!("NOTIFY omnium, '{name}'"))).await
            else {
                break;
            };
            sent?;
            sleep(MIN_NOTIFY_INTERVAL).await;
        }
        Ok(())
    };
    tokio::select! {
        ended = listen => ended,
        ended = notify => ended,
    }
}
