pub mod alerting;
pub mod pull;
pub mod send_queue;
pub mod unanswered_send;
pub mod watch;
