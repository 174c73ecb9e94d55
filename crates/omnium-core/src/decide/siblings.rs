//! Has a record fold a source in the way that the source's settings ask for, which can change while it runs.

use super::work::Work;
use crate::id::RecordRef;
use crate::settings::{Source, SourceOrder};
use crate::state::{Read, State};

impl Work<'_> {
    /// Splits what a source has said into its siblings if it has come to have some, and joins them again if it has come
    /// to have an order of its own. Returns whether it did either.
    pub(super) fn fold_as_declared(&mut self, record: &RecordRef, source: &Source) -> Read<bool> {
        let Some(said) = self.draft(record)?.sheet.as_said().get(&source.code) else { return Ok(false) };
        let splits = said.siblings.is_none() && source.has_siblings();
        let joins = said.siblings.is_some() && source.order != SourceOrder::Arrival;
        if !splits && !joins {
            return Ok(false);
        }
        let mut said = said.clone();
        let claims = self.state.claims_by(record, &source.code)?;
        if splits {
            said.replay_siblings(claims, &self.state.spans(record)?, self.signed.seq);
        } else {
            said.siblings = None;
            said.refold(claims, self.signed.seq);
        }
        self.draft(record)?.sheet.as_said_mut().insert(source.code.clone(), said);
        Ok(true)
    }

    /// A list that names an input takes effect at once, so the records need each input's values now.
    pub(super) fn split_siblings(&mut self, records: &[RecordRef], source: &Source) -> Read<()> {
        for record in records {
            let said = self.draft(record)?.sheet.as_said().get(&source.code);
            let has_several_inputs = said.is_some_and(|said| said.newest.len() > 1);
            if has_several_inputs && self.fold_as_declared(record, source)? {
                self.update(record, |_| ())?;
                self.project(record)?;
            }
        }
        Ok(())
    }
}
