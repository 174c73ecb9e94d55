//! `omnium serve` serves the API and the console, and runs the workers.

use std::net::IpAddr;

use clap::Args;
use clap::builder::PossibleValuesParser;
use omnium_core::operations::watch::worker::Worker;

use crate::cli;
use crate::cli::{Context, Exit, Outcome};
use crate::http::peer::Proxies;
use crate::http::server::Server;
use crate::http::state::Exposure;

pub(crate) const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
const API: &str = "api";

#[derive(Args)]
pub(crate) struct Listen {
    /// The address to serve on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    pub listen: String,
}

#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    on: Listen,
    /// Run only these parts; without api, only /healthz and /metrics are served
    #[arg(long, value_name = "PARTS", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new([&[API], Worker::NAMES].concat()))]
    only: Vec<String>,
    /// Serve /metrics without a token
    #[arg(long)]
    public_metrics: bool,
    /// The addresses of the proxies whose X-Forwarded-For says where a sign-in comes from
    #[arg(long, value_name = "IP", value_delimiter = ',')]
    trusted_proxy: Vec<IpAddr>,
}

impl Serve {
    pub fn run(self, context: &Context) -> Outcome {
        let runs = |part: &str| self.only.is_empty() || self.only.iter().any(|chosen| chosen == part);
        let mut server = Server::bind(&self.on.listen)?;
        server.exposure = Exposure {
            has_api: runs(API),
            has_public_metrics: self.public_metrics,
            proxies: Proxies(self.trusted_proxy.clone()),
        };
        server.workers.retain(|worker| runs(worker.name()));
        server.run(cli::open(&context.db, true)?, async {}).map(|()| Exit::Done)
    }
}
