//! `omnium demo` serves a made-up Games that plays itself.

use clap::Args;
use omnium_core::model::refusal::{Code, Refusal};
use serde_json::json;
use tempfile::TempDir;

use super::serve::Listen;
use crate::cli::{Context, Exit, Outcome};
use crate::demo::COMPETITION;
use crate::http::server::Server;
use crate::{cli, demo};

#[derive(Args)]
pub(crate) struct Demo {
    #[command(flatten)]
    serve: Listen,
}

/// Returns a temporary folder, which is removed when it is dropped, and the path for a database in it.
pub(crate) fn scratch_database() -> Result<(TempDir, String), Refusal> {
    let folder = TempDir::with_prefix("omnium-").map_err(|error| {
        Refusal::new(Code::Unavailable, format!("cannot make a temporary folder: {error}"), "check TMPDIR")
    })?;
    let db = folder.path().join("omnium.db").display().to_string();
    Ok((folder, db))
}

impl Demo {
    /// Serves the demo from a scratch database. It never opens `--db`, so that made-up results cannot land in a real
    /// one.
    pub fn run(self, context: &Context) -> Outcome {
        let server = Server::bind(&self.serve.listen)?;
        let (folder, db) = scratch_database()?;
        let engine = cli::open(&db, true)?;
        let feeds = folder.path().join("feeds");
        let (games, demo::SignIn { name, password, token }) = demo::open(engine.clone(), &feeds)?;
        let address = format!("http://{}", server.address);
        let feeds = feeds.display().to_string();
        let api = format!("{address}/v1/competitions/{COMPETITION}");
        let welcome = format!(
            "The Harbour Games, which are made up, are playing. Within half a minute their desk has a disagreement, a quiet
scorer, a held run, a protest and a client that hangs.

  Console   {address}/console/{COMPETITION}
  Sign in   {name} / {password}
  Public    {address}/results/{COMPETITION}
  Token     {token}
  Files     {feeds}

Try these in another terminal:

  curl {api}/feeds/live.json
  curl {api}/feeds/medal_table.json
  curl -N -H 'Accept: text/event-stream' {api}/changes
  export OMNIUM_DB={db}
  omnium show {COMPETITION} fixture
  omnium why {COMPETITION} fixture/hockey-1-final
  omnium alerts {COMPETITION}
  omnium edit {COMPETITION} fixture/hockey-1-final --set 'venue=North Pitch' --as {name}

Ctrl-C stops the Games and removes their database.
"
        );
        let facts = json!({"address": address, "competition": COMPETITION, "name": name, "password": password,
                           "token": token, "db": db, "files": feeds});
        context.print(&facts, |_| welcome)?;
        server.run(engine, games.play()).map(|()| Exit::Done)
    }
}
