pub mod duty;
pub mod message;
pub mod plan;
pub mod snapshot;
