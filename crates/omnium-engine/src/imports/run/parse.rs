//! Reads payloads into the form in which a run is kept: each payload, and each row as it came and as it was mapped.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use omnium_core::base::error::{InputError, StoreResult};
use omnium_core::base::json::to_json;
use omnium_core::decide::import::native_row::{NativeRow, ReadRow, Rejected, RowReader};
use omnium_core::formats::Lookup;
use omnium_core::model::id::{Kind, RecordRef};
use omnium_core::model::refusal::{Code, Refusal};
use omnium_core::rules::identity;
use omnium_core::settings::{Format, Input, Settings};
use omnium_core::state::store::State;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::archive::{Archive, Chunk, damaged};
use super::clash::Clashes;
use super::stored::StoredRun;
use super::{MAX_REJECTED_IN_REPLY, Origin, apply};
use crate::imports::Imports;
use crate::txn::whole_micros;
use crate::{CompetitionVersion, lock};

const MAX_WARNINGS: usize = 20;
const PIECES_A_COMMIT: usize = 500;

/// One line of a run's archive of rows.
#[derive(Serialize, Deserialize)]
pub(crate) struct ArchivedRow<Raw = Value> {
    /// Lines since the row before, so that a new row does not change all that follow it.
    pub gap: i64,
    pub record: Option<RecordRef>,
    pub raw: Raw,
    /// `Null` if that is `raw` itself.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub mapped: Value,
    /// The cause and the mend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<(String, String)>,
}

/// Each row with its number and line.
pub(crate) fn kept_rows<Raw: serde::de::DeserializeOwned>(
    rows: &Archive,
) -> impl Iterator<Item = StoreResult<(i64, u64, ArchivedRow<Raw>)>> {
    let mut line = 0_u64;
    (1..).zip(rows.lines()).map(move |(number, text)| {
        let row: ArchivedRow<Raw> = serde_json::from_str(&text?).map_err(damaged)?;
        line = line.saturating_add_signed(row.gap);
        Ok((number, line, row))
    })
}

pub(crate) struct ParsedRun {
    pub stored: StoredRun,
    pub rows: Archive,
    pub rejected: Vec<Rejected>,
    /// What is not in the store yet.
    pub chunks: Vec<Chunk>,
}

impl StoredRun {
    pub fn reading<'a>(&self, settings: &'a Settings) -> Result<(&'a Input, RowReader), InputError> {
        let source = settings.source(self.run.source.as_str())?;
        let input = source.input(Some(&self.run.input))?;
        Ok((input, RowReader { reading: settings.reading(source, input), order: source.order, now: self.run.started }))
    }
}

