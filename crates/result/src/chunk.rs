//! The framing of a log: checksummed, compressed chunks that can be found again after damage.
//!
//! ```text
//! 0       4      8          12            16          20            24           28
//! | magic | kind | sequence | stored size | full size | payload CRC | header CRC | payload…
//! ```

use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use crate::payload::{FINISH, START};

const MAGIC: u32 = u32::from_le_bytes(*b"\x89PTC");
const HEADER_SIZE: usize = 28;
const COMPRESSION_LEVEL: i32 = 3;

/// The most that a chunk may hold, compressed or not.
pub(crate) const MAX_PAYLOAD: usize = 64 << 20;

/// Past one chunk's worth, a log may expand this many times. Real ones stay far below it, and a
/// stranger's few kilobytes must not cost gigabytes.
pub(crate) const MAX_EXPANSION: u64 = 1000;

pub(crate) struct Encoder {
    compressor: zstd::bulk::Compressor<'static>,
    sequence: u32,
}

impl Encoder {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            compressor: zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?,
            sequence: 0,
        })
    }

    pub fn append(&mut self, kind: u32, payload: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let stored = self.compressor.compress(payload)?;
        if payload.len().max(stored.len()) > MAX_PAYLOAD {
            return Err(io::Error::other(
                "a chunk would pass the format's limit of 64 MiB",
            ));
        }
        let start = out.len();
        let sizes = (stored.len() as u32, payload.len() as u32);
        for word in [
            MAGIC,
            kind,
            self.sequence,
            sizes.0,
            sizes.1,
            crc32fast::hash(&stored),
        ] {
            out.extend(word.to_le_bytes());
        }
        out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
        out.extend(stored);
        self.sequence += 1;
        Ok(())
    }
}

struct Header {
    kind: u32,
    sequence: u32,
    stored_size: usize,
    full_size: usize,
    payload_crc: u32,
}

impl Header {
    fn parse(bytes: &[u8; HEADER_SIZE]) -> Option<Self> {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        if word(0) != MAGIC || word(6) != crc32fast::hash(&bytes[..HEADER_SIZE - 4]) {
            return None;
        }
        let (stored_size, full_size) = (word(3) as usize, word(4) as usize);
        (stored_size.max(full_size) <= MAX_PAYLOAD).then(|| Self {
            kind: word(1),
            sequence: word(2),
            stored_size,
            full_size,
            payload_crc: word(5),
        })
    }
}

/// Copies a log, and lets `edit` replace the payloads of its start and its finish. With
/// `blanks_damage`, those that are damaged become zeros. Fails only if writing does.
pub(crate) fn copy_editing(
    from: impl Read,
    to: &mut impl Write,
    blanks_damage: bool,
    mut edit: impl FnMut(u32, &[u8]) -> Option<Vec<u8>>,
) -> io::Result<()> {
    let mut from = BufReader::new(from);
    let mut fill = |bytes: &mut Vec<u8>, size: usize| {
        // The verification that follows names what could not be read.
        let _ = (from.by_ref().take((size - bytes.len()) as u64)).read_to_end(bytes);
    };
    let (mut bytes, mut is_in_start) = (Vec::new(), true);
    loop {
        fill(&mut bytes, HEADER_SIZE);
        let Some(window) = bytes.first_chunk() else {
            return to.write_all(&bytes);
        };
        let Some(header) = Header::parse(window) else {
            let byte = bytes.remove(0);
            to.write_all(&[if is_in_start && blanks_damage {
                0
            } else {
                byte
            }])?;
            continue;
        };
        is_in_start = false;
        fill(&mut bytes, HEADER_SIZE + header.stored_size);
        if matches!(header.kind, START | FINISH) {
            let stored = &mut bytes[HEADER_SIZE..];
            let payload = (crc32fast::hash(stored) == header.payload_crc)
                .then(|| zstd::bulk::decompress(stored, header.full_size).ok())
                .flatten();
            match payload.map(|payload| edit(header.kind, &payload)) {
                Some(Some(edited)) => {
                    let mut encoder = Encoder::new()?;
                    encoder.sequence = header.sequence.min(u32::MAX - 1);
                    bytes.clear();
                    encoder.append(header.kind, &edited, &mut bytes)?;
                }
                None if blanks_damage => stored.fill(0),
                _ => {}
            }
        }
        to.write_all(&bytes)?;
        bytes.clear();
    }
}

pub(crate) enum Found {
    Chunk {
        kind: u32,
        payload: Vec<u8>,
    },
    /// Bytes that are no chunk, a chunk that fails its checksum, or one missing or repeated.
    Damage,
    /// The log ends inside a chunk, as it may while it is being written.
    Cut,
    End,
}

pub(crate) struct Scanner<R> {
    source: R,
    decompressor: zstd::bulk::Decompressor<'static>,
    offset: u64,
    expanded: u64,
    next_sequence: u32,
    /// A header that came after damage; the damage is reported first.
    found_again: Option<Header>,
}

