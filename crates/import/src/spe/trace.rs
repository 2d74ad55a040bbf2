//! Cuts the trace that follows a record into a record for each operation.

use std::ops::Range;

use pitot_ingest::Fields;

use super::{OPERATION, packets};

const STEP_BYTES: u64 = 128 << 10;
/// The most that a CPU may write for one.
const MAX_OPERATION_BYTES: usize = 2048;

pub(crate) struct Trace {
    /// What is left of it in the file.
    place: Range<u64>,
    /// A record's header, and the traced thread and CPU.
    head: Vec<u8>,
    bytes: Vec<u8>,
    taken: usize,
    pub record: Vec<u8>,
}

impl Trace {
    /// `fields` are those of the record before it.
    pub fn new(mut fields: Fields, place: Range<u64>) -> Option<Self> {
        let (_sizes, _ring, origin) = (fields.words(3)?, fields.u32()?, fields.words(1)?);
        Some(Self {
            place,
            head: [&u64::from(OPERATION).to_le_bytes(), origin].concat(),
            bytes: Vec::new(),
            taken: 0,
            record: Vec::new(),
        })
    }

    /// Makes the next `record`, if there is one. What is no whole operation is passed over.
    pub fn advance<E>(
        &mut self,
        read_at: impl Fn(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<bool, E> {
        loop {
            if self.bytes.len() - self.taken < MAX_OPERATION_BYTES && !self.place.is_empty() {
                self.bytes.drain(..std::mem::take(&mut self.taken));
                let (kept, size) = (
                    self.bytes.len(),
                    STEP_BYTES.min(self.place.end - self.place.start),
                );
                self.bytes.resize(kept + size as usize, 0);
                read_at(self.place.start, &mut self.bytes[kept..])?;
                self.place.start += size;
            }
            let rest = &self.bytes[self.taken..];
            let rest = &rest[..rest.len().min(MAX_OPERATION_BYTES)];
            let padding = rest.iter().take_while(|&&byte| byte == 0).count();
            if rest.is_empty() {
                return Ok(false);
            } else if padding > 0 {
                self.taken += padding;
                continue;
            }
            let mut fields = Fields(rest);
            let operation = packets::operation(&mut fields);
            let own = &rest[..rest.len() - fields.0.len()];
            self.taken += own.len();
            if operation.is_some_and(|operation| operation.pc.is_some()) {
                self.record.clear();
                self.record.extend(self.head.iter().chain(own));
                return Ok(true);
            }
        }
    }
}
