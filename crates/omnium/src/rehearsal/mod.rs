//! Plays a recorded day again into a scratch database, by a clock of its own. Only the builder and delivery run as
//! workers, and every destination is a listener of this process, so nothing is pulled, and nothing leaves the machine.

mod alerts;
mod clients;
mod differences;
mod lists;
mod player;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_engine::Engine;
use omnium_engine::imports::{RecordedInput, RecordedStep};
use serde::Serialize;

use self::alerts::AlertWatch;
pub use self::alerts::FiredAlert;
use self::clients::Clients;
pub use self::clients::Delay;
pub use self::differences::Difference;
use self::differences::Differences;
pub use self::lists::PriorityLists;
use self::player::Player;
pub use self::player::RefusedCommand;
use crate::stage_clock::StageClock;

/// The longest sleep between checks of whether the rehearsal has been cancelled.
const MAX_SLEEP: Duration = Duration::from_millis(50);

pub struct Rehearsal {
    /// The database whose day is played. It is only read.
    pub original: Arc<Engine>,
    /// The database that the day is played into.
    pub scratch: Arc<Engine>,
    pub clock: StageClock,
    pub competition: String,
    /// How many times faster than real time the day is played. `None` is as fast as possible.
    pub speed: Option<f64>,
    pub lists: PriorityLists,
    /// A flag that ends the rehearsal early, with a report of what has been played.
    pub is_cancelled: Arc<AtomicBool>,
}

/// What a rehearsal played, and how its outcome differs from the recorded day's.
#[derive(Serialize)]
pub struct Report {
    pub competition: String,
    pub day: Date,
    pub from: Timestamp,
    pub until: Timestamp,
    /// Whether all of the day was played.
    pub whole: bool,
    pub speed: Option<f64>,
    /// The real time that playing the day took.
    pub milliseconds: u64,
    pub runs: usize,
    pub commands: usize,
    pub differences: Vec<Difference>,
    pub refused: Vec<RefusedCommand>,
    pub alerts: Vec<FiredAlert>,
    pub destinations: Vec<Delay>,
}

/// Moves the stage clock at the rehearsal's speed, and checks for alerts on the way.
struct Pace<'a> {
    rehearsal: &'a Rehearsal,
    alert_watch: AlertWatch<'a>,
    /// When the day began, by the stage clock and by the real one.
    start: (Timestamp, Instant),
}

impl Pace<'_> {
    /// Moves the stage clock on to `time`, waiting as `speed` requires. Returns false if the rehearsal was cancelled.
    fn advance_to(&mut self, time: Timestamp, speed: Option<f64>) -> Result<bool, Refusal> {
        let Rehearsal { clock, is_cancelled, .. } = self.rehearsal;
        while clock.now() < time && !is_cancelled.load(Ordering::Relaxed) {
            let next = time.min(self.alert_watch.next_check);
            let due = speed.map(|speed| next.duration_since(self.start.0).unsigned_abs().div_f64(speed));
            match due.and_then(|due| due.checked_sub(self.start.1.elapsed())) {
                Some(wait) => std::thread::sleep(wait.min(MAX_SLEEP)),
                None => {
                    clock.move_to(next);
                    self.alert_watch.check_if_due()?;
                }
            }
        }
        Ok(!is_cancelled.load(Ordering::Relaxed))
    }
}

/// All that a competition was sent, and which part of that is the day to rehearse.
pub struct Script {
    steps: Vec<RecordedStep>,
    day: Date,
    /// The index of the day's first step.
    first: usize,
    /// The index of the first step after the day.
    end: usize,
}

impl Script {
    /// Reads the competition's recorded steps. The default `day` is the last on which anything was sent.
    pub fn read(engine: &Engine, competition: &str, day: Option<Date>) -> Result<Self, Refusal> {
        let (zone, steps) = engine.read(competition, |txn| Ok((txn.settings().timezone.clone(), txn.recording()?)))?;
        let day_of = |step: &RecordedStep| zone.to_datetime(step.time).date();
        let opening = steps.first().map(day_of).unwrap_or_default();
        let last = steps.last().map(day_of).unwrap_or_default();
        let day = day.unwrap_or(last);
        let Some(first) = steps.iter().position(|step| day_of(step) == day) else {
            let hint = format!(
                "--day is when things were sent, not when fixtures were played; the record runs from {opening} to {last}"
            );
            return Err(Refusal::new(Code::NotFound, format!("{competition} was sent nothing on {day}"), hint));
        };
        let end = first + steps[first..].iter().take_while(|step| day_of(step) <= day).count();
        // The settings that make the competition come before any day.
        Ok(Self { steps, day, first: first.max(1), end })
    }
}

impl Rehearsal {
    /// Plays the steps before the day without waiting, and then the day itself. It blocks, and must be called on a
    /// blocking thread of a runtime. `progress` is called with the steps done, their total, and the stage clock's time.
    pub fn play(&self, script: &Script, progress: impl Fn(usize, usize, Timestamp)) -> Result<Report, Refusal> {
        let code = self.competition.as_str();
        let settings = self.original.settings(&self.competition)?;
        let Script { ref steps, day, first, end } = *script;
        let mut clients = Clients::listen()?;
        let mut player = Player::new(self, clients.address());
        for (done, step) in steps[..first].iter().enumerate() {
            if self.is_cancelled.load(Ordering::Relaxed) {
                break;
            }
            self.clock.move_to(step.time);
            player.play(step)?;
            progress(done, end, step.time);
        }
        let from = steps[first.min(end - 1)].time;
        self.clock.move_to(from - SignedDuration::from_micros(1));
        let alert_watch = AlertWatch::begin(self)?;
        clients.serve(self)?;
        player.refused.clear();
        let recorded = steps[..first].iter().map(|step| step.through).max().unwrap_or(0);
        let mut differences = Differences::after(self, recorded)?;
        let mut pace = Pace { rehearsal: self, alert_watch, start: (from, Instant::now()) };
        let mut played = first;
        while played < end && pace.advance_to(steps[played].time, self.speed)? {
            clients.note_step(self)?;
            player.play(&steps[played])?;
            differences.follow(&steps[played], steps.get(played + 1))?;
            played += 1;
            progress(played, end, self.clock.now());
        }
        // Let the clock run on so that the last disagreement can open, but not past the next step, which might have
        // ended it.
        let run_on_until = self.clock.now().checked_add(settings.disagree_after).unwrap_or(self.clock.now());
        let last = self.clock.now();
        let run_on_until = run_on_until.min(self.clock.now() + SignedDuration::from_hours(1));
        pace.advance_to(steps.get(played).map_or(run_on_until, |next| next.time.min(run_on_until)), None)?;
        let runs = steps[first..played].iter().filter(|step| matches!(step.input, RecordedInput::Run(_))).count();
        Ok(Report {
            competition: code.to_owned(),
            day,
            from,
            until: last,
            whole: played == end,
            speed: self.speed,
            milliseconds: pace.start.1.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            runs,
            commands: played - first - runs,
            differences: differences.all,
            refused: player.refused,
            alerts: pace.alert_watch.end(from)?,
            destinations: clients.end(self)?,
        })
    }
}
