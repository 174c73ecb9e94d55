//! Workers' beats, and the alerts about omnium itself.

use jiff::Timestamp;
use omnium_core::alert::{Alert, AlertChange, AlertKind};
use omnium_core::refusal::Refusal;
use omnium_core::state::Read;
use omnium_core::worker::{Beat, Worker};

use crate::Engine;
use crate::store::cells;
use crate::view::View;

const MIB: u64 = 1024 * 1024;

impl Engine {
    /// Saves this server's beats, and looks at everybody's. Returns all of them.
    pub fn beat(
        &self,
        competition: &str,
        own: Vec<Beat>,
        watching_since: Option<Timestamp>,
    ) -> Result<Vec<Beat>, Refusal> {
        let free = self.shared.location.free_bytes();
        self.write(competition, move |view| {
            let id = view.id;
            // Of two servers that run one worker, the one that still beats counts.
            view.db.write_each(
                "INSERT INTO worker (competition, name, node, beat, is_stopped, restarts, error) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                 ON CONFLICT (competition, name) DO UPDATE SET node = ?3, beat = ?4, is_stopped = ?5, restarts = ?6, error = ?7
                 WHERE worker.node = ?3 OR worker.beat <= ?4 AND ?5 = CAST(0 AS BIGINT)",
                own.iter().map(|one| {
                    cells![id, one.name.name(), one.node.as_ref(), one.beat, one.stopped, i64::from(one.restarts), one.error.as_ref()]
                }),
            )?;
            let (all, settings, now) = (view.beats()?, view.settings.clone(), view.now);
            if let Some(since) = watching_since {
                let mut changes: Vec<AlertChange> = all.iter().filter_map(|beat| beat.review(&settings, since, now)).collect();
                changes.push(match free.filter(|free| *free < settings.alerting.least_free_mib * MIB) {
                    Some(free) => {
                        let text = format!("the database's disk has {} MiB free; make room", free / MIB);
                        AlertChange::of("database", Alert::new(AlertKind::DiskLow, text, now))
                    }
                    None => AlertChange::ending("database", AlertKind::DiskLow),
                });
                view.change_alerts(&changes)?;
            }
            Ok(all)
        })
    }
}

impl View<'_> {
    pub(crate) fn beats(&mut self) -> Read<Vec<Beat>> {
        let sql = "SELECT name, node, beat, is_stopped, restarts, error FROM worker WHERE competition = ?1";
        let rows = self.db.query(sql, cells![self.id])?;
        let beat = |name: &Worker| {
            rows.iter().find(|row| row.text(0) == name.name()).map_or(Beat::never(*name), |row| Beat {
                name: *name,
                node: Some(row.string(1)),
                beat: row.maybe_time(2),
                stopped: row.int(3) == 1,
                restarts: row.int(4) as u32,
                error: row.maybe_text(5).map(str::to_owned),
            })
        };
        Ok(Worker::ALL.iter().map(beat).collect())
    }
}
