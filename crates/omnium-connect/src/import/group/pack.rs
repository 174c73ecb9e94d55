//! Stores values in about the space that their cells took. As JSON text, with every member's name repeated, a table is
//! two to three times its size.

use std::collections::HashMap;

use serde_json::{Map, Value};

/// The size of the blocks that hold the values. One growing buffer would be held twice while it is moved.
const BLOCK_BYTES: usize = 1 << 20;

// A value starts with one number, which is its size with one of these forms in the two lowest bits.
const TEXT: usize = 0;
const LIST: usize = 1;
const OBJECT: usize = 2;
const OTHER: usize = 3;

/// Where one labelled value is in `Packs`.
#[derive(Clone, Copy)]
pub(super) struct Packed {
    block: u32,
    offset: u32,
}

/// A store of values, each with a label.
#[derive(Default)]
pub(super) struct Packs {
    blocks: Vec<Vec<u8>>,
    /// The members' names. A packed object refers to each by its position here.
    names: Vec<String>,
    /// The position of each name in `names`.
    positions: HashMap<String, usize>,
    /// The buffer in which a value is packed before it goes into a block.
    scratch: Vec<u8>,
}

impl Packs {
    pub fn add(&mut self, label: &str, value: &Value) -> Packed {
        self.scratch.clear();
        self.put_text(TEXT, label);
        self.put(value);
        if self.blocks.last().is_none_or(|block| block.len() + self.scratch.len() > BLOCK_BYTES) {
            // Most payloads are small, so the first block grows as it is filled.
            self.blocks.push(Vec::with_capacity(if self.blocks.is_empty() { 0 } else { BLOCK_BYTES }));
        }
        let block = self.blocks.len() - 1;
        let packed = Packed { block: block as u32, offset: self.blocks[block].len() as u32 };
        self.blocks[block].extend(&self.scratch);
        packed
    }

    pub fn label(&self, packed: Packed) -> &[u8] {
        self.open(packed).0
    }

    pub fn value(&self, packed: Packed) -> Value {
        self.take(&mut self.open(packed).1)
    }

    /// Gives a value's label, and the bytes from the value's start on.
    fn open(&self, Packed { block, offset }: Packed) -> (&[u8], &[u8]) {
        let mut bytes = &self.blocks[block as usize][offset as usize..];
        let size = take_number(&mut bytes) >> 2;
        bytes.split_at(size)
    }

    /// Writes a number in as few bytes as it needs, seven bits to a byte.
    fn put_number(&mut self, mut number: usize) {
        while number >= 0x80 {
            self.scratch.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.scratch.push(number as u8);
    }

    fn put_text(&mut self, form: usize, text: &str) {
        self.put_number(text.len() << 2 | form);
        self.scratch.extend(text.as_bytes());
    }

    fn put(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.put_text(TEXT, text),
            Value::Array(items) => {
                self.put_number(items.len() << 2 | LIST);
                for item in items {
                    self.put(item);
                }
            }
            Value::Object(members) => {
                self.put_number(members.len() << 2 | OBJECT);
                for (name, value) in members {
                    let position = self.positions.get(name).copied().unwrap_or_else(|| {
                        self.positions.insert(name.clone(), self.names.len());
                        self.names.push(name.clone());
                        self.names.len() - 1
                    });
                    self.put_number(position);
                    self.put(value);
                }
            }
            other => self.put_text(OTHER, &other.to_string()),
        }
    }

    fn take(&self, bytes: &mut &[u8]) -> Value {
        let head = take_number(bytes);
        let size = head >> 2;
        let form = head & 3;
        match form {
            LIST => (0..size).map(|_| self.take(bytes)).collect(),
            OBJECT => {
                let member = |_| (self.names[take_number(bytes)].clone(), self.take(bytes));
                (0..size).map(member).collect::<Map<_, _>>().into()
            }
            TEXT => String::from_utf8_lossy(bytes.split_off(..size).unwrap_or_default()).into(),
            _ => serde_json::from_slice(bytes.split_off(..size).unwrap_or_default()).unwrap_or_default(),
        }
    }
}

fn take_number(bytes: &mut &[u8]) -> usize {
    let mut number = 0;
    let mut shift = 0;
    while let Some(byte) = bytes.split_off_first() {
        number |= usize::from(byte & 0x7f) << shift;
        shift += 7;
        if *byte < 0x80 {
            break;
        }
    }
    number
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_packed_comes_back_as_it_was_written() {
        let long = "é".repeat(BLOCK_BYTES);
        let texts =
            [r#"{"b":[9.80,null,true,{"b":""}],"a":"\u0000"}"#.to_owned(), format!("\"{long}\""), "[]".to_owned()];
        let mut packs = Packs::default();
        let packed = texts.each_ref().map(|text| packs.add("M1", &serde_json::from_str(text).unwrap()));
        assert_eq!(packed.map(|packed| packs.value(packed).to_string()), texts);
        assert_eq!(packed.map(|packed| packs.label(packed)), [b"M1"; 3]);
    }
}
