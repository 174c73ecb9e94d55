pub(crate) mod read;
pub(crate) mod status;
pub(crate) mod verify;
