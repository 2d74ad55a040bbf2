//! A symbol table's names. A large program has tens of megabytes of them and few are sampled, so
//! those are read one at a time.

use std::borrow::Cow;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Elf, SectionHeader, string_at};
use crate::Error;
use crate::source::Source;

const MAX_CHUNK_BYTES: u64 = 2 << 20;
const FIRST_TRY_BYTES: u64 = 512;

#[derive(Clone)]
pub(crate) struct Strings {
    whole: OnceLock<Arc<[u8]>>,
    /// Where a large table lies.
    place: Option<(Arc<Source>, Range<u64>)>,
}

impl From<Arc<[u8]>> for Strings {
    fn from(whole: Arc<[u8]>) -> Self {
        Self {
            whole: whole.into(),
            place: None,
        }
    }
}

impl Strings {
    pub fn of(elf: &Elf, section: &SectionHeader) -> Result<Self, Error> {
        if section.compressed || section.size <= MAX_CHUNK_BYTES {
            return elf.read_section(section).map(Self::from);
        }
        let range = section.offset..section.offset.saturating_add(section.size);
        Ok(Self {
            whole: OnceLock::new(),
            place: Some((Arc::clone(&elf.source), range)),
        })
    }

    pub fn is_large(&self) -> bool {
        self.place.is_some()
    }

    /// For a search through all the names. Empty if they cannot be read.
    pub fn whole(&self) -> &[u8] {
        self.whole.get_or_init(|| {
            let read = |(source, range): &(Arc<Source>, Range<u64>)| {
                source.read(range.start, range.end - range.start).ok()
            };
            self.place.as_ref().and_then(read).unwrap_or_default()
        })
    }

    pub fn get(&self, offset: u32) -> Result<Cow<'_, [u8]>, Error> {
        let (Some((source, range)), None) = (&self.place, self.whole.get()) else {
            return Ok(string_at(self.whole(), offset as usize).into());
        };
        let start = range.start.saturating_add(offset.into()).min(range.end);
        let mut length = FIRST_TRY_BYTES;
        loop {
            let bytes = source.read(start, length.min(range.end - start))?;
            if bytes.contains(&0) || length >= range.end - start {
                return Ok(string_at(&bytes, 0).to_vec().into());
            }
            length *= 8;
        }
    }
}
