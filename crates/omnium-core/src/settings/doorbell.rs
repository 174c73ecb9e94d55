//! Reads `pull.doorbell`: the secret that signs a scraper's rings, and the requests that ask it to ring and to stop.

use serde_json::Value;

use super::request::{REQUEST_KEYS, RequestTemplate};
use super::template::Template;
use crate::base::digest::Digest;
use crate::base::document::{KeyPath, Node, SettingsError};

#[derive(Clone, Debug)]
pub struct Doorbell {
    /// Where the secret that signs the rings is kept: `env:NAME` or `file:PATH`.
    pub secret: String,
    /// Where a ring's body names the page to read.
    pub page_at: Option<String>,
    pub register: Option<Register>,
}

/// How omnium registers its doorbell with the scraper, and how it removes the registration.
#[derive(Clone, Debug)]
pub struct Register {
    /// The request that registers the doorbell.
    pub request: RequestTemplate,
    /// Where the answer holds the registration's id, if the removal needs one.
    pub id_at: Option<String>,
    /// The `remove` table. It is saved with the registration, which outlives these settings.
    pub removal: Value,
    /// A digest of the secret's place and of both requests. When it changes, the doorbell is registered anew.
    pub digest: Digest,
}

impl Doorbell {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, SettingsError> {
        node.allow_only(&["secret", "page_at", "register", "remove"])?;
        let secret = node.need("secret", "secret = \"env:NAME\"")?.secret()?;
        if let Some(remove) = node.get("remove")
            && node.get("register").is_none()
        {
            return Err(remove.invalid("omnium removes only what it has registered", "add register, or take this out"));
        }
        let register = |register: &Node<'_>| {
            register.allow_only(&[REQUEST_KEYS, &["id_at"]].concat())?;
            let remove = node.need("remove", "remove = { url = \"https://example.com/hooks/{id}\" }")?;
            let needs_id = read_removal(&remove)?.templates().into_iter().flat_map(Template::slots).next().is_some();
            let id_at = register.maybe("id_at", Node::text)?.unwrap_or("id");
            Ok(Register {
                request: RequestTemplate::read(register, "POST", &[])?,
                id_at: if needs_id { Some(id_at.to_owned()) } else { None },
                removal: remove.value.clone(),
                digest: Digest::of(&(secret, register.value, remove.value)),
            })
        };
        Ok(Self {
            secret: secret.to_owned(),
            page_at: node.maybe("page_at", Node::text)?.map(str::to_owned),
            register: node.maybe("register", register)?,
        })
    }
}

impl Register {
    /// Reads the request that a saved `remove` table describes.
    pub fn removal_request(table: &Value) -> Result<RequestTemplate, SettingsError> {
        read_removal(&Node { value: table, place: KeyPath::default() })
    }
}

fn read_removal(node: &Node<'_>) -> Result<RequestTemplate, SettingsError> {
    node.allow_only(REQUEST_KEYS)?;
    RequestTemplate::read(node, "DELETE", &["id"])
}
