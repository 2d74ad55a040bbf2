//! Cuts a file's bytes into records, and opens the compressed ones on the way.

use std::ops::Range;

use pitot_ingest::Fields;
use zstd::stream::raw::{Decoder, Operation};

use crate::Fault;
use crate::container::Records;
use crate::spe::trace::Trace;

const TRACING_DATA: u32 = 66;
const TRACE_INFO: u32 = 70;
const PROCESSOR_TRACE: u32 = 71;
const COMPRESSED: u32 = 81;
const COMPRESSED_PADDED: u32 = 83;

/// Among the types of processor traces.
const ARM_SPE: u32 = 4;

const HEADER_BYTES: usize = 8;
/// Twice the largest record.
const STEP_BYTES: usize = 128 << 10;
/// Stack copies that are mostly zero reach a fifth of this.
const MAX_EXPANSION: u64 = 10_000;
const FREE_BYTES: u64 = 64 << 20;

pub(crate) struct Stream<'a> {
    /// What is left to read.
    records: Records<'a>,
    outer: Queue,
    inflater: Option<Inflater>,
    /// The place of the last tracepoint formats that were passed.
    formats: Option<Range<u64>>,
    has_spe: bool,
    /// The one that followed the last record, while it has operations left.
    trace: Option<Trace>,
    /// Why the records ended before the file did.
    pub damage: Option<String>,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    taken: usize,
}

/// All the compressed records of a file are one zstd stream, which is cut anywhere.
struct Inflater {
    zstd: Decoder<'static>,
    input: Queue,
    output: Queue,
    /// zstd may hold output back even when it has taken all its input.
    is_drained: bool,
    room: u64,
}

enum Front {
    Record { kind: u32, size: usize },
    Incomplete,
    Malformed,
}

impl Queue {
    fn rest(&self) -> &[u8] {
        &self.bytes[self.taken..]
    }

    fn front(&self) -> Front {
        let mut fields = Fields(self.rest());
        match (fields.u32(), fields.u32().map(|word| (word >> 16) as usize)) {
            (Some(0 | 256..), _) | (_, Some(..HEADER_BYTES)) => Front::Malformed,
            (Some(kind), Some(size)) if size <= self.rest().len() => Front::Record { kind, size },
            _ => Front::Incomplete,
        }
    }

    /// Gives `size` more bytes to fill.
    fn grow(&mut self, size: usize) -> &mut [u8] {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        let end = self.bytes.len();
        self.bytes.resize(end + size, 0);
        &mut self.bytes[end..]
    }

    fn take(&mut self, size: usize) -> &[u8] {
        self.taken += size;
        &self.bytes[self.taken - size..self.taken]
    }
}

enum Next {
    Outer(usize),
    Inner(usize),
    End,
}

impl<'a> Stream<'a> {
    pub fn new(records: Records<'a>) -> Self {
        Self {
            records,
            outer: Queue::default(),
            inflater: None,
            formats: None,
            has_spe: false,
            trace: None,
            damage: None,
        }
    }

    /// A record, with its header.
    pub fn next(&mut self) -> Result<Option<&[u8]>, Fault> {
        if let Some(trace) = &mut self.trace {
            if trace.advance(|offset, bytes| self.records.file.read_at(offset, bytes))? {
                return Ok(self.trace.as_ref().map(|trace| &trace.record[..]));
            }
            self.trace = None;
        }
        Ok(match (self.find()?, &mut self.inflater) {
            (Next::Outer(size), _) => Some(self.outer.take(size)),
            (Next::Inner(size), Some(inflater)) => Some(inflater.output.take(size)),
            _ => None,
        })
    }

    /// The pipe form has the tracepoints' formats after a record of their own.
    pub fn take_formats(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        (self.formats.take()).map_or(Ok(None), |place| self.records.file.read(place))
    }

