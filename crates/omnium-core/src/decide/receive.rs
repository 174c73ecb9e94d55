//! A source's rows become claims, and fold into what it says.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::work::Work;
use super::{ChangedRecord, Decision, SavedClaim};
use crate::claim::{Claim, ClaimKey, Order, Said, Statement};
use crate::field::Field;
use crate::id::{RecordRef, SourceCode};
use crate::refusal::{Code, Refusal};
use crate::row::Row;
use crate::sender::Sender;
use crate::sheet::Sheet;
use crate::state::{Read, State};
use crate::{list, named_enum};

/// One command holds the competition's lock for at most this many rows, so that live commands get in between.
const MOST_ROWS: usize = 1_000;
/// A name or org given beside a competitor is much less work than a row.
const MENTIONS_PER_ROW: usize = 4;

named_enum! {
    /// What a row did. It counts as the first of these that fits.
    pub enum Outcome {
        Stale = "stale",
        Changed = "changed",
        Outranked = "outranked",
        Unchanged = "unchanged",
    }
}

/// What one row says about one record.
#[derive(Clone, Debug)]
pub struct Received {
    pub number: i64,
    pub record: RecordRef,
    pub statement: Statement,
    pub own_order: Option<i64>,
    /// Said of a participant, beside a competitor in another record's row.
    pub is_mention: bool,
}

/// A part of a run that is one command.
#[derive(Clone, Debug)]
pub struct Batch {
    pub source: SourceCode,
    pub input: String,
    pub run: i64,
    pub rows: Vec<Received>,
}

impl Received {
    /// Cuts a run's rows, each with its number, into commands. What is said of one record stays together, so that
    /// nobody sees a value that the same run goes on to replace, and names come before the results that show them.
    pub fn plan(rows: Vec<(i64, Row)>) -> Vec<Vec<Self>> {
        let mut all = Vec::with_capacity(rows.len());
        for (number, Row { record, statement, own_order, mentions }) in rows {
            all.extend(mentions.into_iter().map(|mention| {
                let fields = mention.fields.into_iter().map(|(known, value)| (known.into(), value)).collect();
                let statement = Statement { fields, ..Statement::default() };
                Self { number, record: mention.participant, statement, own_order, is_mention: true }
            }));
            all.push(Self { number, record, statement, own_order, is_mention: false });
        }
        all.sort_by(|a, b| a.record.cmp(&b.record));
        // Of a run of equal mentions, only the last can matter.
        all.dedup_by(|later, earlier| {
            let repeats = later.is_mention
                && earlier.is_mention
                && (&later.record, &later.statement) == (&earlier.record, &earlier.statement)
                && later.own_order >= earlier.own_order;
            earlier.own_order = if repeats { later.own_order } else { earlier.own_order };
            repeats
        });
        let (mut batches, mut room): (Vec<Vec<Self>>, usize) = (Vec::new(), 0);
        for received in all {
            let weight = if received.is_mention { 1 } else { MENTIONS_PER_ROW };
            match batches.last_mut() {
                Some(batch) if weight <= room => batch.push(received),
                last => {
                    let same_record = |batch: &mut Vec<Self>| {
                        let start = batch.partition_point(|earlier| earlier.record < received.record);
                        if batch.len() - start < MOST_ROWS / 2 { batch.split_off(start) } else { Vec::new() }
                    };
                    let mut batch = last.map(same_record).unwrap_or_default();
                    room = MENTIONS_PER_ROW * (MOST_ROWS - batch.len());
                    batch.push(received);
                    batches.push(batch);
                }
            }
            room -= weight;
        }
        batches
    }
}

/// What a row did to its source's own values.
enum Effect {
    Stale,
    Altered { fields: Vec<Field>, word: bool },
}

struct Receiving<'a, 'b> {
    work: &'b mut Work<'a>,
    batch: &'b Batch,
    saved: BTreeMap<ClaimKey, SavedClaim>,
}

