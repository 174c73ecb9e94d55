pub mod filter;
pub mod overrides;
pub mod report_card;
pub mod verify;
pub mod why;
