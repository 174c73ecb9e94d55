//! What each kind of URL and its keys mean.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::Url;

use super::{TransportKind, URL_HINT, is_secret};
use crate::base::document::{Node, SettingsError};
use crate::base::error::InputError;
use crate::settings::request::SECRET_PARAMETERS;

const IMPLICIT_TLS_PORT: u16 = 990;

#[derive(Clone, Debug, PartialEq)]
pub struct S3 {
    pub bucket: String,
    /// Empty, or with a `/` at its end.
    pub prefix: String,
    pub endpoint: Option<Url>,
    pub region: String,
    /// The access key and the secret key.
    pub keys: Option<(String, String)>,
    pub has_cloud_credentials: bool,
    pub cache_control: String,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileServer {
    /// An IPv6 address keeps its brackets.
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    /// Absolute, or from where the user signs in.
    pub folder: String,
    pub replace: Replace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replace {
    Rename,
    DeleteThenRename,
    Overwrite,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sftp {
    pub server: FileServer,
    pub private_key: Option<String>,
    pub passphrase: Option<String>,
    pub host_keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ftp {
    pub server: FileServer,
    pub has_tls: bool,
    pub is_tls_implicit: bool,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    pub url: String,
    pub is_url_secret: bool,
    pub signing_secret: Option<String>,
    pub ca_file: Option<PathBuf>,
}

fn secret(destination: &Node<'_>, key: &str) -> Result<Option<String>, SettingsError> {
    Ok(destination.maybe(key, Node::secret)?.map(str::to_owned))
}

fn ca_file(destination: &Node<'_>) -> Result<Option<PathBuf>, SettingsError> {
    Ok(destination.maybe("ca_file", Node::text)?.map(|path| path.strip_prefix("file:").unwrap_or(path).into()))
}

fn text_that(node: &Node<'_>, fits: fn(u8) -> bool, what: &str, example: &str) -> Result<String, SettingsError> {
    let text = Some(node.text()?).filter(|text| !text.is_empty() && text.bytes().all(fits)).map(str::to_owned);
    text.ok_or_else(|| node.wrong(format!("this is not {what}"), format!("write it like \"{example}\"")))
}

fn decoded(node: &Node<'_>, part: &str) -> Result<String, SettingsError> {
    let text = percent_decode_str(part).decode_utf8().ok().filter(|text| !text.contains(char::is_control));
    text.map(Into::into).ok_or_else(|| node.wrong("the URL holds a character that no name can", "write '%' as %25"))
}

fn only_a_path(node: &Node<'_>, url: &Url) -> Result<(), SettingsError> {
    match url.query().or(url.fragment()) {
        Some(_) => Err(node.wrong("a folder's URL cannot hold '?' or '#'", "write them as %3F and %23")),
        None => Ok(()),
    }
}

pub(super) fn folder(_: &Node<'_>, node: &Node<'_>, url: &Url) -> Result<TransportKind, SettingsError> {
    only_a_path(node, url)?;
    let has_slashes = node.text()?.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("file://"));
    let folder = url.to_file_path().ok().filter(|_| has_slashes).map(TransportKind::Folder);
    folder.ok_or_else(|| node.wrong("this is not the URL of a folder on this host", URL_HINT))
}

pub(super) fn s3(destination: &Node<'_>, node: &Node<'_>, url: &Url) -> Result<TransportKind, SettingsError> {
    only_a_path(node, url)?;
    let is_name = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let bucket = url.host_str().filter(is_name).filter(|_| url.port().is_none() && url.username().is_empty());
    let hint = "write it like s3://BUCKET/PREFIX, and give any host in endpoint";
    let bucket = bucket.ok_or_else(|| node.wrong("this is not the URL of a bucket", hint))?;
    let keys = match (secret(destination, "access_key")?, secret(destination, "secret_key")?) {
        (None, None) => None,
        (Some(access_key), Some(secret_key)) => Some((access_key, secret_key)),
        _ => return Err(destination.wrong("access_key and secret_key go together", "add the one that is missing")),
    };
    let has_cloud_credentials = destination.is_on("cloud_credentials")?;
    if has_cloud_credentials && keys.is_some() {
        return Err(destination.wrong("there are both keys and cloud_credentials", "keep one way to sign in"));
    }
    let region = |node: &Node<'_>| {
        text_that(node, |byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte), "a region", "eu-west-1")
    };
    let header =
        |node: &Node<'_>| text_that(node, |byte| (b' '..=b'~').contains(&byte), "a header's value", "max-age=5");
    Ok(TransportKind::S3(S3 {
        bucket: bucket.to_owned(),
        prefix: decoded(node, url.path())?
            .split('/')
            .filter(|part| !part.is_empty())
            .flat_map(|part| [part, "/"])
            .collect(),
        endpoint: destination.maybe("endpoint", |node| node.parsed(endpoint))?,
        region: destination.maybe("region", region)?.unwrap_or_else(|| "us-east-1".to_owned()),
        keys,
        has_cloud_credentials,
        cache_control: destination.maybe("cache_control", header)?.unwrap_or_else(|| "no-cache".to_owned()),
        ca_file: ca_file(destination)?,
    }))
}

fn endpoint(text: &str) -> Result<Url, InputError> {
    let is_plain = |url: &Url| !has_user(url) && url.query().or(url.fragment()).is_none();
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    url.ok_or_else(|| InputError::new("this is not the URL of a server", "write it like \"https://s3.example.com\""))
}

fn has_user(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

fn file_server(destination: &Node<'_>, node: &Node<'_>, url: &Url, port: u16) -> Result<FileServer, SettingsError> {
    only_a_path(node, url)?;
    let hint = format!("write it like {}://USER@HOST/FOLDER", url.scheme());
    let host = url.host_str().ok_or_else(|| node.wrong("the URL names no host", &hint))?;
    let user = match decoded(node, url.username())? {
        user if !user.is_empty() => user,
        _ if url.scheme() == "sftp" => return Err(node.wrong("the URL names no user", hint)),
        _ => "anonymous".to_owned(),
    };
    let folder = match decoded(node, url.path())?.trim_end_matches('/') {
        "" | "/~" => ".".to_owned(),
        path => path.strip_prefix("/~/").unwrap_or(path).to_owned(),
    };
    let replace = |text: &str| match text {
        "rename" => Ok(Replace::Rename),
        "delete_then_rename" => Ok(Replace::DeleteThenRename),
        "overwrite" => Ok(Replace::Overwrite),
        _ => Err(InputError::unknown("way to replace a file", text, &["rename", "delete_then_rename", "overwrite"])),
    };
    Ok(FileServer {
        host: host.to_owned(),
        port: url.port().unwrap_or(port),
        user,
        password: secret(destination, "password")?,
        folder,
        replace: destination.maybe("replace", |node| node.parsed(replace))?.unwrap_or(Replace::Rename),
    })
}

pub(super) fn sftp(destination: &Node<'_>, node: &Node<'_>, url: &Url) -> Result<TransportKind, SettingsError> {
    let pins = destination.maybe("host_key", Node::one_or_more)?;
    let private_key = secret(destination, "private_key")?;
    let passphrase = secret(destination, "passphrase")?;
    if passphrase.is_some() && private_key.is_none() {
        return Err(destination.wrong("there is a passphrase and no private_key", "add the key, or write password"));
    }
    Ok(TransportKind::Sftp(Sftp {
        server: file_server(destination, node, url, 22)?,
        private_key,
        passphrase,
        host_keys: pins.iter().flatten().map(|pin| pin.parsed(fingerprint)).collect::<Result<_, _>>()?,
    }))
}

fn fingerprint(text: &str) -> Result<String, InputError> {
    let text = text.trim().trim_end_matches('=');
    let is_base64 = |hash: &str| hash.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte));
    if text.strip_prefix("SHA256:").is_some_and(|hash| !hash.is_empty() && is_base64(hash)) {
        return Ok(text.to_owned());
    }
    Err(InputError::new(
        "this is not a key's fingerprint",
        "write the \"SHA256:…\" that ssh-keygen -l prints for the key",
    ))
}