    fn find(&mut self) -> Result<Next, Fault> {
        loop {
            if let Some(inflater) = &mut self.inflater {
                match inflater.output.front() {
                    Front::Record { size, .. } => return Ok(Next::Inner(size)),
                    Front::Incomplete if inflater.is_drained => {}
                    Front::Incomplete if inflater.step()? => continue,
                    _ => return Ok(self.stop("its compressed records are damaged")),
                }
            }
            match self.outer.front() {
                Front::Record {
                    kind: kind @ (COMPRESSED | COMPRESSED_PADDED),
                    size,
                } => self.inflate(kind, size)?,
                Front::Record {
                    kind: kind @ (TRACING_DATA | PROCESSOR_TRACE),
                    size,
                } => {
                    return Ok(self.skip_payload(kind, size));
                }
                Front::Record { kind, size } => {
                    let mut fields = Fields(&self.outer.rest()[HEADER_BYTES..size]);
                    self.has_spe |= kind == TRACE_INFO && fields.u32() == Some(ARM_SPE);
                    return Ok(Next::Outer(size));
                }
                Front::Malformed => return Ok(self.stop("its records are damaged")),
                Front::Incomplete if !self.records.range.is_empty() => self.read_more()?,
                Front::Incomplete => {
                    let inner = self
                        .inflater
                        .as_ref()
                        .map(|inflater| inflater.output.rest());
                    return Ok(match (self.outer.rest(), inner.unwrap_or_default()) {
                        ([], []) => Next::End,
                        _ => self.stop("its last record is cut short"),
                    });
                }
            }
        }
    }

    fn read_more(&mut self) -> Result<(), Fault> {
        let Records { file, range } = &mut self.records;
        let size = (range.end - range.start).min(STEP_BYTES as u64);
        file.read_at(range.start, self.outer.grow(size as usize))?;
        range.start += size;
        Ok(())
    }

    fn inflate(&mut self, kind: u32, size: usize) -> Result<(), Fault> {
        let mut fields = Fields(&self.outer.take(size)[HEADER_BYTES..]);
        let payload = match kind {
            COMPRESSED => fields.0,
            _ => fields
                .u64()
                .and_then(|size| fields.bytes(size))
                .unwrap_or(fields.0),
        };
        let inflater = match &mut self.inflater {
            Some(inflater) => inflater,
            none => none.insert(Inflater {
                zstd: Decoder::new()?,
                input: Queue::default(),
                output: Queue::default(),
                is_drained: true,
                room: FREE_BYTES,
            }),
        };
        inflater.input.grow(payload.len()).copy_from_slice(payload);
        inflater.room = inflater
            .room
            .saturating_add(payload.len() as u64 * MAX_EXPANSION);
        inflater.is_drained = false;
        Ok(())
    }

    /// Such a record is followed by data that its size leaves out.
    fn skip_payload(&mut self, kind: u32, size: usize) -> Next {
        let mut fields = Fields(&self.outer.rest()[HEADER_BYTES..size]);
        let payload = match kind {
            TRACING_DATA => fields.u32().map(u64::from),
            _ => fields.u64(),
        };
        let (range, read_ahead) = (&mut self.records.range, self.outer.rest().len() - size);
        let start = range.start - read_ahead as u64;
        let end = payload.and_then(|payload| start.checked_add(payload));
        let Some(end) = end.filter(|&end| end <= range.end) else {
            return self.stop("its last record is cut short");
        };
        self.formats = (kind == TRACING_DATA).then_some(start..end);
        if kind == PROCESSOR_TRACE && self.has_spe {
            self.trace = Trace::new(Fields(&self.outer.rest()[HEADER_BYTES..size]), start..end);
        }
        match range.start.checked_sub(end) {
            // The record moves over its payload, and so ends where the next one starts.
            Some(kept) => {
                let (old, new) = (
                    self.outer.taken,
                    self.outer.bytes.len() - kept as usize - size,
                );
                self.outer.bytes.copy_within(old..old + size, new);
                self.outer.taken = new;
            }
            None => {
                self.outer.bytes.truncate(self.outer.taken + size);
                range.start = end;
            }
        }
        Next::Outer(size)
    }

    /// Records have no mark by which the next one could be found.
    fn stop(&mut self, what: &str) -> Next {
        let offset = self.records.range.start - self.outer.rest().len() as u64;
        self.damage = Some(format!("{what} at byte {offset}"));
        self.records.range.start = self.records.range.end;
        (self.outer, self.inflater) = Default::default();
        Next::End
    }
}

impl Inflater {
    /// False if the stream is damaged.
    fn step(&mut self) -> Result<bool, Fault> {
        let Ok(step) = self
            .zstd
            .run_on_buffers(self.input.rest(), self.output.grow(STEP_BYTES))
        else {
            return Ok(false);
        };
        self.input.taken += step.bytes_read;
        self.output
            .bytes
            .truncate(self.output.bytes.len() - STEP_BYTES + step.bytes_written);
        self.is_drained = self.input.rest().is_empty() && step.bytes_written < STEP_BYTES;
        self.room = (self.room.checked_sub(step.bytes_written as u64)).ok_or(Fault::OverLimit(
            "it expands to more than 64 MiB plus 10,000 times its size",
        ))?;
        Ok(true)
    }
}