pub(super) fn receive(mut work: Work<'_>, batch: &Batch) -> Result<Decision, Refusal> {
    if *work.sender != Sender::Source(batch.source.clone()) {
        let cause = format!("{} cannot import as {}", work.sender, batch.source);
        return Err(Refusal::new(Code::Forbidden, cause, "use that source's token"));
    }
    work.settings.source(batch.source.as_str())?;
    let epoch = work.settings.epoch(&batch.source);
    let claim = |row: &Received| {
        let order = Order { epoch, own: row.own_order, run: batch.run, row: row.number };
        Claim::new(batch.source.clone(), &batch.input, row.statement.clone(), order)
    };
    let claims: Vec<Claim> = batch.rows.iter().map(claim).collect();
    let mut receiving = Receiving { work: &mut work, batch, saved: BTreeMap::new() };
    let before = receiving.fetch(&claims)?;
    let effects: Vec<Effect> =
        batch.rows.iter().zip(claims).map(|(row, claim)| receiving.fold(row, claim)).collect::<Read<_>>()?;
    let saved = receiving.saved.into_values().collect();
    for draft in work.drafts.values_mut() {
        if let (Some(said), Some(earlier)) =
            (draft.sheet.sources.get_mut(&batch.source), draft.before.sources.get(&batch.source))
        {
            said.keep_what_came_back(earlier);
        }
    }
    work.drafts.retain(|_, draft| draft.sheet != *draft.before);
    let mut decision = Decision { claims: saved, ..work.settle()? };
    let changed: BTreeMap<&RecordRef, &ChangedRecord> =
        decision.records.iter().map(|changed| (&changed.record, changed)).collect();
    let mut outcomes = BTreeMap::new();
    for ((row, effect), before) in batch.rows.iter().zip(effects).zip(before) {
        let after = changed.get(&row.record).map_or(&before, |changed| &changed.after);
        let outcome = outcome(&batch.source, row, &effect, &before, after);
        if !row.is_mention || outcome == Outcome::Changed {
            outcomes
                .entry(row.number)
                .and_modify(|other: &mut Outcome| *other = outcome.min(*other))
                .or_insert(outcome);
        }
    }
    decision.outcomes = outcomes;
    Ok(decision)
}

impl Receiving<'_, '_> {
    /// Asks the store once for the sheets and once for the claims that the rows need. Returns each row's sheet.
    fn fetch(&mut self, claims: &[Claim]) -> Read<Vec<Arc<Sheet>>> {
        let records: Vec<RecordRef> = self.batch.rows.iter().map(|row| row.record.clone()).collect();
        let sheets = self.work.state.sheets(&records)?;
        let mut keys = Vec::new();
        for ((record, sheet), claim) in records.iter().zip(&sheets).zip(claims) {
            if let Some(said) = sheet.sources.get(&self.batch.source) {
                keys.extend(said.newest.values().chain([&claim.id]).map(|id| (record.clone(), id.clone())));
            }
        }
        self.work.state.claims(&keys)?;
        Ok(sheets)
    }

    fn fold(&mut self, row: &Received, mut claim: Claim) -> Read<Effect> {
        let (record, source, seq) = (&row.record, &self.batch.source, self.work.signed.seq);
        let draft = self.work.draft(record)?;
        let has_spoken = draft.before.sources.contains_key(source);
        let mut said = draft.sheet.sources.remove(source).unwrap_or_default();
        let keys: Vec<ClaimKey> = said.newest.values().map(|id| (record.clone(), id.clone())).collect();
        let heads: Vec<Claim> = self.work.state.claims(&keys)?.into_iter().flatten().collect();
        let newest = heads.iter().max_by_key(|head| head.order);
        if let Some(newest) = newest.filter(|newest| claim.directly_repeats(newest)) {
            claim.id = newest.id.clone();
        }
        let key = (record.clone(), claim.id.clone());
        let held = match self.saved.get(&key) {
            Some(saved) => Some(saved.claim.order),
            None if has_spoken => {
                self.work.state.claims(std::slice::from_ref(&key))?.pop().flatten().map(|held| held.order)
            }
            None => None,
        };
        let is_late = newest.is_some_and(|newest| claim.order < newest.order);
        let mut effect = Effect::Stale;
        if held.is_none_or(|held| held < claim.order) {
            if heads.iter().all(|head| head.input != claim.input || head.order < claim.order) {
                said.newest.insert(claim.input.clone(), claim.id.clone());
            }
            self.work.state.put_claim(record, claim.clone());
            let was_official = said.official;
            let fields = if is_late {
                said.refold(self.work.state.claims_by(record, source)?, seq)
            } else {
                said.add(&claim.statement, seq)
            };
            let word = said.official != was_official;
            if !is_late || word || !fields.is_empty() {
                effect = Effect::Altered { fields, word };
            }
            let is_new = self.saved.get(&key).map_or(held.is_none(), |saved| saved.is_new);
            self.saved.insert(key, SavedClaim { record: record.clone(), claim, is_new });
        }
        self.work.draft(record)?.sheet.sources.insert(source.clone(), said);
        Ok(effect)
    }
}

fn outcome(source: &SourceCode, row: &Received, effect: &Effect, before: &Sheet, after: &Sheet) -> Outcome {
    let Effect::Altered { fields, word } = effect else { return Outcome::Stale };
    let Some(is) = &after.published else { return Outcome::Outranked };
    let Some(was) = &before.published else { return Outcome::Changed };
    let differs = |field: &Field| was.value(field) != is.value(field);
    let said: Option<&Said> = after.sources.get(source);
    let loses = |field: &Field| {
        said.and_then(|said| said.get(field)).is_some_and(|own| !list::same(field, own, is.value(field)))
    };
    let stated: BTreeSet<&Field> = row.statement.fields.keys().collect();
    if fields.iter().any(differs) || (*word && was.marks != is.marks) {
        Outcome::Changed
    } else if stated.into_iter().any(loses) {
        Outcome::Outranked
    } else {
        Outcome::Unchanged
    }
}
