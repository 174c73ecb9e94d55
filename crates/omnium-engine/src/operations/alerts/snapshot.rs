//! Reads the board of alerts, and keeps what people order about it.

use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::Decision;
use omnium_core::decide::command::alerts::{AlertCommand, OnDuty, Silence};
use omnium_core::model::alert::AlertKind;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::operations::alerting::snapshot::{AlertSnapshot, OpenAlert, StoredAlert};
use omnium_core::settings::Settings;

use crate::db::{Row, params};
use crate::txn::Txn;
use crate::txn::paging::{Page, Paging};

const MAX_SILENCES: usize = 100;
/// An ended silence still decides whether what happened during it is sent.
const SILENCE_KEPT_FOR: SignedDuration = SignedDuration::from_hours(48);

fn raised(row: &Row) -> StoreResult<StoredAlert> {
    Ok(StoredAlert {
        id: row.int(0),
        subject: row.string(1),
        cause: row.string(2),
        alert: row.json(3)?,
        opened: row.time(4),
        resolved: row.maybe_time(5),
        acknowledged: row.json(6)?,
    })
}

impl Txn<'_> {
    pub fn silences(&mut self) -> StoreResult<Vec<Silence>> {
        let rows = self.db.query("SELECT body FROM silence WHERE competition = ?1 ORDER BY id", params![self.id])?;
        rows.iter().map(|row| row.json(0)).collect()
    }

    pub(crate) fn on_duty(&mut self) -> StoreResult<Option<OnDuty>> {
        let row = self.db.one("SELECT duty FROM competition WHERE id = ?1", params![self.id])?;
        Ok(OnDuty::at(&self.settings, row.map_or(Ok(None), |row| row.json(0))?, self.now))
    }

    pub(crate) fn snapshot<'s>(&mut self, settings: &'s Settings) -> StoreResult<AlertSnapshot<'s>> {
        let sql = "SELECT id, subject, cause, body, opens, resolved, acknowledged FROM alert
                   WHERE competition = ?1 AND is_finished = 0 AND opens <= ?2 ORDER BY id";
        let now = self.now.max(self.logged);
        let alerts = self.db.query(sql, params![self.id, now])?.iter().map(raised).collect::<StoreResult<_>>()?;
        Ok(AlertSnapshot::new(settings, alerts, self.silences()?, self.on_duty()?, now))
    }

    /// The open alerts, oldest first.
    pub fn alerts(&mut self, paging: &Paging) -> Result<Page<OpenAlert>, Refusal> {
        let (settings, after) = (self.settings.clone(), paging.after_number()?);
        let snapshot = self.snapshot(&settings)?;
        let alerts = snapshot.open().filter(|one| one.id > after).take(paging.one_more());
        Ok(paging.page(alerts.map(|one| snapshot.shown(one)).collect(), |alert| alert.id.to_string()))
    }

    /// Those that opened between two times, ended or not, oldest first.
    pub fn alerts_opened(&mut self, from: Timestamp, until: Timestamp) -> StoreResult<Vec<StoredAlert>> {
        let sql = "SELECT id, subject, cause, body, opens, resolved, acknowledged FROM alert
                   WHERE competition = ?1 AND opens >= ?2 AND opens <= ?3 AND kind <> '' ORDER BY opens, id";
        self.db.query(sql, params![self.id, from, until])?.iter().map(raised).collect()
    }

    pub fn alerts_about(&mut self, subject: &str) -> StoreResult<Vec<OpenAlert>> {
        let sql = "SELECT id, subject, cause, body, opens, resolved, acknowledged FROM alert
                   WHERE competition = ?1 AND subject = ?2 AND resolved IS NULL AND opens <= ?3";
        let (settings, now) = (self.settings.clone(), self.now.max(self.logged));
        let alerts =
            self.db.query(sql, params![self.id, subject, now])?.iter().map(raised).collect::<StoreResult<_>>()?;
        let snapshot = AlertSnapshot::new(&settings, alerts, self.silences()?, None, now);
        Ok(snapshot.open().map(|one| snapshot.shown(one)).collect())
    }

    fn unacknowledged(&mut self, ids: Option<&[i64]>, kind: Option<AlertKind>) -> Result<Vec<i64>, Refusal> {
        let settings = self.settings.clone();
        let snapshot = self.snapshot(&settings)?;
        let hint = "it may have ended; the list of alerts shows those that are open";
        if let Some(id) = ids.into_iter().flatten().find(|id| snapshot.open().all(|one| one.id != **id)) {
            return Err(Refusal::new(Code::WrongState, format!("no open alert has the id {id}"), hint));
        }
        let is_meant = |one: &&StoredAlert| {
            ids.is_none_or(|ids| ids.contains(&one.id)) && kind.is_none_or(|kind| kind == one.alert.kind)
        };
        if !snapshot.open().any(|one| is_meant(&one)) {
            return Err(Refusal::new(Code::WrongState, "no such alert is open", hint));
        }
        Ok(snapshot.open().filter(is_meant).filter(|one| one.acknowledged.is_none()).map(|one| one.id).collect())
    }

    /// Refuses an order that does not fit the board.
    pub(crate) fn check_alert_order(&mut self, decision: &Decision) -> Result<(), Refusal> {
        let (now, refuse) = (self.now, |code, cause: &str, hint: &str| Err(Refusal::new(code, cause, hint)));
        let Some(order) = &decision.alert_command else { return Ok(()) };
        let silences: Vec<Silence> = self.silences()?.into_iter().filter(|silence| silence.until > now).collect();
        match order {
            AlertCommand::Acknowledge { ids, kind } => self.unacknowledged(ids.as_deref(), *kind).map(drop),
            AlertCommand::Silence(_) if silences.len() >= MAX_SILENCES => {
                refuse(Code::TooLarge, "100 silences are in force", "end some, or cover them with one")
            }
            AlertCommand::Unsilence(id) if silences.iter().all(|silence| silence.id != *id) => {
                refuse(Code::WrongState, "no silence in force has that id", "the status lists them")
            }
            AlertCommand::Duty(None) if self.on_duty()?.is_none_or(|duty| !duty.taken) => refuse(
                Code::WrongState,
                "nobody has taken the duty",
                "to relieve the person on the rota, take the duty",
            ),
            _ => Ok(()),
        }
    }

    /// An order that is carried out, and may not do what its sender thinks.
    pub(crate) fn doubt_of_alert_order(&mut self, decision: &Decision) -> StoreResult<Option<String>> {
        let settings = self.settings.clone();
        Ok(match &decision.alert_command {
            Some(AlertCommand::Silence(silence)) if !self.snapshot(&settings)?.open().any(|one| silence.covers(one)) => Some(
                "it covers no alert that is open now; a subject is written as alerts list it, such as source/agency"
                    .to_owned(),
            ),
            Some(AlertCommand::Duty(Some(duty)))
                if !settings.alerting.rota.is_empty() && settings.alerting.person(&duty.person).is_none() =>
            {
                Some(format!("{} is not on the rota, so has no channels of their own", duty.person))
            }
            _ => None,
        })
    }

    pub(crate) fn keep_alert_order(&mut self, decision: &Decision) -> Result<(), Refusal> {
        let id = self.id;
        match &decision.alert_command {
            None => {}
            Some(AlertCommand::Acknowledge { ids, kind }) => {
                let (alerts, signed) = (self.unacknowledged(ids.as_deref(), *kind)?, to_json(&decision.signed));
                let sql = "UPDATE alert SET acknowledged = ?3 WHERE competition = ?1 AND id = ?2";
                self.db.write_each(sql, alerts.into_iter().map(|alert| params![id, alert, &signed]))?;
            }
            Some(AlertCommand::Silence(silence)) => self.put_silence(silence)?,
            Some(AlertCommand::Unsilence(ended)) => {
                let found = self.silences()?.into_iter().find(|silence| silence.id == *ended);
                found.into_iter().try_for_each(|silence| self.put_silence(&Silence { until: self.now, ..silence }))?;
            }
            Some(AlertCommand::Duty(duty)) => {
                self.db
                    .write("UPDATE competition SET duty = ?2 WHERE id = ?1", params![id, duty.as_ref().map(to_json)])?;
            }
        }
        Ok(())
    }

    fn put_silence(&mut self, silence: &Silence) -> StoreResult<()> {
        let forgotten = self.now.checked_sub(SILENCE_KEPT_FOR).unwrap_or(Timestamp::UNIX_EPOCH);
        let sql = "DELETE FROM silence WHERE competition = ?1 AND (ends < ?2 OR id = ?3)";
        self.db.write(sql, params![self.id, forgotten, silence.id])?;
        let sql = "INSERT INTO silence (competition, id, ends, body) VALUES (?1, ?2, ?3, ?4)";
        self.db.write(sql, params![self.id, silence.id, silence.until, to_json(silence)])
    }
}
