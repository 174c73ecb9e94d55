//! A source's inputs can change while it runs. This brings the siblings that its records hold into line with them.

use super::work::DecisionDraft;
use crate::Seq;
use crate::claim::SourceValues;
use crate::id::RecordRef;
use crate::settings::{Source, SourceOrder};
use crate::state::{State, StoreResult};

fn note_removed_inputs(said: &mut SourceValues, source: &Source, seq: Seq) {
    if let Some(siblings) = &mut said.siblings {
        siblings.note_removed_inputs(source);
        said.combine_siblings(seq);
    }
}

impl DecisionDraft<'_> {
    /// Splits what a source has said into its siblings if it has come to have some, and joins them again if it has come
    /// to have an order of its own. Returns whether it did either.
    pub(super) fn fold_as_declared(&mut self, record: &RecordRef, source: &Source) -> StoreResult<bool> {
        let Some(said) = self.record_draft(record)?.sheet.as_said().get(&source.code) else { return Ok(false) };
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
        note_removed_inputs(&mut said, source, self.signed.seq);
        self.record_draft(record)?.sheet.as_said_mut().insert(source.code.clone(), said);
        Ok(true)
    }

    /// For a source that has lost an input, or got one back.
    pub(super) fn review_inputs(&mut self, records: &[RecordRef], source: &Source) -> StoreResult<()> {
        let seq = self.signed.seq;
        for record in records {
            let sheet = &mut self.record_draft(record)?.sheet;
            if let Some(said) = sheet.as_said_mut().get_mut(&source.code).filter(|said| said.siblings.is_some()) {
                note_removed_inputs(said, source, seq);
                self.update(record, |_| ())?;
                self.project(record)?;
            }
        }
        Ok(())
    }

    /// A list that names an input takes effect at once, so the records need each input's values now.
    pub(super) fn split_siblings(&mut self, records: &[RecordRef], source: &Source) -> StoreResult<()> {
        for record in records {
            let said = self.record_draft(record)?.sheet.as_said().get(&source.code);
            let has_several_inputs = said.is_some_and(|said| said.newest.len() > 1);
            if has_several_inputs && self.fold_as_declared(record, source)? {
                self.update(record, |_| ())?;
                self.project(record)?;
            }
        }
        Ok(())
    }
}
