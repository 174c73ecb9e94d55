//! Bytes, cut where their content says and stored once a piece. A run that differs from the one before in one row
//! therefore stores little more than that row. A short text stays in its run, which costs less than a piece would.

use std::io;
use std::io::{BufRead, BufReader, Read as _, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use omnium_core::base::digest::Digest;
use omnium_core::base::error::{StoreError, StoreResult};
use serde::{Deserialize, Serialize};

use crate::db::{Row, params};
use crate::txn::keys::ChunkKey;
use crate::txn::{ReadTxn, WriteTxn};

/// A cut falls where the hash of the last 64 bytes starts with this many zero bits: about every 8 KiB.
const ZERO_BITS: u32 = 13;
const MIN_PIECE_BYTES: usize = 1024;
const MAX_PIECE_BYTES: usize = 64 * 1024;
/// A longer list of pieces is itself stored in pieces.
const MAX_LISTED_PIECES: usize = 8;
const NAMES_A_PIECE: u32 = 16;

#[derive(Clone, Debug)]
pub(crate) struct Chunk {
    name: Digest,
    packed: Vec<u8>,
}

/// What leads to stored bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ArchiveRef {
    #[serde(rename = "pieces", skip_serializing_if = "Vec::is_empty")]
    chunks: Vec<Digest>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_list: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    short: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Archive {
    chunks: Vec<Chunk>,
    open: Vec<u8>,
    hash: u64,
}

pub(crate) fn damaged(error: impl std::fmt::Display) -> StoreError {
    StoreError(format!("a stored run is damaged: {error}"))
}

fn pack(bytes: &[u8]) -> Chunk {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    let packed = encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes every write");
    Chunk { name: Digest::of_bytes(bytes), packed }
}

impl Archive {
    pub fn of(bytes: &[u8]) -> Self {
        let mut archive = Self::default();
        archive.add(bytes);
        archive.close();
        archive
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let mut start = 0;
        for (end, byte) in (1..).zip(bytes) {
            let mixed = (u64::from(*byte) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            self.hash = (self.hash << 1).wrapping_add((mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9));
            let length = self.open.len() + end - start;
            if (self.hash.leading_zeros() >= ZERO_BITS && length >= MIN_PIECE_BYTES) || length >= MAX_PIECE_BYTES {
                self.open.extend(&bytes[std::mem::replace(&mut start, end)..end]);
                self.cut();
            }
        }
        self.open.extend(&bytes[start..]);
    }

    fn cut(&mut self) {
        self.chunks.push(pack(&self.open));
        self.open.clear();
    }

    pub fn close(&mut self) {
        let is_short =
            self.chunks.is_empty() && self.open.len() < MIN_PIECE_BYTES && str::from_utf8(&self.open).is_ok();
        if !is_short && !self.open.is_empty() {
            self.cut();
        }
    }

    /// Adds all that must be stored to `pieces`.
    pub fn root(&self, chunks: &mut Vec<Chunk>) -> ArchiveRef {
        let names: Vec<Digest> = self.chunks.iter().map(|chunk| chunk.name.clone()).collect();
        chunks.extend(self.chunks.iter().cloned());
        if names.len() <= MAX_LISTED_PIECES {
            return ArchiveRef {
                chunks: names,
                is_list: false,
                short: String::from_utf8_lossy(&self.open).into_owned(),
            };
        }
        let ends_a_chunk = |name: &Digest| {
            name.as_str().chars().next().and_then(|c| c.to_digit(16)).is_some_and(|digit| digit % NAMES_A_PIECE == 0)
        };
        let lists = names
            .split_inclusive(ends_a_chunk)
            .map(|names| pack(names.iter().map(|name| format!("{}\n", name.as_str())).collect::<String>().as_bytes()));
        let lists: Vec<Chunk> = lists.collect();
        let root = ArchiveRef {
            chunks: lists.iter().map(|chunk| chunk.name.clone()).collect(),
            is_list: true,
            ..ArchiveRef::default()
        };
        chunks.extend(lists);
        root
    }

    fn reader(&self) -> impl BufRead + '_ {
        let room = if self.chunks.is_empty() { 0 } else { MAX_PIECE_BYTES / 8 };
        BufReader::with_capacity(room, Unpacking { chunks: self.chunks.iter(), open: None }).chain(self.open.as_slice())
    }

    pub fn bytes(&self) -> StoreResult<Vec<u8>> {
        let mut bytes = Vec::new();
        self.reader().read_to_end(&mut bytes).map_err(damaged)?;
        Ok(bytes)
    }

    pub fn lines(&self) -> impl Iterator<Item = StoreResult<String>> + '_ {
        self.reader().lines().map(|line| line.map_err(damaged))
    }
}

struct Unpacking<'a> {
    chunks: std::slice::Iter<'a, Chunk>,
    open: Option<DeflateDecoder<&'a [u8]>>,
}

impl io::Read for Unpacking<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let count @ 1.. = self.open.as_mut().map_or(Ok(0), |open| open.read(buffer))? {
                return Ok(count);
            }
            let Some(chunk) = self.chunks.next() else { return Ok(0) };
            self.open = Some(DeflateDecoder::new(&chunk.packed));
        }
    }
}

impl ReadTxn<'_> {
    pub(crate) fn archive(&mut self, root: &ArchiveRef) -> StoreResult<Archive> {
        let sql = "SELECT packed FROM piece WHERE competition = ?1 AND name = ?2";
        let found = self.db.query_each(sql, root.chunks.iter().map(|name| params![self.id, name.as_str()]))?;
        let chunk = |(name, mut rows): (&Digest, Vec<Row>)| {
            Ok(Chunk {
                name: name.clone(),
                packed: rows.pop().ok_or_else(|| damaged("a piece is missing"))?.into_bytes(0)?,
            })
        };
        let archive = Archive {
            chunks: root.chunks.iter().zip(found).map(chunk).collect::<StoreResult<_>>()?,
            open: root.short.clone().into(),
            hash: 0,
        };
        if !root.is_list {
            return Ok(archive);
        }
        self.archive(&ArchiveRef {
            chunks: archive.lines().map(|name| Ok(Digest::from_stored(&name?))).collect::<StoreResult<_>>()?,
            ..ArchiveRef::default()
        })
    }
}

impl WriteTxn<'_> {
    pub(crate) fn store_chunks(&mut self, chunks: &[Chunk]) -> StoreResult<()> {
        let sql = "INSERT INTO piece (competition, name, packed) VALUES (?1, ?2, ?3) ON CONFLICT (competition, name) DO NOTHING";
        for chunk in chunks {
            self.write_buffered(
                sql,
                ChunkKey { competition: self.id, name: &chunk.name },
                params![chunk.packed.clone()],
            )?;
        }
        Ok(())
    }

    pub(crate) fn store_archive(&mut self, bytes: &[u8]) -> StoreResult<ArchiveRef> {
        let mut chunks = Vec::new();
        let root = Archive::of(bytes).root(&mut chunks);
        self.store_chunks(&chunks).map(|()| root)
    }
}
