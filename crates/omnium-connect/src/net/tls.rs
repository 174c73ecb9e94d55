//! Sets up TLS clients, which trust the system's authorities, the certificates of one file, or anyone.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use omnium_core::base::error::InputError;
use omnium_core::base::tls_trust::TlsTrust;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_rustls::TlsConnector;

pub(crate) const NO_ROOTS_HINT: &str = "install the system's CA certificates, or name a file of them in SSL_CERT_FILE";

pub(crate) fn provider() -> CryptoProvider {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, and is far cheaper to build")]
    rustls::crypto::ring::default_provider()
}

/// Makes a connector that trusts `ca_file`, or the system's authorities without one. Each connector has its own store
/// of sessions, since an FTPS server may demand that a data connection resumes the session of its own control
/// connection.
pub(crate) fn connector(ca_file: Option<&Path>) -> Result<TlsConnector, InputError> {
    Ok(Arc::new(client(&TlsTrust::Named(ca_file.map(Path::to_owned)), "ca_file")?).into())
}

/// Makes the configuration of a TLS client. `setting` is what errors call the file of certificates.
pub fn client(trust: &TlsTrust, setting: &str) -> Result<ClientConfig, InputError> {
    let file_verifier = |path: &Path, checks_host_name| {
        Verifier::read(path, checks_host_name).map(Arc::new).map_err(|why| {
            let cause = format!("cannot read the {setting} {}: {why}", path.display());
            InputError::new(cause, "name a file of PEM certificates that omnium can read")
        })
    };
    let verifier: Arc<dyn ServerCertVerifier> = match trust {
        TlsTrust::Anyone => Arc::new(Verifier::default()),
        TlsTrust::Signed(path) => file_verifier(path, false)?,
        TlsTrust::Named(Some(path)) => file_verifier(path, true)?,
        TlsTrust::Named(None) => system_verifier().map_err(cannot_set_up)?,
    };
    let versions = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    Ok(versions.map_err(cannot_set_up)?.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

fn cannot_set_up(error: Error) -> InputError {
    InputError::new(format!("cannot set up TLS: {error}"), NO_ROOTS_HINT)
}

/// Gives the verifier that trusts the system's authorities. Reading them takes milliseconds and most of a megabyte, so
/// it is done once.
fn system_verifier() -> Result<Arc<dyn ServerCertVerifier>, Error> {
    static SYSTEM: OnceLock<Arc<dyn ServerCertVerifier>> = OnceLock::new();
    if let Some(verifier) = SYSTEM.get() {
        return Ok(verifier.clone());
    }
    let verifier = rustls_platform_verifier::Verifier::new(provider().into())?;
    Ok(SYSTEM.get_or_init(|| Arc::new(verifier)).clone())
}

/// A verifier that trusts what a file's certificates have signed, and those very certificates. Many FTPS servers have
/// one that signs itself, which is no valid chain. With no file, the verifier trusts anyone.
#[derive(Debug, Default)]
struct Verifier {
    certificates: Vec<CertificateDer<'static>>,
    /// The verifier of chains that end in one of `certificates`, or `None` if there is no file.
    chains: Option<Arc<WebPkiServerVerifier>>,
    /// Whether a certificate that is trusted for its chain must also name the host.
    checks_host_name: bool,
}

impl Verifier {
    fn read(path: &Path, checks_host_name: bool) -> Result<Self, Box<dyn std::error::Error>> {
        if !path.metadata()?.is_file() {
            return Err("it is not a file".into());
        }
        let certificates = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into()).build();
        Ok(Self { certificates, chains: Some(chains.map_err(|_| "it holds no certificate")?), checks_host_name })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(chains) = &self.chains else { return Ok(ServerCertVerified::assertion()) };
        if self.certificates.contains(end_entity) {
            return Ok(ServerCertVerified::assertion());
        }
        match chains.verify_server_cert(end_entity, intermediates, name, ocsp, now) {
            // The name is checked last, once the chain has passed.
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. }))
                if !self.checks_host_name =>
            {
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signed, &provider().signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signed, &provider().signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}
