pub mod claim;
mod devices;
pub mod index_key;
pub mod record_state;
pub mod store;
pub mod undo;