pub(super) fn ftp(destination: &Node<'_>, node: &Node<'_>, url: &Url) -> Result<TransportKind, SettingsError> {
    let has_tls = url.scheme() == "ftps";
    let is_tls_implicit = destination.maybe("implicit_tls", Node::flag)?;
    let is_tls_implicit = is_tls_implicit.unwrap_or(has_tls && url.port() == Some(IMPLICIT_TLS_PORT));
    let server = file_server(destination, node, url, if is_tls_implicit { IMPLICIT_TLS_PORT } else { 21 })?;
    Ok(TransportKind::Ftp(Ftp { server, has_tls, is_tls_implicit, ca_file: ca_file(destination)? }))
}

pub(super) fn webhook(destination: &Node<'_>, node: &Node<'_>, url: &Url) -> Result<TransportKind, SettingsError> {
    let is_key = |name: &str| SECRET_PARAMETERS.contains(&name) || ["key", "sig", "signature"].contains(&name);
    if has_user(url) || url.query_pairs().any(|(name, _)| is_key(&name.to_ascii_lowercase())) {
        return Err(
            node.wrong("the URL holds a user, a password or a token", "keep all of it secret, with url = \"env:NAME\"")
        );
    }
    Ok(TransportKind::Webhook(Webhook {
        url: node.text()?.to_owned(),
        is_url_secret: is_secret(node.text()?),
        signing_secret: secret(destination, "signing_secret")?,
        ca_file: ca_file(destination)?,
    }))
}
