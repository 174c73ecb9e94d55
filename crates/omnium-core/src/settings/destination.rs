//! `[[destination]]`: a client, the files that it takes, and where they go.

use std::path::PathBuf;

use jiff::SignedDuration;
use url::Url;

use super::node::names_a_secret;
use super::{Flaw, Node};
use crate::feed::{FeedFile, Pattern};

const SECRET_KEYS: &[&str] = &["password", "private_key", "signing_secret", "access_key", "secret_key"];
const TEXT_KEYS: &[&str] = &["host_key", "endpoint", "region"];
const DURATION_KEYS: &[&str] = &["connect_timeout", "send_timeout", "min_interval"];
const REMOTE_SCHEMES: &[&str] = &["s3", "sftp", "ftp", "ftps", "http", "https"];
const URL_HINT: &str = "write it like file:///srv/feeds, with three slashes before an absolute path";

#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Folder(PathBuf),
    /// Any other, which this version cannot send to.
    Remote,
}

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
    pub(super) fn read(code: &str, node: &Node<'_>, warnings: &mut Vec<String>) -> Result<Self, Flaw> {
        node.allow(&[&["code", "url", "files"], SECRET_KEYS, TEXT_KEYS, DURATION_KEYS].concat())?;
        SECRET_KEYS.iter().try_for_each(|key| node.maybe(key, Node::secret).map(drop))?;
        TEXT_KEYS.iter().try_for_each(|key| node.maybe(key, Node::text).map(drop))?;
        DURATION_KEYS.iter().try_for_each(|key| node.maybe(key, Node::duration).map(drop))?;
        let url = node.need("url", "url = \"file:///srv/feeds\"")?;
        let transport = transport(&url)?;
        if transport == Transport::Remote {
            warnings.push(format!("destination {code}: this version delivers to file:// only"));
        }
        let files = node.need("files", "files = [\"medal_table.json\", \"results/*\"], or [\"*\"] for all")?;
        Ok(Self {
            code: code.to_owned(),
            url: url.text()?.to_owned(),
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

fn transport(node: &Node<'_>) -> Result<Transport, Flaw> {
    let text = node.text()?;
    if names_a_secret(text) && text.starts_with("env:") {
        return Ok(Transport::Remote);
    }
    let url = Url::parse(text).map_err(|error| node.wrong(format!("this is not a URL: {error}"), URL_HINT))?;
    if url.password().is_some() {
        return Err(node.wrong("the URL holds a password", "take it out, and add password = \"env:NAME\""));
    }
    match url.scheme() {
        "file" if url.query().is_some() || url.fragment().is_some() => {
            Err(node.wrong("a folder's URL cannot hold '?' or '#'", "write them as %3F and %23"))
        }
        "file" => match url.to_file_path() {
            Ok(folder) if text.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("file://")) => {
                Ok(Transport::Folder(folder))
            }
            _ => Err(node.wrong("this is not the URL of a folder on this host", URL_HINT)),
        },
        scheme if REMOTE_SCHEMES.contains(&scheme) => Ok(Transport::Remote),
        _ => Err(node.wrong("unknown kind of URL", format!("start it with file, {}", REMOTE_SCHEMES.join(", ")))),
    }
}
