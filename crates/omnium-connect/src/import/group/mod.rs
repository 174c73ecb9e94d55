//! Many lines, one record. Lines that give one key add up, and one bad line rejects that record: the others alone would
//! be a result with a competitor missing. A record's last line can be the file's last, so what each line says waits in
//! packed form, and only one record at a time is a tree.

mod merge;
mod pack;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use omnium_core::base::error::InputError;
use omnium_core::base::text::quote;
use omnium_core::decide::import::native_row::{ReadRow, RowError, RowReader};
use omnium_core::model::field::{BuiltinField, Shape};
use omnium_core::model::id::Kind;
use omnium_core::model::parse::is_silent;
use omnium_core::named_enum;
use serde_json::{Map, Value, json};

use self::merge::{Group, Merger};
use self::pack::{Packed, Packs};
use super::Sink;
use super::line::{Lines, Unreadable};

/// A record's raw form holds this many of its lines.
const MAX_RAW_LINES: usize = 10_000;
/// Positions are 32 bits wide to save memory.
const MAX_PIECES: usize = 1 << 31;

named_enum! {
    /// Which value stands when a record's lines differ.
    pub(super) enum Pick {
        First = "first",
        Last = "last",
        Min = "min",
        Max = "max",
    }
}

pub(super) type Picks = BTreeMap<String, Pick>;

/// The shape of a member of a native row, where it has one.
pub(super) fn shape_of(kind: Kind, member: &str) -> Option<Shape> {
    BuiltinField::parse_of(kind, member).map(BuiltinField::shape).or(match member {
        "key" => Some(Shape::Ref(kind)),
        "source_number" => Some(Shape::Rank),
        "source_time" => Some(Shape::Instant),
        "official" => Some(Shape::Bool),
        "clear" | "partial" => Some(Shape::Texts),
        _ => None,
    })
}

/// What lines make: a kind of record, and the picks for it.
pub(super) type Pattern<'a> = (Kind, &'a Picks);

/// What one line says about one record: a label (its key), then its members, or a fault's cause and hint.
struct Piece {
    packed: Packed,
    /// The line's position in the payload's list.
    line: u32,
    /// The record's next piece, or 0.
    next: u32,
    /// `None` if the line names no record.
    pattern: Option<u16>,
}

pub(super) struct Groups<'a, 'payload> {
    lines: &'a Lines<'payload>,
    patterns: Vec<Pattern<'a>>,
    packs: Packs,
    pieces: Vec<Piece>,
    /// Each record's first piece.
    firsts: Vec<u32>,
    /// By kind and key, each record's last piece.
    lasts: HashTable<u32>,
    hasher: RandomState,
}

impl<'a, 'payload> Groups<'a, 'payload> {
    pub fn new(lines: &'a Lines<'payload>, patterns: Vec<Pattern<'a>>) -> Self {
        let (packs, lasts, hasher) = Default::default();
        Self { lines, patterns, packs, pieces: Vec::with_capacity(lines.len()), firsts: Vec::new(), lasts, hasher }
    }

    /// One line can make many rows, so counting lines is not enough.
    pub fn check_count(&self) -> Result<(), Unreadable> {
        let most = self.lines.limits.rows;
        if self.firsts.len() > most || self.pieces.len() > MAX_PIECES {
            return Err(Unreadable::too_many_rows(most));
        }
        Ok(())
    }

    /// A line that names no record is rejected alone.
    pub fn reject(&mut self, line: usize, fault: InputError) {
        if self.pieces.last().is_none_or(|last| last.pattern.is_some() || last.line as usize != line) {
            self.firsts.push(self.pieces.len() as u32);
            self.push(line, None, "", Err(fault));
        }
    }

