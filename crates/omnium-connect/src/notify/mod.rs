//! Sends one message to one channel. No error repeats a URL, a key or a server's answer as it came, since any of them
//! may hold a secret.

mod email;
mod pagerduty;
mod post;
mod slack;
mod webhook;

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use omnium_core::base::document::{KeyPath, SettingsError};
use omnium_core::base::error::InputError;
use omnium_core::operations::alerting::message::Message;
use omnium_core::settings::{Address, Channel, ChannelKind, Settings};
use url::Url;

use crate::net::secret;

#[derive(Clone, Debug)]
pub struct Failure {
    pub fault: InputError,
    pub retry: Retry,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    Soon,
    /// The server is well, and asks for a pause.
    After(Duration),
    /// It would be refused again until somebody mends something.
    Seldom,
}

impl Failure {
    fn new(cause: impl Into<String>, hint: &str, retry: Retry) -> Self {
        Self { fault: InputError::new(cause, hint), retry }
    }
}

impl From<InputError> for Failure {
    fn from(fault: InputError) -> Self {
        Self { fault, retry: Retry::Soon }
    }
}

pub async fn send(channel: &Channel, message: &Message) -> Result<(), Failure> {
    let post = post::JsonPost { url: url(&channel.address)?, limit: channel.timeout, now: message.time };
    match &channel.kind {
        ChannelKind::Slack => slack::send(&post, message).await,
        ChannelKind::PagerDuty { routing_key } => pagerduty::send(&post, routing_key, message).await,
        ChannelKind::Webhook { signing_secret } => {
            webhook::send(&post, &channel.code, signing_secret.as_deref(), message).await
        }
        ChannelKind::Email(email) => within(channel.timeout, email::send(&post.url, email, message)).await,
    }
}

pub fn has_secrets(channel: &Channel) -> bool {
    let own = match &channel.kind {
        ChannelKind::Slack => None,
        ChannelKind::PagerDuty { routing_key } => Some(routing_key),
        ChannelKind::Webhook { signing_secret } => signing_secret.as_ref(),
        ChannelKind::Email(email) => email.password.as_ref(),
    };
    url(&channel.address).is_ok() && own.is_none_or(|place| secret::read(place).is_ok())
}

/// Tells a dead-man's switch that omnium is well.
pub async fn ping(address: &Address, limit: SignedDuration, now: Timestamp) -> Result<(), Failure> {
    post::JsonPost { url: url(address)?, limit, now }.send("{}".to_owned(), &[]).await
}

fn url(address: &Address) -> Result<Url, InputError> {
    match address {
        Address::Plain(url) => Ok(url.clone()),
        Address::Secret(place) => Url::parse(&secret::read(place)?)
            .map_err(|_| InputError::new(format!("the secret {place} is not a URL"), "put the whole URL in it")),
    }
}

async fn within(limit: SignedDuration, work: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    let late = || {
        Failure::new(
            format!("there was no answer within {limit:#}"),
            "check that the server is up, or raise timeout",
            Retry::Soon,
        )
    };
    tokio::time::timeout(limit.unsigned_abs(), work).await.unwrap_or_else(|_| Err(late()))
}

/// Refuses an address that is none.
pub(crate) fn check(settings: &Settings) -> Result<(), SettingsError> {
    settings.alerting.channels.iter().try_for_each(|channel| match &channel.kind {
        ChannelKind::Email(email) => {
            let place = KeyPath::default().join("channel").join(&channel.code);
            email::envelope(email).map(drop).map_err(|(key, fault)| SettingsError { place: place.join(key), fault })
        }
        _ => Ok(()),
    })
}
