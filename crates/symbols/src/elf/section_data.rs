//! Parts of a section's contents. A compressed section is inflated only as far as it is read,
//! unless the cache has it.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use object::read::elf::{CompressionHeader, FileHeader};
use object::{Endianness, elf};

use super::{Elf, Header32, Header64, SectionHeader, records};
use crate::cache::{Cache, Entry, owner};
use crate::source::{MAX_READ, Source};
use crate::{Error, FileStamp};

/// Beyond what deflate can reach, and far beyond what debug information does.
const MAX_RATIO: u64 = 1100;
const MAX_HEADER_BYTES: u64 = 24;
const PIECE_BYTES: usize = 32 << 10;
/// A smaller section inflates in a fraction of a millisecond.
const MIN_CACHED_BYTES: u64 = 64 << 10;
const MAX_BUILD_ID_BYTES: usize = 64;

pub(crate) struct SectionData {
    source: Arc<Source>,
    size: u64,
    storage: Storage,
}

enum Storage {
    Plain { offset: u64 },
    Compressed(Box<Inflater>),
}

struct Inflater {
    decoder: Box<dyn Read + Send>,
    inflated: Vec<u8>,
    /// The cache and the key, if it is worth keeping.
    store: Option<(&'static Cache, String)>,
    /// The section, or the start of a huge one.
    cached: Option<Entry>,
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
        let head = source.read(section.offset, section.size.min(MAX_HEADER_BYTES))?;
        let compression = match (section.compressed, elf.is_64) {
            (true, true) => standard_header::<Header64>(&head, elf.endian),
            (true, false) => standard_header::<Header32>(&head, elf.endian),
            (false, _) => zdebug_header(&head),
        };
        let compression = compression.ok_or_else(|| damaged("has no compression header"))?;
        let size = compression.inflated_size;
        if size > MAX_READ.min(section.size.min(source.size()) * MAX_RATIO) {
            return Err(damaged(
                "claims to inflate past the limit of 4 GiB or 1,100 times its size",
            ));
        }
        let input = Stream {
            source: source.clone(),
            left: section.offset + compression.header_size as u64
                ..section.offset.saturating_add(section.size),
        };
        let input = BufReader::with_capacity(PIECE_BYTES, input);
        let decoder: Box<dyn Read + Send> = match compression.kind {
            elf::ELFCOMPRESS_ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            elf::ELFCOMPRESS_ZSTD => Box::new(ZstdFrames {
                input,
                frame: Default::default(),
            }),
            _ => return Err(damaged("is compressed with neither zlib nor zstd")),
        };
        let cache = Cache::of_user().filter(|_| size >= MIN_CACHED_BYTES);
        let store = cache.and_then(|cache| Some((cache, cache_key(elf, section)?)));
        let inflater = Inflater {
            decoder,
            inflated: Vec::new(),
            cached: (store.as_ref()).and_then(|(cache, key)| cache.get(key)),
            store,
        };
        Ok(SectionData {
            source,
            size,
            storage: Storage::Compressed(Box::new(inflater)),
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
            Storage::Compressed(inflater) => inflater.read(start..end).map_err(|error| {
                let otherwise =
                    |_| (self.source).malformed("a compressed section does not inflate");
                error.downcast().unwrap_or_else(otherwise)
            }),
        }
    }
}

impl Inflater {
    fn read(&mut self, range: Range<u64>) -> io::Result<Arc<[u8]>> {
        let missing = range.end.saturating_sub(self.inflated.len() as u64);
        if let Some(entry) =
            (self.cached.as_ref()).filter(|it| missing > 0 && range.end <= it.size())
        {
            match entry.read(range.clone()) {
                Some(bytes) => return Ok(bytes),
                None => self.cached = None,
            }
        }
        let outcome = (self.decoder.by_ref().take(missing)).read_to_end(&mut self.inflated);
        match self.inflated.get(range.start as usize..range.end as usize) {
            Some(bytes) => Ok(bytes.into()),
            None => outcome.and(Err(io::ErrorKind::UnexpectedEof.into())),
        }
    }
}

impl Drop for Inflater {
    fn drop(&mut self) {
        let Some((cache, key)) = self.store.take() else {
            return;
        };
        let max_size = cache.max_entry_bytes();
        let cached_size = self.cached.as_ref().map_or(0, Entry::size);
        if self.inflated.len().min(max_size) as u64 > cached_size {
            cache.offer(&key, || {
                let missing = max_size.saturating_sub(self.inflated.len());
                // What comes before a failure is as good as ever.
                let _ =
                    (self.decoder.by_ref().take(missing as u64)).read_to_end(&mut self.inflated);
                self.inflated.truncate(max_size);
                std::mem::take(&mut self.inflated)
            });
        }
    }
}

/// Tools such as dwz change a file and keep its build id, and anyone can give their own file
/// another's build id. So the file's state and its owner count too.
fn cache_key(elf: &Elf, section: &SectionHeader) -> Option<String> {
    let build_id = (elf.build_id.as_ref()).filter(|id| id.len() <= MAX_BUILD_ID_BYTES)?;
    let build_id = hex::encode(build_id);
    let FileStamp {
        size, modified_ns, ..
    } = elf.source.stamp()?;
    let (owner, offset) = (owner(&elf.source.metadata()?), section.offset);
    Some(format!("{build_id}-{owner}-{size}-{modified_ns}-{offset}"))
}

/// Part of a file, as a stream.
struct Stream {
    source: Arc<Source>,
    left: Range<u64>,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.left.end.saturating_sub(self.left.start)).min(buffer.len() as u64);
        let bytes = (self.source.read(self.left.start, length)).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.left.start += length;
        Ok(bytes.len())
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
    input: BufReader<Stream>,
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
