//! Checks and stores the commands about alerts: acknowledging, silences and duty.

use jiff::{SignedDuration, Timestamp};
use omnium_core::base::error::StoreResult;
use omnium_core::base::json::to_json;
use omnium_core::decide::Decision;
use omnium_core::decide::command::alerts::{AlertCommand, Silence};
use omnium_core::model::alert::AlertKind;
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::operations::alerting::snapshot::StoredAlert;

use crate::db::params;
use crate::txn::{ReadTxn, WriteTxn};

const MAX_SILENCES: usize = 100;

/// How long a silence is kept after it has ended. It still decides whether what happened during it is sent.
const SILENCE_RETENTION: SignedDuration = SignedDuration::from_hours(48);

impl ReadTxn<'_> {
    /// Returns the ids of the open alerts that an `acknowledge` names, and that nobody has acknowledged yet. It refuses
    /// if the command names no open alert, or an id that is not open.
    fn unacknowledged(&mut self, ids: Option<&[i64]>, kind: Option<AlertKind>) -> Result<Vec<i64>, Refusal> {
        let settings = self.settings.clone();
        let snapshot = self.snapshot(&settings)?;
        let hint = "it may have ended; the list of alerts shows those that are open";
        if let Some(id) = ids.into_iter().flatten().find(|id| snapshot.open().all(|stored| stored.id != **id)) {
            return Err(Refusal::new(Code::WrongState, format!("no open alert has the id {id}"), hint));
        }
        let is_meant = |stored: &&StoredAlert| {
            ids.is_none_or(|ids| ids.contains(&stored.id)) && kind.is_none_or(|kind| kind == stored.alert.kind)
        };
        if !snapshot.open().any(|stored| is_meant(&stored)) {
            return Err(Refusal::new(Code::WrongState, "no such alert is open", hint));
        }
        Ok(snapshot
            .open()
            .filter(is_meant)
            .filter(|stored| stored.acknowledged.is_none())
            .map(|stored| stored.id)
            .collect())
    }

    /// Refuses an alert command that does not fit the open alerts, the silences or the duty.
    pub(crate) fn check_alert_command(&mut self, decision: &Decision) -> Result<(), Refusal> {
        let now = self.now;
        let refuse = |code, cause: &str, hint: &str| Err(Refusal::new(code, cause, hint));
        let Some(command) = &decision.alert_command else { return Ok(()) };
        let silences: Vec<Silence> = self.silences()?.into_iter().filter(|silence| silence.until > now).collect();
        match command {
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

    /// Returns a warning for an alert command that is carried out, but may not do what its sender thinks.
    pub(crate) fn alert_command_warning(&mut self, decision: &Decision) -> StoreResult<Option<String>> {
        let settings = self.settings.clone();
        Ok(match &decision.alert_command {
            Some(AlertCommand::Silence(silence))
                if !self.snapshot(&settings)?.open().any(|stored| silence.covers(stored)) =>
            {
                let warning = "it covers no alert that is open now; a subject is written as alerts list it, such as source/agency";
                Some(warning.to_owned())
            }
            Some(AlertCommand::Duty(Some(duty)))
                if !settings.alerting.rota.is_empty() && settings.alerting.person(&duty.person).is_none() =>
            {
                Some(format!("{} is not on the rota, so has no channels of their own", duty.person))
            }
            _ => None,
        })
    }
}

impl WriteTxn<'_> {
    /// Saves the decision's alert command, if it has one.
    pub(crate) fn save_alert_command(&mut self, decision: &Decision) -> Result<(), Refusal> {
        let id = self.id;
        match &decision.alert_command {
            None => {}
            Some(AlertCommand::Acknowledge { ids, kind }) => {
                let alerts = self.unacknowledged(ids.as_deref(), *kind)?;
                let signed = to_json(&decision.signed);
                let sql = "UPDATE alert SET acknowledged = ?3 WHERE competition = ?1 AND id = ?2";
                self.write_each(sql, alerts.into_iter().map(|alert| params![id, alert, &signed]).collect())?;
            }
            Some(AlertCommand::Silence(silence)) => self.put_silence(silence)?,
            Some(AlertCommand::Unsilence(ended)) => {
                if let Some(silence) = self.silences()?.into_iter().find(|silence| silence.id == *ended) {
                    self.put_silence(&Silence { until: self.now, ..silence })?;
                }
            }
            Some(AlertCommand::Duty(duty)) => {
                self.write("UPDATE competition SET duty = ?2 WHERE id = ?1", params![id, duty.as_ref().map(to_json)])?;
            }
        }
        Ok(())
    }

    /// Saves or replaces a silence, and deletes the silences that ended long ago.
    fn put_silence(&mut self, silence: &Silence) -> StoreResult<()> {
        let forget_before = self.now.checked_sub(SILENCE_RETENTION).unwrap_or(Timestamp::UNIX_EPOCH);
        let sql = "DELETE FROM silence WHERE competition = ?1 AND (ends < ?2 OR id = ?3)";
        self.write(sql, params![self.id, forget_before, silence.id])?;
        let sql = "INSERT INTO silence (competition, id, ends, body) VALUES (?1, ?2, ?3, ?4)";
        self.write(sql, params![self.id, silence.id, silence.until, to_json(silence)])
    }
}
