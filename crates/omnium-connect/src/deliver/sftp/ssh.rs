//! Opens an SSH connection to a server whose key is pinned, and signs in.

use std::sync::Arc;

use omnium_core::base::error::InputError;
use omnium_core::settings::Sftp;
use russh::client::{Config, Handle, Handler, KeyboardInteractiveAuthResponse as Challenge};
use russh::keys::{Algorithm, HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKeyOrCertificate};
use russh::{MethodKind, Preferred, client, kex, keys};

use crate::deliver::{ResetOnDrop, SendProgress, SendStep, TransportError, socket};
use crate::net::secret;

/// The most rounds of a keyboard-interactive sign-in.
const MAX_CHALLENGES: usize = 3;

/// The SHA-256 fingerprints of the host keys that are accepted.
pub(super) struct PinnedKeys(Vec<String>);

#[derive(Debug)]
pub(super) enum SshError {
    /// The server showed a key that is not pinned, with this algorithm and fingerprint.
    Unpinned(Algorithm, String),
    Ssh(russh::Error),
}

impl From<russh::Error> for SshError {
    fn from(error: russh::Error) -> Self {
        Self::Ssh(error)
    }
}

impl Handler for PinnedKeys {
    type Error = SshError;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, SshError> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = shown else { return Ok(false) };
        let fingerprint = key.fingerprint(HashAlg::Sha256).to_string();
        if self.0.contains(&fingerprint) { Ok(true) } else { Err(SshError::Unpinned(key.algorithm(), fingerprint)) }
    }
}

pub(super) async fn open(
    settings: &Sftp,
    progress: &mut SendProgress,
) -> Result<(Handle<PinnedKeys>, ResetOnDrop), TransportError> {
    let server = &settings.server;
    let password = server.password.as_deref().map(secret::read).transpose()?;
    let key = match &settings.private_key {
        Some(place) => Some(private_key(place, settings.passphrase.as_deref()).await?),
        None => None,
    };
    progress.pass_secrets([&server.password, &settings.private_key, &settings.passphrase].into_iter().flatten());

    let (mut handle, reset_guard) = connect(settings, progress).await?;
    progress.pass(SendStep::HostKey, || "the server's key is pinned".to_owned());

    progress.enter(SendStep::SignIn);
    let tried = match (&key, &password) {
        (Some(_), Some(_)) => "private_key and password",
        (Some(_), None) => "private_key",
        (None, Some(_)) => "password",
        (None, None) => {
            return Err(TransportError::new("there is nothing to sign in with", "add password or private_key"));
        }
    };
    if !sign_in(&mut handle, &server.user, key, password).await.map_err(TransportError::broken)? {
        let cause = format!("cannot sign in as {}: the server refused the {tried}", server.user);
        return Err(TransportError::new(cause, format!("check {tried}, and the user in url")));
    }
    progress.pass(SendStep::SignIn, || format!("signed in as {}", server.user));
    Ok((handle, reset_guard))
}

async fn private_key(place: &str, passphrase: Option<&str>) -> Result<PrivateKey, InputError> {
    let text = secret::read(place)?;
    let passphrase = passphrase.map(secret::read).transpose()?;
    let hint = match passphrase {
        Some(_) => "check passphrase, and that the key is in OpenSSH, PEM or PuTTY form",
        None => "give the private key in OpenSSH, PEM or PuTTY form, and add passphrase if it has one",
    };
    // Decrypting a key is made to be slow, so it runs on a blocking thread.
    let decoded = tokio::task::spawn_blocking(move || keys::decode_secret_key(&text, passphrase.as_deref()).ok()).await;
    decoded.ok().flatten().ok_or_else(|| InputError::new(format!("cannot read {place} as a private key"), hint))
}

