pub(crate) mod http;
pub(crate) mod secret;
pub mod signature;
pub(crate) mod tls;
