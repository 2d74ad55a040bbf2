//! Writes zips as no honest tool would.

use std::io::Write;
use std::path::Path;

use pitot_testing::Sandbox;

pub struct Entry {
    pub name: String,
    pub stored: Vec<u8>,
    pub method: u16,
    pub flags: u16,
    pub mode: u32,
    pub size: u32,
    crc32: u32,
}

impl Entry {
    pub fn new(name: impl Into<String>, bytes: &[u8]) -> Self {
        Self {
            name: name.into(),
            stored: bytes.into(),
            method: 0,
            flags: 0,
            mode: 0o100_644,
            size: bytes.len() as u32,
            crc32: crc32fast::hash(bytes),
        }
    }

    pub fn deflated(mut self) -> Self {
        let mut encoder =
            flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&self.stored).unwrap();
        (self.stored, self.method) = (encoder.finish().unwrap(), 8);
        self
    }

    /// The fields that the entry's own header shares with the index.
    fn fields(&self) -> Vec<u8> {
        let halves = [20, self.flags, self.method, 0, 0x21].map(u16::to_le_bytes);
        let words = [
            self.crc32,
            self.stored.len() as u32,
            self.size,
            self.name.len() as u32,
        ];
        [halves.concat(), words.map(u32::to_le_bytes).concat()].concat()
    }
}

/// The entries of a result of 100 samples, with `prefix` before their names.
pub fn result(sandbox: &Sandbox, prefix: &str) -> Vec<Entry> {
    if !sandbox.path("original").exists() {
        crate::make(sandbox, "original", 100);
    }
    let files = crate::files(&sandbox.path("original")).into_iter();
    files
        .map(|(name, bytes)| Entry::new(format!("{prefix}{name}"), &bytes))
        .collect()
}

pub fn write(path: &Path, entries: impl IntoIterator<Item = Entry>) {
    let (mut zip, mut index, mut count) = (Vec::new(), Vec::new(), 0u16);
    for entry in entries {
        let (name, fields) = (entry.name.as_bytes(), entry.fields());
        let place = [entry.mode << 16, zip.len() as u32]
            .map(u32::to_le_bytes)
            .concat();
        index.extend([&b"PK\x01\x02\x14\x03"[..], &fields, &[0; 6], &place, name].concat());
        zip.extend([&b"PK\x03\x04"[..], &fields, name, &entry.stored].concat());
        count = count.wrapping_add(1);
    }
    let counts = [0, 0, count, count].map(u16::to_le_bytes).concat();
    let place = [index.len() as u32, zip.len() as u32]
        .map(u32::to_le_bytes)
        .concat();
    std::fs::write(
        path,
        [&zip[..], &index, b"PK\x05\x06", &counts, &place, &[0; 2]].concat(),
    )
    .unwrap();
}
