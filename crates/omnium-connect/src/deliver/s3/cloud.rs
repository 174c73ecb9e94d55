//! Gets the credentials that a cloud gives to the host that omnium runs on. They are asked for only if a destination
//! sets `cloud_credentials`.

use std::sync::OnceLock;

use async_trait::async_trait;
use http_body_util::BodyExt;
use object_store::aws::{AmazonS3Builder, AwsCredential, AwsCredentialProvider};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientOptions, RetryConfig};
use omnium_core::base::error::InputError;

use crate::deliver::http::Connection;
use crate::deliver::{SendProgress, TransportError};
use crate::net::http::root_cause;

pub(super) async fn credential() -> Result<AwsCredential, InputError> {
    let found = async { provider()?.get_credential().await }.await.map_err(|error| {
        let hint = "give this host a role that may put objects, or add access_key and secret_key";
        InputError::new(format!("cannot get this host's cloud credentials: {}", root_cause(&error)), hint)
    })?;
    Ok(AwsCredential { key_id: found.key_id.clone(), secret_key: found.secret_key.clone(), token: found.token.clone() })
}

/// Gives the process's one provider of credentials, which keeps them until they are about to run out.
fn provider() -> object_store::Result<&'static AwsCredentialProvider> {
    static PROVIDER: OnceLock<AwsCredentialProvider> = OnceLock::new();
    if let Some(provider) = PROVIDER.get() {
        return Ok(provider);
    }
    let store = AmazonS3Builder::from_env()
        .with_bucket_name("unused")
        .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
        .with_http_connector(CredentialsClient)
        .build()?;
    Ok(PROVIDER.get_or_init(|| store.credentials().clone()))
}

/// The HTTP client through which object_store asks for credentials. It opens a connection for each request.
#[derive(Debug)]
struct CredentialsClient;

impl HttpConnector for CredentialsClient {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Self))
    }
}

#[async_trait]
impl HttpService for CredentialsClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let failed = |error: TransportError| HttpError::new(HttpErrorKind::Unknown, error.message);
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let progress = &mut SendProgress::for_send();
        // A service that is asked over plain HTTP is on this host's own link, where a proxy would answer for another
        // host.
        let opened = match head.uri.scheme_str() {
            Some("https") => Connection::open(&head.uri, None, progress).await,
            _ => Connection::open_via(None, &head.uri, None, progress).await,
        };
        let (mut connection, reset_guard) = opened.map_err(failed)?;
        let answer = connection.send(hyper::Request::from_parts(head, body)).await.map_err(failed)?;
        reset_guard.release();
        let mut response = HttpResponse::new(answer.body.into());
        *response.status_mut() = answer.status;
        *response.headers_mut() = answer.headers;
        Ok(response)
    }
}
