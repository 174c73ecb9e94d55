//! `[[destination]]`: a client, the files that it takes, and where they go.

use jiff::SignedDuration;

use super::{Flaw, Node, Transport};
use crate::feed::{FeedFile, Pattern};

#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    pub code: String,
    /// As written. It holds no secret.
    pub url: String,
    pub transport: Transport,
    pub files: Vec<Pattern>,
    /// The least time between two sends of one file.
    pub min_interval: SignedDuration,
}

impl Destination {
    pub(super) fn read(code: &str, node: &Node<'_>, _: &mut Vec<String>) -> Result<Self, Flaw> {
        node.allow(&[&["code", "files", "min_interval"], Transport::KEYS].concat())?;
        let transport = Transport::read(node)?;
        let files = node.need("files", "files = [\"medal_table.json\", \"results/*\"], or [\"*\"] for all")?;
        Ok(Self {
            code: code.to_owned(),
            url: transport.url().to_owned(),
            transport,
            files: files.items()?.iter().map(|file| file.parsed(Pattern::parse)).collect::<Result<_, _>>()?,
            min_interval: node.maybe("min_interval", Node::duration)?.unwrap_or_default(),
        })
    }

    pub fn takes(&self, file: &FeedFile) -> bool {
        let name = file.to_string();
        self.files.iter().any(|pattern| pattern.matches(&name))
    }
}
