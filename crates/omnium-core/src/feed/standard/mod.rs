//! The standard files, which every competition has with no settings.

pub(crate) mod corrections;
pub(crate) mod fixtures;
pub(crate) mod medals;
pub(crate) mod standings;
