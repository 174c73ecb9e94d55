//! What each destination still lacks. The queue is a query: the files whose newest version it has not been sent.

use jiff::Timestamp;
use omnium_core::Seq;
use omnium_core::alert::{Alert, AlertChange, AlertKind};
use omnium_core::feed::FeedFile;
use omnium_core::refusal::Refusal;
use omnium_core::settings::Destination;
use omnium_core::state::Read;
use serde::Serialize;

use crate::Engine;
use crate::read::{Page, Paging};
use crate::store::cells;
use crate::view::View;

const MOST_FILES_A_TURN: usize = 100;

#[derive(Clone, Debug)]
pub struct Due {
    pub file: FeedFile,
    pub version: Seq,
    pub body: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct DestinationState {
    pub code: String,
    pub url: String,
    pub files: Vec<String>,
    /// How many built files it lacks the newest version of.
    pub behind: usize,
    pub last_sent: Option<Timestamp>,
    pub error: Option<String>,
}

fn subject(destination: &Destination) -> String {
    format!("destination/{}", destination.code)
}

impl View<'_> {
    /// Longest waiting first, each with the time of its last send.
    fn lacking(&mut self, destination: &Destination) -> Read<Vec<(FeedFile, Option<Timestamp>)>> {
        let sql = "SELECT file.name, delivery.time FROM file
                   LEFT JOIN delivery ON delivery.competition = ?1 AND delivery.destination = ?2
                        AND delivery.file = file.name AND delivery.url = ?3
                   WHERE file.competition = ?1 AND file.version > coalesce(delivery.version, 0)
                   ORDER BY coalesce(delivery.time, 0), file.name";
        let rows = self.db.query(sql, cells![self.id, &destination.code, &destination.url])?;
        let files = rows.iter().filter_map(|row| Some((FeedFile::parse(row.text(0)).ok()?, row.maybe_time(1))));
        Ok(files.filter(|(file, _)| destination.takes(file)).collect())
    }

    /// The next files to send.
    pub fn due(&mut self, destination: &Destination) -> Read<Vec<Due>> {
        let mut lacking = self.lacking(destination)?;
        lacking.retain(|(_, sent)| {
            sent.is_none_or(|sent| self.now.duration_since(sent).abs() >= destination.min_interval)
        });
        lacking.truncate(MOST_FILES_A_TURN);
        let sql = "SELECT version, body FROM file WHERE competition = ?1 AND name = ?2";
        let rows = self.db.query_each(sql, lacking.iter().map(|(file, _)| cells![self.id, file.to_string()]))?;
        let due = lacking.into_iter().zip(rows.iter().flatten());
        Ok(due.map(|((file, _), row)| Due { file, version: row.int(0), body: row.string(1) }).collect())
    }

    /// By code.
    pub fn destinations(&mut self, paging: &Paging) -> Read<Page<DestinationState>> {
        let mut destinations = self.settings.destinations.clone();
        destinations.retain(|destination| paging.is_past(&destination.code));
        destinations.sort_by(|a, b| a.code.cmp(&b.code));
        let failing = self.alerts_of(&[AlertKind::DeliveryFailing])?;
        paging.page(destinations, |destination| destination.code.clone()).try_map(|destination| {
            let sql = "SELECT max(time) FROM delivery WHERE competition = ?1 AND destination = ?2";
            let alert =
                failing.iter().find(|open| open.subject == subject(&destination)).and_then(|open| open.alert.as_ref());
            Ok(DestinationState {
                behind: self.lacking(&destination)?.len(),
                last_sent: self.db.one(sql, cells![self.id, &destination.code])?.and_then(|row| row.maybe_time(0)),
                error: alert.map(|alert| alert.text.clone()),
                files: destination.files.iter().map(|pattern| pattern.as_str().to_owned()).collect(),
                code: destination.code,
                url: destination.url,
            })
        })
    }
}

impl Engine {
    /// Records the files that landed, and opens or resolves the destination's alert.
    pub fn record_delivery(
        &self,
        competition: &str,
        destination: &Destination,
        sent: Vec<(FeedFile, Seq)>,
        error: Option<String>,
    ) -> Result<(), Refusal> {
        let destination = destination.clone();
        self.write(competition, move |view| {
            let rows = sent.iter().map(|(file, version)| cells![view.id, &destination.code, file.to_string(), &destination.url, *version, view.now]);
            view.db.write_each(
                "INSERT INTO delivery (competition, destination, file, url, version, time) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                 ON CONFLICT (competition, destination, file) DO UPDATE SET url = ?4, version = ?5, time = ?6",
                rows.collect::<Vec<_>>(),
            )?;
            let is_declared = view.settings.destinations.iter().any(|declared| declared.code == destination.code);
            let text = error.as_ref().filter(|_| is_declared).map(|error| format!("{} is not getting its files: {error}", destination.code));
            let alert = text.map(|text| Alert::new(AlertKind::DeliveryFailing, text, view.now));
            Ok(view.change_alerts(&[AlertChange { subject: subject(&destination), cause: "delivery".to_owned(), alert }])?)
        })
    }
}
