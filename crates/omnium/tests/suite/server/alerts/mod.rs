//! No failure is silent.

mod channels;
mod copies;
mod every_kind;
mod faults;
mod routing;
mod status;
mod watchers;
