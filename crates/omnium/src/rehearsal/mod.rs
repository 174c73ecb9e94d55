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

pub use self::alerts::Fired;
use self::alerts::Watch;
use self::clients::Clients;
pub use self::clients::Delay;
pub use self::differences::Difference;
use self::differences::Differences;
pub use self::lists::Lists;
use self::player::Player;
pub use self::player::Refused;
use crate::stage_clock::StageClock;

const MAX_NAP: Duration = Duration::from_millis(50);

pub struct Rehearsal {
    /// It is only read.
    pub original: Arc<Engine>,
    pub scratch: Arc<Engine>,
    pub clock: StageClock,
    pub competition: String,
    /// `None` for as fast as it goes.
    pub speed: Option<f64>,
    pub lists: Lists,
    /// Ends it early, with a report of what has been played.
    pub is_called_off: Arc<AtomicBool>,
}

#[derive(Serialize)]
pub struct Report {
    pub competition: String,
    pub day: Date,
    pub from: Timestamp,
    pub until: Timestamp,
    /// Whether all of the day was played.
    pub whole: bool,
    pub speed: Option<f64>,
    pub milliseconds: u64,
    pub runs: usize,
    pub commands: usize,
    pub differences: Vec<Difference>,
    pub refused: Vec<Refused>,
    pub alerts: Vec<Fired>,
    pub destinations: Vec<Delay>,
}

/// Keeps the stage clock to its speed, and lets the watchers look on the way.
struct Pace<'a> {
    rehearsal: &'a Rehearsal,
    watch: Watch<'a>,
    start: (Timestamp, Instant),
}

impl Pace<'_> {
    /// Tells whether it got there.
    fn reach(&mut self, time: Timestamp, speed: Option<f64>) -> Result<bool, Refusal> {
        let Rehearsal { clock, is_called_off, .. } = self.rehearsal;
        while clock.now() < time && !is_called_off.load(Ordering::Relaxed) {
            let next = time.min(self.watch.next_look);
            let due = speed.map(|speed| next.duration_since(self.start.0).unsigned_abs().div_f64(speed));
            match due.and_then(|due| due.checked_sub(self.start.1.elapsed())) {
                Some(wait) => std::thread::sleep(wait.min(MAX_NAP)),
                None => {
                    clock.move_to(next);
                    self.watch.look_if_due()?;
                }
            }
        }
        Ok(!is_called_off.load(Ordering::Relaxed))
    }
}

/// All that a competition was sent, and which of it is the day.
pub struct Script {
    steps: Vec<RecordedStep>,
    day: Date,
    /// The places of the day's first step, and of the first after it.
    first: usize,
    end: usize,
}

impl Script {
    /// Without a day, of the last on which anything came.
    pub fn read(engine: &Engine, competition: &str, day: Option<Date>) -> Result<Self, Refusal> {
        let (zone, steps) = engine.read(competition, |txn| Ok((txn.settings().timezone.clone(), txn.recording()?)))?;
        let day_of = |step: &RecordedStep| zone.to_datetime(step.time).date();
        let [opening, last] = [steps.first(), steps.last()].map(|step| step.map(day_of).unwrap_or_default());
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
    /// It blocks, on a thread of a runtime. `progress` hears how many of how many steps are done, and the time.
    pub fn play(&self, script: &Script, progress: impl Fn(usize, usize, Timestamp)) -> Result<Report, Refusal> {
        let code = self.competition.as_str();
        let settings = self.original.settings(&self.competition)?;
        let Script { ref steps, day, first, end } = *script;
        let mut clients = Clients::listen()?;
        let mut player = Player::new(self, clients.address());
        for (done, step) in
            steps[..first].iter().enumerate().take_while(|_| !self.is_called_off.load(Ordering::Relaxed))
        {
            self.clock.move_to(step.time);
            player.play(step)?;
            progress(done, end, step.time);
        }
        let from = steps[first.min(end - 1)].time;
        self.clock.move_to(from - SignedDuration::from_micros(1));
        let watch = Watch::begin(self)?;
        clients.serve(self)?;
        player.refused.clear();
        let recorded = steps[..first].iter().map(|step| step.through).max().unwrap_or(0);
        let mut differences = Differences::after(self, recorded)?;
        let mut pace = Pace { rehearsal: self, watch, start: (from, Instant::now()) };
        let mut played = first;
        while played < end && pace.reach(steps[played].time, self.speed)? {
            clients.note_step(self)?;
            player.play(&steps[played])?;
            differences.follow(&steps[played], steps.get(played + 1))?;
            played += 1;
            progress(played, end, self.clock.now());
        }
        // Time for the last disagreement to open, unless the next day's first step might have ended it.
        let settled = self.clock.now().checked_add(settings.disagree_after).unwrap_or(self.clock.now());
        let last = self.clock.now();
        let settled = settled.min(self.clock.now() + SignedDuration::from_hours(1));
        pace.reach(steps.get(played).map_or(settled, |next| next.time.min(settled)), None)?;
        let count = |is_it: fn(&RecordedInput) -> bool| {
            steps[first..played].iter().filter(|step| is_it(&step.result_action)).count()
        };
        Ok(Report {
            competition: code.to_owned(),
            day,
            from,
            until: last,
            whole: played == end,
            speed: self.speed,
            milliseconds: pace.start.1.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            runs: count(|result_action| matches!(result_action, RecordedInput::Run(_))),
            commands: count(|result_action| !matches!(result_action, RecordedInput::Run(_))),
            differences: differences.all,
            refused: player.refused,
            alerts: pace.watch.end(from)?,
            destinations: clients.end(self)?,
        })
    }
}
