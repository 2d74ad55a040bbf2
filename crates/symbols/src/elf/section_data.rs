//! Parts of a section's contents. A compressed section is inflated only as far as it is read.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use object::read::elf::{CompressionHeader, FileHeader};
use object::{Endianness, elf};

use super::{Elf, Header32, Header64, SectionHeader, records};
use crate::Error;
use crate::source::{MAX_READ, Source};

/// Beyond what deflate can reach, and far beyond what debug information does.
const MAX_RATIO: u64 = 1100;

pub(crate) struct SectionData {
    source: Arc<Source>,
    size: u64,
    storage: Storage,
}

enum Storage {
    Plain {
        offset: u64,
    },
    Compressed {
        decoder: Box<dyn Read + Send>,
        inflated: Vec<u8>,
    },
}

struct Compression {
    kind: elf::CompressionType,
    header_size: usize,
    inflated_size: u64,
}

impl Elf {
    /// A section's whole contents, inflated.
    pub fn read_section(&self, section: &SectionHeader) -> Result<Arc<[u8]>, Error> {
        let mut data = SectionData::new(self, section)?;
        data.read(0, data.size())
    }

    /// The contents of the section of this name; empty if there is none.
    pub fn read_named(&self, name: &str) -> Result<Arc<[u8]>, Error> {
        self.section(name)
            .map_or(Ok(Arc::default()), |section| self.read_section(section))
    }
}

impl SectionData {
    pub fn new(elf: &Elf, section: &SectionHeader) -> Result<SectionData, Error> {
        let source = Arc::clone(&elf.source);
        let name = elf.section_name(section);
        if !section.compressed && !name.starts_with(b".zdebug_") {
            let storage = Storage::Plain {
                offset: section.offset,
            };
            return Ok(SectionData {
                source,
                size: section.size,
                storage,
            });
        }
        let damaged = |what: &str| {
            elf.source
                .malformed(format!("{} {what}", name.escape_ascii()))
        };
        let bytes = source.read(section.offset, section.size)?;
        let compression = match (section.compressed, elf.is_64) {
            (true, true) => standard_header::<Header64>(&bytes, elf.endian),
            (true, false) => standard_header::<Header32>(&bytes, elf.endian),
            (false, _) => zdebug_header(&bytes),
        };
        let compression = compression.ok_or_else(|| damaged("has no compression header"))?;
        let size = compression.inflated_size;
        if size > MAX_READ.min(section.size * MAX_RATIO) {
            return Err(damaged(
                "claims to inflate past the limit of 4 GiB or 1,100 times its size",
            ));
        }
        let mut input = Cursor::new(bytes);
        input.set_position(compression.header_size as u64);
        let decoder: Box<dyn Read + Send> = match compression.kind {
            elf::ELFCOMPRESS_ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            elf::ELFCOMPRESS_ZSTD => Box::new(ZstdFrames {
                input,
                frame: Default::default(),
            }),
            _ => return Err(damaged("is compressed with neither zlib nor zstd")),
        };
        Ok(SectionData {
            source,
            size,
            storage: Storage::Compressed {
                decoder,
                inflated: Vec::new(),
            },
        })
    }

    /// The inflated size.
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn read(&mut self, start: u64, len: u64) -> Result<Arc<[u8]>, Error> {
        let Some(end) = start.checked_add(len).filter(|&end| end <= self.size) else {
            return Err(self
                .source
                .malformed("a record runs past the end of its section"));
        };
        match &mut self.storage {
            Storage::Plain { offset } => self.source.read(offset.saturating_add(start), len),
            Storage::Compressed { decoder, inflated } => {
                let missing = end.saturating_sub(inflated.len() as u64);
                // A failure shows as too few bytes.
                let _ = decoder.take(missing).read_to_end(inflated);
                let part = inflated.get(start as usize..end as usize).map(Arc::from);
                part.ok_or_else(|| {
                    self.source
                        .malformed("a compressed section does not inflate")
                })
            }
        }
    }
}

fn standard_header<H: FileHeader<Endian = Endianness>>(
    bytes: &[u8],
    endian: Endianness,
) -> Option<Compression> {
    let header = records::<H::CompressionHeader>(bytes).first()?;
    Some(Compression {
        kind: header.ch_type(endian),
        header_size: size_of::<H::CompressionHeader>(),
        inflated_size: header.ch_size(endian).into(),
    })
}

fn zdebug_header(bytes: &[u8]) -> Option<Compression> {
    let size = bytes.strip_prefix(b"ZLIB")?.first_chunk()?;
    Some(Compression {
        kind: elf::ELFCOMPRESS_ZLIB,
        header_size: 12,
        inflated_size: u64::from_be_bytes(*size),
    })
}

/// Linkers that compress in parallel write a section as a series of frames.
struct ZstdFrames {
    input: Cursor<Arc<[u8]>>,
    frame: ruzstd::decoding::FrameDecoder,
}

impl Read for ZstdFrames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use ruzstd::decoding::BlockDecodingStrategy::UptoBlocks;
        while self.frame.can_collect() == 0 {
            if self.frame.is_finished() {
                self.frame
                    .reset(&mut self.input)
                    .map_err(io::Error::other)?;
            }
            self.frame
                .decode_blocks(&mut self.input, UptoBlocks(1))
                .map_err(io::Error::other)?;
        }
        self.frame.read(buffer)
    }
}
