//! Whom a TLS client trusts: the system's authorities, or those of one file.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use omnium_core::fault::Fault;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_rustls::TlsConnector;

pub(crate) const NO_ROOTS_HINT: &str = "install the system's CA certificates, or name a file of them in SSL_CERT_FILE";

pub(crate) fn provider() -> CryptoProvider {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, and is far cheaper to build")]
    rustls::crypto::ring::default_provider()
}

/// Each has its own store of sessions, since an FTPS server may demand that a data connection resumes the session of
/// its own control connection.
pub(crate) fn connector(ca_file: Option<&Path>) -> Result<TlsConnector, Fault> {
    let verifier = match ca_file {
        Some(path) => Arc::new(Listed::read(path).map_err(|why| {
            let cause = format!("cannot read the ca_file {}: {why}", path.display());
            Fault::new(cause, "name a file of PEM certificates that omnium can read")
        })?),
        None => of_the_system().map_err(cannot_set_up)?,
    };
    let versions = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    let config = versions.map_err(cannot_set_up)?.dangerous().with_custom_certificate_verifier(verifier);
    Ok(Arc::new(config.with_no_client_auth()).into())
}

fn cannot_set_up(error: Error) -> Fault {
    Fault::new(format!("cannot set up TLS: {error}"), NO_ROOTS_HINT)
}

/// Reading them takes milliseconds and most of a megabyte, so it is done once.
fn of_the_system() -> Result<Arc<dyn ServerCertVerifier>, Error> {
    static SYSTEM: OnceLock<Arc<dyn ServerCertVerifier>> = OnceLock::new();
    if let Some(verifier) = SYSTEM.get() {
        return Ok(verifier.clone());
    }
    let verifier = rustls_platform_verifier::Verifier::new(provider().into())?;
    Ok(SYSTEM.get_or_init(|| Arc::new(verifier)).clone())
}

/// Trusts what the file's certificates have signed, and those very certificates. Many FTPS servers have one that signs
/// itself, which is no valid chain.
#[derive(Debug)]
struct Listed {
    certificates: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl Listed {
    fn read(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        if !path.metadata()?.is_file() {
            return Err("it is not a file".into());
        }
        let certificates = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into()).build();
        Ok(Self { certificates, chains: chains.map_err(|_| "it holds no certificate")? })
    }
}

impl ServerCertVerifier for Listed {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.certificates.contains(own) {
            return Ok(ServerCertVerified::assertion());
        }
        self.chains.verify_server_cert(own, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
