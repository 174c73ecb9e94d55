//! A made-up Games that plays itself. Its sources send native rows through the same intake as any real source.

mod mishaps;
mod tournament;

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use omnium_connect::import::Payload;
use omnium_core::base::json::to_json;
use omnium_core::decide::command::Command;
use omnium_core::model::id::SourceCode;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::model::sender::{Role, Sender};
use omnium_core::settings::SettingsFile;
use omnium_engine::Engine;
use omnium_engine::imports::{Heartbeat, ImportOutcome};
use omnium_engine::txn::idempotency::RequestOptions;
use serde_json::{Value, json};

use self::tournament::{Reports, SECONDS_PER_TOURNAMENT, SPORTS, Tournament};
use crate::intake::Intake;
use crate::stage_clock::StageClock;

pub const COMPETITION: &str = "demo";

const ORGS: [(&str, &str); 6] = [
    ("ALD", "Alderland"),
    ("BRV", "Brevia"),
    ("COR", "Corvany"),
    ("DUN", "Dunmark"),
    ("ESK", "Eskany"),
    ("FAL", "Falland"),
];

/// The sports start this far apart, so that something is always live.
const SECONDS_APART: i64 = 7;

/// When the recorded Games open, as a Unix time: 2026-09-27 at 10:00 UTC.
const RECORDED_AT_SECOND: i64 = 1_790_503_200;
const SECONDS_RECORDED: i64 = 3 * SECONDS_PER_TOURNAMENT;

/// The credentials of the demo's admin.
pub struct SignIn {
    pub name: &'static str,
    pub password: String,
    pub token: String,
}

pub struct Games {
    engine: Arc<Engine>,
    /// A listener that takes connections and never answers. It stands for a client whose host hangs.
    _hung: TcpListener,
    opening: jiff::Timestamp,
    /// The next second to play, counted from `opening`.
    second: i64,
    tournaments: Vec<Tournament>,
    random: fastrand::Rng,
}

/// Sets the Games up in an empty database, with a client that takes every file into `feeds`.
pub fn open(engine: Arc<Engine>, feeds: &Path) -> Result<(Games, SignIn), Refusal> {
    let bound = TcpListener::bind("127.0.0.1:0").and_then(|listener| Ok((listener.local_addr()?, listener)));
    let (address, hung) = bound.map_err(|error| {
        Refusal::new(Code::Unavailable, format!("cannot listen: {error}"), "check the loopback interface")
    })?;
    let settings = include_str!("settings.toml")
        .replace("{hung}", &format!("http://{address}/feeds"))
        .replace("\"{folder}\"", &to_json(&format!("file://{}", feeds.display())));
    engine.apply(
        &Sender::Shell,
        SettingsFile::read(&settings, &omnium_connect::check).map_err(|(_, error)| error)?,
        Default::default(),
    )?;
    let name = "desk";
    let password = std::iter::repeat_with(fastrand::alphanumeric).take(12).collect::<String>();
    engine.access().add_user(&Sender::Shell, name, Role::Admin, Some(&password))?;
    let token = engine.access().create_user_token(&Sender::Shell, name)?;
    let mut games = Games {
        opening: engine.now(),
        engine,
        _hung: hung,
        second: 0,
        tournaments: Vec::new(),
        random: fastrand::Rng::with_seed(7),
    };
    games.send("results", &ORGS.map(|(key, name)| json!({"kind": "org", "key": key, "name": name})))?;
    games.tick()?;
    Ok((games, SignIn { name, password, token }))
}

/// Plays some minutes of the Games into an empty database that has this clock, with no waiting. No file is built.
pub fn record(engine: &Arc<Engine>, clock: &StageClock) -> Result<(), Refusal> {
    let opening = jiff::Timestamp::constant(RECORDED_AT_SECOND, 0);
    clock.move_to(opening);
    let (mut games, _) = open(engine.clone(), Path::new("/unused"))?;
    for second in 1..SECONDS_RECORDED {
        clock.move_to(opening + jiff::SignedDuration::from_secs(second));
        games.tick()?;
        engine.imports().watch(COMPETITION)?;
    }
    Ok(())
}

impl Games {
    /// Plays the Games in real time, until a step fails.
    pub async fn play(self) {
        let mut games = self;
        let mut seconds = tokio::time::interval(Duration::from_secs(1));
        loop {
            seconds.tick().await;
            let ticked = tokio::task::spawn_blocking(move || games.tick().map(|()| games)).await;
            games = match ticked {
                Ok(Ok(games)) => games,
                Ok(Err(refusal)) => return tracing::error!("the Games have stopped: {}", refusal.cause),
                Err(_) => return,
            };
        }
    }

    /// Plays one second, and sends what each source has to say in it.
    fn tick(&mut self) -> Result<(), Refusal> {
        let mut reports = Reports::default();
        if self.second % SECONDS_PER_TOURNAMENT == 0 {
            self.tournaments.retain(|tournament| !tournament.is_over(self.second));
            for (index, sport) in (0..).zip(SPORTS) {
                let mut orgs = ORGS;
                self.random.shuffle(&mut orgs);
                let edition = self.second / SECONDS_PER_TOURNAMENT + 1;
                let wait = index * SECONDS_APART;
                let tournament =
                    Tournament::new(sport, edition, self.second + wait, [orgs[0], orgs[1], orgs[2], orgs[3]]);
                tournament.announce(self.engine.now() + jiff::SignedDuration::from_secs(wait), &mut reports);
                self.tournaments.push(tournament);
            }
        }
        for tournament in &mut self.tournaments {
            tournament.play(self.second, &mut self.random, &mut reports);
        }
        mishaps::play(self.second, self.opening, &mut reports);
        self.send("programme", &reports.programme)?;
        self.send("results", &reports.results)?;
        self.send("agency", &reports.agency)?;
        for (name, command) in reports.commands {
            let sender = Sender::Person { name: name.to_owned(), role: Role::Supervisor, is_global: true };
            // A visitor may have got there first, and the Games go on all the same.
            drop(self.engine.command(
                COMPETITION,
                &sender,
                Command::read(command, &sender)?,
                RequestOptions::default(),
            ));
        }
        if reports.has_heartbeat {
            let beat =
                Heartbeat { source: SourceCode::new("courtside"), input: String::new(), record: None, error: None };
            drop(self.engine.imports().heartbeat(COMPETITION, beat));
        }
        self.second += 1;
        Ok(())
    }

    /// Imports `rows` as one run of `source`, numbered by the current second.
    fn send(&self, source: &str, rows: &[Value]) -> Result<(), Refusal> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut rows = rows.to_vec();
        for row in &mut rows {
            row["source_number"] = self.second.into();
        }
        let engine = &self.engine;
        let body = to_json(&rows);
        let intake = Intake {
            engine,
            competition: COMPETITION,
            source,
            input: None,
            name: "",
            requested_at: None,
            options: RequestOptions::default(),
        };
        match intake.import(&[Payload { bytes: body.as_bytes(), format: None }], |_, _| {})? {
            ImportOutcome::Run(_) => Ok(()),
            ImportOutcome::Failed(_, refusal) => Err(refusal),
        }
    }
}