impl<R: Read> Scanner<R> {
    pub fn new(source: R) -> io::Result<Self> {
        let decompressor = zstd::bulk::Decompressor::new()?;
        Ok(Self {
            source,
            decompressor,
            offset: 0,
            expanded: 0,
            next_sequence: 0,
            found_again: None,
        })
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn next(&mut self) -> io::Result<Found> {
        if let Some(header) = self.found_again.take() {
            return self.read_payload(&header);
        }
        let first = self.read_up_to(HEADER_SIZE)?;
        let Ok(mut window) = <[u8; HEADER_SIZE]>::try_from(first.as_slice()) else {
            return Ok(if first.is_empty() {
                Found::End
            } else {
                Found::Cut
            });
        };
        if let Some(header) =
            Header::parse(&window).filter(|header| header.sequence == self.next_sequence)
        {
            return self.read_payload(&header);
        }
        loop {
            self.found_again =
                Header::parse(&window).filter(|header| header.sequence >= self.next_sequence);
            window.rotate_left(1);
            if self.found_again.is_some() || self.source.read(&mut window[HEADER_SIZE - 1..])? == 0
            {
                return Ok(Found::Damage);
            }
            self.offset += 1;
        }
    }

    fn read_payload(&mut self, header: &Header) -> io::Result<Found> {
        self.next_sequence = header.sequence.saturating_add(1);
        let stored = self.read_up_to(header.stored_size)?;
        if stored.len() < header.stored_size {
            return Ok(Found::Cut);
        }
        if crc32fast::hash(&stored) != header.payload_crc {
            return Ok(Found::Damage);
        }
        self.expanded += header.full_size as u64;
        if self.expanded
            > self
                .offset
                .saturating_mul(MAX_EXPANSION)
                .saturating_add(MAX_PAYLOAD as u64)
        {
            return Err(io::Error::other(
                "it expands past the limit of 64 MiB plus 1,000 times its size",
            ));
        }
        Ok(
            match self.decompressor.decompress(&stored, header.full_size) {
                Ok(payload) => Found::Chunk {
                    kind: header.kind,
                    payload,
                },
                Err(_) => Found::Damage,
            },
        )
    }

    fn read_up_to(&mut self, size: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.offset += self
            .source
            .by_ref()
            .take(size as u64)
            .read_to_end(&mut bytes)? as u64;
        Ok(bytes)
    }
}

impl<R: Read + Seek> Scanner<R> {
    /// Passes over damage. A chunk that is still being written is left for a later call.
    pub fn next_whole(&mut self) -> io::Result<Found> {
        loop {
            let (offset, sequence) = (self.offset, self.next_sequence);
            match self.next()? {
                Found::Damage => {}
                Found::Cut => {
                    (self.offset, self.next_sequence) = (offset, sequence);
                    self.source.seek(SeekFrom::Start(offset))?;
                    return Ok(Found::End);
                }
                found => return Ok(found),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunks() -> Vec<Vec<u8>> {
        let mut encoder = Encoder::new().unwrap();
        let encode = |kind| {
            let mut bytes = Vec::new();
            encoder.append(kind, b"payload", &mut bytes).unwrap();
            bytes
        };
        (0..3).map(encode).collect()
    }

    fn scan(bytes: &[u8]) -> String {
        let mut scanner = Scanner::new(bytes).unwrap();
        let describe = || match scanner.next().unwrap() {
            Found::Chunk { kind, .. } => Some(kind.to_string()),
            Found::Damage => Some("!".into()),
            Found::Cut => Some("…".into()),
            Found::End => None,
        };
        std::iter::from_fn(describe).collect()
    }

    #[test]
    fn a_missing_or_repeated_chunk_is_damage() {
        let [a, b, c] = &chunks()[..] else { panic!() };
        assert_eq!(scan(&[a, b, c].map(Vec::as_slice).concat()), "012");
        assert_eq!(scan(&[a, c].map(Vec::as_slice).concat()), "0!2");
        assert_eq!(scan(&[a, b, b, c].map(Vec::as_slice).concat()), "01!2");
        assert_eq!(
            scan(&[a, &vec![0; 5], b, c].map(Vec::as_slice).concat()),
            "0!12"
        );
        assert_eq!(scan(&[a, &b[..30]].concat()), "0…");
    }

    #[test]
    fn a_log_that_grows_byte_by_byte_gives_each_chunk_once() {
        let (mut scanner, mut kinds) = (Scanner::new(io::Cursor::new(vec![])).unwrap(), vec![]);
        for byte in chunks().concat() {
            scanner.source.get_mut().push(byte);
            if let Found::Chunk { kind, .. } = scanner.next_whole().unwrap() {
                kinds.push(kind);
            }
        }
        assert_eq!(kinds, [0, 1, 2]);
    }

    #[test]
    fn a_log_that_expands_without_end_is_refused() {
        let (mut encoder, mut bytes, zeros) =
            (Encoder::new().unwrap(), Vec::new(), vec![0; MAX_PAYLOAD]);
        for _ in 0..2 {
            encoder.append(1, &zeros, &mut bytes).unwrap();
        }
        let mut scanner = Scanner::new(bytes.as_slice()).unwrap();
        assert!(matches!(scanner.next(), Ok(Found::Chunk { .. })));
        assert!(
            scanner
                .next()
                .is_err_and(|error| error.to_string().contains("limit"))
        );
    }

    #[test]
    fn a_flipped_bit_costs_its_own_chunk_alone() {
        let chunks = chunks();
        for bit in 0..chunks[1].len() * 8 {
            let mut chunks = chunks.clone();
            chunks[1][bit / 8] ^= 1 << (bit % 8);
            let found = scan(&chunks.concat());
            assert!(
                found.starts_with("0!") && found.ends_with("!2"),
                "bit {bit}: {found}"
            );
        }
    }
}