    pub fn add(&mut self, line: usize, pattern: usize, key: &str, members: Result<Map<String, Value>, InputError>) {
        let Self { patterns, packs, pieces, firsts, lasts, hasher, .. } = self;
        let position = pieces.len() as u32;
        let record = (Some(patterns[pattern].0), key.as_bytes());
        let record_of = |piece: &u32| {
            let Piece { pattern, packed, .. } = pieces[*piece as usize];
            (pattern.map(|pattern| patterns[usize::from(pattern)].0), packs.label(packed))
        };
        let hash = hasher.hash_one(record);
        if let Some(last) = lasts.find_mut(hash, |piece| record_of(piece) == record) {
            pieces[std::mem::replace(last, position) as usize].next = position;
        } else {
            lasts.insert_unique(hash, position, |piece| hasher.hash_one(record_of(piece)));
            firsts.push(position);
        }
        self.push(line, u16::try_from(pattern).ok(), key, members);
    }

    fn push(&mut self, line: usize, pattern: Option<u16>, key: &str, members: Result<Map<String, Value>, InputError>) {
        let said = match members {
            Ok(mut members) => {
                members.retain(|_, value| !is_silent(value));
                members.into()
            }
            Err(InputError { cause, hint }) => json!([cause, hint]),
        };
        self.pieces.push(Piece { packed: self.packs.add(key, &said), line: line as u32, next: 0, pattern });
    }

    /// `mend` says what to do about lines that differ.
    pub fn finish(mut self, reader: &RowReader, mend: &'static str, sink: Sink<'_>) {
        self.lasts = HashTable::new();
        self.firsts.iter().for_each(|first| sink(self.record(&self.pieces[*first as usize], reader, mend)));
    }

    fn record(&self, first: &Piece, reader: &RowReader, mend: &'static str) -> ReadRow {
        let pattern = |piece: &Piece| piece.pattern.map(|pattern| self.patterns[usize::from(pattern)]);
        let key = String::from_utf8_lossy(self.packs.label(first.packed));
        let mut group = Group::default();
        let mut lines = Vec::new();
        let mut fault = None;
        if let Some((kind, _)) = pattern(first) {
            group.row.extend([("kind".to_owned(), kind.name().into()), ("key".to_owned(), key.as_ref().into())]);
        }
        let next = |piece: &&Piece| self.pieces.get(piece.next as usize).filter(|_| piece.next != 0);
        for piece in std::iter::successors(Some(first), next) {
            lines.extend(Some(piece.line).filter(|line| lines.last() != Some(line)));
            if fault.is_none() {
                let merger = Merger { reading: &reader.reading, mend, line: self.lines.number(piece.line as usize) };
                let added = match (self.packs.value(piece.packed), pattern(piece)) {
                    (Value::Object(members), Some((kind, picks))) => {
                        members.into_iter().try_for_each(|(name, value)| {
                            merger.member(&mut group, shape_of(kind, &name), picks.get(&name).copied(), name, value)
                        })
                    }
                    (fault, _) => Err(InputError::new(
                        fault[0].as_str().unwrap_or_default(),
                        fault[1].as_str().unwrap_or_default(),
                    )),
                };
                fault = added.err().map(|fault| (merger.line, fault));
            }
        }
        let start = self.lines.number(first.line as usize);
        let mapped = if group.row.is_empty() { Value::Null } else { Value::Object(group.row) };
        let place = |RowError { member, index, fault }| {
            let giver = member.and_then(|member: String| group.givers.get(&member)?.get(index.unwrap_or(0)));
            (*giver.unwrap_or(&start), fault)
        };
        let (line, row) = match fault.map_or_else(|| reader.read(&mapped).map_err(place), Err) {
            Ok(row) => (start, Ok(row)),
            Err((line, mut fault)) => {
                if lines.len() > 1 {
                    fault.cause += &format!(", so all {} lines of {} are left out", lines.len(), quote(&key));
                }
                (line, Err(fault))
            }
        };
        ReadRow { line, raw: self.raw(&lines), mapped, row }
    }

    fn raw(&self, lines: &[u32]) -> Value {
        let raw = |line: &u32| {
            let pieces_before = |line: u32| self.pieces.partition_point(|piece| piece.line < line);
            let copies = || pieces_before(line + 1) - pieces_before(*line);
            self.lines.get(*line as usize).raw(copies)
        };
        match lines {
            [only] => raw(only),
            _ => lines.iter().take(MAX_RAW_LINES).map(raw).collect(),
        }
    }
}
