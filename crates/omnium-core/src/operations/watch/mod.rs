pub mod overdue;
pub mod quiet;
pub mod worker;
