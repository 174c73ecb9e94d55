pub mod digest;
pub mod document;
pub mod error;
pub(crate) mod folded_name;
pub(crate) mod named_enum;
pub mod text;
pub mod tls_trust;
