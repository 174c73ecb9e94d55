//! The alerts that a saved decision ends: those of inputs and channels that are gone, and dismissed rows.

use omnium_core::base::error::StoreResult;
use omnium_core::decide::command::{Command, CommandArgs, CommandType, split_source};
use omnium_core::model::alert::{AlertChange, AlertKind};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::settings::{Channel, Settings};

use crate::db::params;
use crate::txn::{ReadTxn, WriteTxn};

pub(crate) fn channel_subject(code: &str) -> String {
    format!("channel/{code}")
}

impl ReadTxn<'_> {
    /// Refuses a `dismiss_rejected` that has nothing to end.
    pub(crate) fn check_dismissal(&mut self, command: &Command) -> Result<(), Refusal> {
        if command.kind == CommandType::DismissRejected && self.rejected_alerts_of(command)?.is_empty() {
            let code = Code::WrongState;
            return Err(Refusal::new(code, "that input has no rejected rows that wait", "there is nothing to do"));
        }
        Ok(())
    }

    /// Lists the `rows_rejected` alerts that a `dismiss_rejected` would end. Any other command ends none.
    fn rejected_alerts_of(&mut self, command: &Command) -> StoreResult<Vec<AlertChange>> {
        let CommandArgs::DismissRejected { source } = &command.args else { return Ok(Vec::new()) };
        let (source, input) = split_source(source);
        let name = self.settings.source(source).and_then(|source| Ok(source.name_with(&source.input(input)?.code)));
        let subject = format!("source/{}", name.unwrap_or_default());
        let mut open = self.alerts_of(&[AlertKind::RowsRejected])?;
        open.retain(|open| open.subject == subject);
        Ok(open)
    }
}

impl WriteTxn<'_> {
    /// Resolves the alerts of sources and inputs that the settings no longer have.
    pub(crate) fn resolve_alerts_of_removed_inputs(&mut self) -> StoreResult<()> {
        let settings = self.settings.clone();
        let inputs = settings
            .sources
            .iter()
            .flat_map(|source| source.inputs.iter().map(|input| format!("source/{}", source.name_with(&input.code))));
        let subjects: Vec<String> = inputs.collect();
        let mut gone = self.alerts_of(&[
            AlertKind::RunFailed,
            AlertKind::RowsRejected,
            AlertKind::SourceStale,
            AlertKind::UnknownCode,
        ])?;
        gone.retain(|open| !subjects.contains(&open.subject));
        self.change_alerts(&gone.into_iter().map(|open| AlertChange { alert: None, ..open }).collect::<Vec<_>>())
    }

    /// Updates the stored channels after the settings have changed from `old`. A channel that is new, or now leads
    /// elsewhere, has been told nothing. Its first digest is the next that falls due.
    pub(crate) fn follow_channels(&mut self, old: &Settings) -> StoreResult<()> {
        let settings = self.settings.clone();
        let id = self.id;
        let has_same_address = |was: &Channel| {
            settings.alerting.channel(&was.code).is_ok_and(|is| (&is.address, &is.kind) == (&was.address, &was.kind))
        };
        for gone in old.alerting.channels.iter().filter(|was| !has_same_address(was)) {
            self.write("DELETE FROM notice WHERE competition = ?1 AND channel = ?2", params![id, &gone.code])?;
            self.write("DELETE FROM channel WHERE competition = ?1 AND code = ?2", params![id, &gone.code])?;
            self.change_alerts(&[AlertChange::ending(channel_subject(&gone.code), AlertKind::ChannelFailing)])?;
        }
        self.write_each(
            "INSERT INTO channel (competition, code, digest) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
            settings.alerting.channels.iter().map(|channel| params![id, &channel.code, self.last_log_time]).collect(),
        )
    }

    /// Carries out `dismiss_rejected`, and does nothing for any other command.
    pub(crate) fn dismiss_rejected(&mut self, command: &Command) -> StoreResult<()> {
        let open = self.rejected_alerts_of(command)?;
        self.change_alerts(&open.into_iter().map(|open| AlertChange { alert: None, ..open }).collect::<Vec<_>>())
    }
}
