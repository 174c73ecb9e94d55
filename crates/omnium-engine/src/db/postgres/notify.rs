//! Tells the other servers of a commit at once. It is only a hint, which a broken connection loses, so they poll too.
//! `NOTIFY` holds a global lock through its commit, and so has a connection and a transaction of its own.

use std::future::poll_fn;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Error};

use super::{Address, CONNECT_LIMIT};

/// Commits that come faster than this are told as one.
const MIN_GAP: Duration = Duration::from_millis(10);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Rings after each change of `own`, and changes `all` when another server rings.
pub(in crate::db) async fn keep(address: &Address, own: &mut watch::Receiver<()>, all: &[&watch::Sender<()>]) {
    loop {
        drop(ring_and_listen(address, own, all).await);
        sleep(REST_AFTER_FAILURE).await;
    }
}

async fn ring_and_listen(
    address: &Address,
    own: &mut watch::Receiver<()>,
    all: &[&watch::Sender<()>],
) -> Result<(), Error> {
    let Ok(connected) = timeout(CONNECT_LIMIT, address.connect()).await else { return Ok(()) };
    let (client, mut connection) = connected?;
    let name = fastrand::u64(..).to_string();
    let listen = async {
        while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
            if matches!(message?, AsyncMessage::Notification(ring) if ring.payload() != name) {
                all.iter().for_each(|commits| commits.send_replace(()));
            }
        }
        Ok(())
    };
    let ring = async {
        client.batch_execute("SET synchronous_commit = off; LISTEN omnium").await?;
        while own.changed().await.is_ok() {
            let Ok(rung) = timeout(CONNECT_LIMIT, client.batch_execute(&format!("NOTIFY omnium, '{name}'"))).await
            else {
                break;
            };
            rung?;
            sleep(MIN_GAP).await;
        }
        Ok(())
    };
    tokio::select! {
        ended = listen => ended,
        ended = ring => ended,
    }
}
