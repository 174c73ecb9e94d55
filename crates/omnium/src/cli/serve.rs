//! `omnium serve`.

use clap::Args;

use super::{Context, Exit, Outcome};
use crate::server::Server;

#[derive(Args)]
pub(super) struct Serve {
    /// The address to serve on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: String,
}

impl Serve {
    pub fn run(self, context: &Context) -> Outcome {
        Server::bind(&self.listen)?.run(context.open_or_create()?, async {}).map(|()| Exit::Done)
    }
}