impl Imports<'_> {
    /// The inner error is a payload that cannot be read.
    pub(crate) fn parse(
        &self,
        competition: &str,
        origin: Origin,
        payloads: &[(&[u8], Option<Format>)],
    ) -> Result<Result<ParsedRun, Refusal>, Refusal> {
        let head = self.engine.head(competition)?;
        let (lookup, failed_lookup) = self.lookup(competition);
        let parsed = self.parse_under(&head, origin, payloads, &lookup, drop);
        failed_lookup.get().cloned().map_or(parsed, Err)
    }

    /// `take` gets each row that could be read.
    pub(crate) fn parse_under(
        &self,
        head: &CompetitionVersion,
        origin: Origin,
        payloads: &[(&[u8], Option<Format>)],
        lookup: &Lookup,
        mut take: impl FnMut(NativeRow),
    ) -> Result<Result<ParsedRun, Refusal>, Refusal> {
        let mut stored = StoredRun::new(origin, whole_micros(self.engine.now()), head.settings_seq);
        let (input, reader) = stored.reading(&head.settings)?;
        let mut rows = Archive::default();
        let mut rejected = Vec::new();
        let mut chunks = Vec::new();
        let mut left_out = BTreeSet::new();
        let mut last_line = 0;
        let mut clashes = Clashes::default();
        let name =
            Some(stored.run.file.clone()).filter(|name| !name.is_empty()).unwrap_or_else(|| "the body".to_owned());
        for payload in payloads {
            let mut keep = |ReadRow { line, raw, mapped, row }: ReadRow| {
                let native = if mapped.is_null() { &raw } else { &mapped };
                let (record, fault) = match row {
                    Ok(mut row) => {
                        left_out.extend(
                            input.allowed.admit(&mut row).into_iter().take(MAX_WARNINGS.saturating_sub(left_out.len())),
                        );
                        clashes.note(line, &row);
                        let record = row.record.clone();
                        take(row);
                        (Some(record), None)
                    }
                    Err(InputError { cause, hint }) => {
                        (native.as_object().and_then(|members| reader.record(members).ok()), Some((cause, hint)))
                    }
                };
                if let Some((cause, hint)) = fault.clone().filter(|_| rejected.len() < MAX_REJECTED_IN_REPLY) {
                    rejected.push(Rejected { line, cause, hint, raw: raw.clone() });
                }
                stored.run.counts.rows += 1;
                stored.run.counts.rejected += usize::from(fault.is_some());
                stored.has_participants |= record.as_ref().is_some_and(|record| record.kind == Kind::Participant);
                let gap = line.cast_signed() - std::mem::replace(&mut last_line, line.cast_signed());
                rows.add((to_json(&ArchivedRow { gap, record, raw, mapped, fault }) + "\n").as_bytes());
            };
            let read = self.engine.shared.formats.read(*payload, &name, input, &reader, lookup.clone(), &mut keep);
            let remarks = match read {
                Ok(remarks) => remarks,
                Err(unreadable) => return Ok(Err(unreadable)),
            };
            remarks
                .unknown_codes
                .into_iter()
                .for_each(|(table, codes)| stored.run.unknown_codes.entry(table).or_default().extend(codes));
            stored
                .run
                .warnings
                .extend(remarks.warnings.into_iter().take(MAX_WARNINGS.saturating_sub(stored.run.warnings.len())));
            stored.payloads.push((Archive::of(payload.0).root(&mut chunks), payload.1));
        }
        if stored.run.counts.rows > input.limits.rows {
            let cause = format!("{name}: its pages have more than {} rows", input.limits.rows);
            return Ok(Err(Refusal::new(Code::TooLarge, cause, "raise limits.rows, or ask for less")));
        }
        stored
            .run
            .warnings
            .extend(left_out.iter().map(|what| format!("{} may not send {what}, which was left out", input.title)));
        rows.close();
        stored.is_complete = input.complete;
        let mut parsed = ParsedRun { stored, rows, rejected, chunks };
        clashes.reject(&mut parsed)?;
        parsed.stored.rows = parsed.rows.root(&mut parsed.chunks);
        parsed.rejected.sort_by_key(|rejected| rejected.line);
        Ok(Ok(parsed))
    }

    /// Stores all but the last commit's worth, which goes in with the run itself.
    pub(crate) fn store_ahead(&self, competition: &str, chunks: &mut Vec<Chunk>) -> Result<(), Refusal> {
        while chunks.len() > PIECES_A_COMMIT {
            let some = chunks.split_off(chunks.len() - PIECES_A_COMMIT);
            self.engine.write(competition, move |txn| Ok(txn.store_chunks(&some)?))?;
            apply::rest();
        }
        Ok(())
    }

    /// Answers a mapping's `known`, and keeps the first failure to do so.
    fn lookup(&self, competition: &str) -> (Lookup, Arc<OnceLock<Refusal>>) {
        let failure = Arc::new(OnceLock::new());
        let engine = self.engine.clone();
        let competition = competition.to_owned();
        let noted = failure.clone();
        let answers = Mutex::new(HashMap::new());
        let lookup: Lookup = Arc::new(move |record, source| {
            let ask = || {
                let record_state = engine.read(&competition, |txn| {
                    let home = identity::canonical_id(txn, record)?;
                    Ok(txn.record_state(&home)?)
                });
                record_state.map_err(|refusal| noted.set(refusal)).is_ok_and(|record_state| {
                    source.map_or(record_state.published.is_some(), |source| {
                        record_state.sources.get(source).is_some_and(|said| !said.is_gone)
                    })
                })
            };
            noted.get().is_none() && *lock(&answers).entry((record.clone(), source.cloned())).or_insert_with(ask)
        });
        (lookup, failure)
    }
}