/// Connects, and checks the server's key against the pinned ones. A server shows one of its keys on each connection,
/// and a fingerprint does not say of which kind it is. So each kind is asked for in turn.
async fn connect(
    settings: &Sftp,
    progress: &mut SendProgress,
) -> Result<(Handle<PinnedKeys>, ResetOnDrop), TransportError> {
    let mut kinds = Preferred::DEFAULT.key.to_vec();
    let mut seen = Vec::new();
    progress.enter(SendStep::Connect);
    while !kinds.is_empty() && (seen.is_empty() || !settings.host_keys.is_empty()) {
        let (stream, reset_guard) = socket::dial(&settings.server.host, settings.server.port).await?;
        let greeted = client::connect_stream(config(&kinds), stream, PinnedKeys(settings.host_keys.clone())).await;
        if matches!(greeted, Ok(_) | Err(SshError::Unpinned(..))) {
            progress.pass(SendStep::Connect, || "connected".to_owned());
        }
        match greeted {
            Ok(handle) => return Ok((handle, reset_guard)),
            Err(SshError::Unpinned(kind, fingerprint)) if !seen.contains(&fingerprint) => {
                kinds.retain(|other| *other != kind && !(other.clone().is_rsa() && kind.clone().is_rsa()));
                seen.push(fingerprint);
            }
            Err(SshError::Ssh(error @ russh::Error::NoCommonAlgo { .. })) if seen.is_empty() => {
                return Err(TransportError::new(
                    error.to_string(),
                    "ask the server's owner to offer current algorithms",
                ));
            }
            Err(SshError::Ssh(error)) if seen.is_empty() => return Err(TransportError::broken(error)),
            Err(_) => break,
        }
    }
    let first = seen.first().cloned().unwrap_or_default();
    let all = seen.join(", ");
    let cause = if settings.host_keys.is_empty() {
        format!("no host key is pinned, and the server shows {all}")
    } else {
        format!("the host key has changed: the server shows {all}, and not {}", settings.host_keys.join(" or "))
    };
    let hint = format!("ask the server's owner whether that is its key, and only then set host_key = \"{first}\"");
    Err(TransportError::new(cause, hint).at(SendStep::HostKey))
}

fn config(kinds: &[Algorithm]) -> Arc<Config> {
    // Servers that are held to FIPS may offer only the NIST curves.
    let curves = [kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::ECDH_SHA2_NISTP521];
    let mut config = Config::default();
    config.preferred.kex.to_mut().extend(curves);
    config.preferred.key = kinds.to_vec().into();
    config.inactivity_timeout = None;
    config.keepalive_interval = None;
    Arc::new(config)
}

/// Tries the key and then the password, and says whether the server let the user in.
async fn sign_in(
    handle: &mut Handle<PinnedKeys>,
    user: &str,
    key: Option<PrivateKey>,
    password: Option<String>,
) -> Result<bool, russh::Error> {
    let first = match key {
        Some(key) => {
            let hash = if key.algorithm().is_rsa() {
                handle.best_supported_rsa_hash().await?.unwrap_or(Some(HashAlg::Sha256))
            } else {
                None
            };
            handle.authenticate_publickey(user, PrivateKeyWithHashAlg::new(key.into(), hash)).await?
        }
        None => handle.authenticate_none(user).await?,
    };
    let client::AuthResult::Failure { remaining_methods, .. } = first else { return Ok(true) };
    let Some(password) = password else { return Ok(false) };
    // The password is tried one way only, since servers count failures against the account.
    if remaining_methods.contains(&MethodKind::Password)
        || !remaining_methods.contains(&MethodKind::KeyboardInteractive)
    {
        return Ok(handle.authenticate_password(user, password).await?.success());
    }
    let mut challenge = handle.authenticate_keyboard_interactive_start(user, None).await?;
    for _ in 0..MAX_CHALLENGES {
        let Challenge::InfoRequest { prompts, .. } = challenge else { break };
        challenge = handle.authenticate_keyboard_interactive_respond(vec![password.clone(); prompts.len()]).await?;
    }
    Ok(matches!(challenge, Challenge::Success))
}
