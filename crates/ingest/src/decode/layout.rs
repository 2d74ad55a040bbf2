//! Which fields an event's records hold, and so where each lies.

use super::fields::Fields;
use super::record::Task;

/// The bits of `sample_type` that the decoder understands. All others come later in a sample.
pub mod sample_field {
    pub const IP: u64 = 1 << 0;
    pub const TID: u64 = 1 << 1;
    pub const TIME: u64 = 1 << 2;
    pub const ADDR: u64 = 1 << 3;
    pub const READ: u64 = 1 << 4;
    pub const CALLCHAIN: u64 = 1 << 5;
    pub const ID: u64 = 1 << 6;
    pub const CPU: u64 = 1 << 7;
    pub const PERIOD: u64 = 1 << 8;
    pub const STREAM_ID: u64 = 1 << 9;
    pub const RAW: u64 = 1 << 10;
    pub const BRANCH_STACK: u64 = 1 << 11;
    pub const REGS_USER: u64 = 1 << 12;
    pub const STACK_USER: u64 = 1 << 13;
    pub const WEIGHT: u64 = 1 << 14;
    pub const DATA_SRC: u64 = 1 << 15;
    pub const IDENTIFIER: u64 = 1 << 16;
    pub const TRANSACTION: u64 = 1 << 17;
    pub const REGS_INTR: u64 = 1 << 18;
    pub const PHYS_ADDR: u64 = 1 << 19;
    /// In the place of `WEIGHT`.
    pub const WEIGHT_STRUCT: u64 = 1 << 24;

    /// Every event that pitot opens has these, and `sample_id_all`.
    pub const REQUIRED: u64 = IP | TID | TIME | CPU | IDENTIFIER;
}
use sample_field::*;

const READ_TIMES: u64 = 0b11;
const READ_ID: u64 = 1 << 2;
const READ_GROUP: u64 = 1 << 3;
const READ_LOST: u64 = 1 << 4;
const BRANCH_ANY: u64 = 1 << 3;
const BRANCH_CALL_STACK: u64 = 1 << 11;
const BRANCH_INDEX: u64 = 1 << 17;
const BRANCH_COUNTERS: u64 = 1 << 19;

/// What one event's samples hold.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// A position in the run's events.
    pub event: u32,
    pub sample_type: u64,
    pub register_mask: u64,
    /// The period of a sample that does not carry one.
    pub period: u64,
    pub read_format: ReadFormat,
    /// It samples short-lived tasks more often than the run's own event does.
    pub is_extra: bool,
    /// For `sched_waking`: where its data has the id of the thread that is woken.
    pub wakee_offset: Option<u16>,
}

/// An event's `read_format`, which shapes the counts that its samples hold.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ReadFormat(pub u64);

/// The rest of what shapes an event's records, which only other tools vary.
#[derive(Debug, Clone, Copy)]
pub struct Dialect {
    /// Whether the records that are no samples end with a thread, a time and so on.
    pub has_trailer: bool,
    pub branch_sample_type: u64,
    pub interrupt_register_mask: u64,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            event: 0,
            sample_type: REQUIRED,
            register_mask: 0,
            period: 1,
            read_format: ReadFormat::default(),
            is_extra: false,
            wakee_offset: None,
        }
    }
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            has_trailer: true,
            branch_sample_type: 0,
            interrupt_register_mask: 0,
        }
    }
}

impl Layout {
    /// How many of `fields` it has.
    pub(crate) fn count(&self, fields: u64) -> u64 {
        (self.sample_type & fields).count_ones().into()
    }

    pub(crate) fn sample_id(&self, body: &[u8]) -> Option<u64> {
        let mut fields = Fields(body);
        fields.words(self.words_beside_id(IP | TID | TIME | ADDR)?)?;
        fields.u64()
    }

    pub(crate) fn trailer_id(&self, body: &[u8]) -> Option<u64> {
        let from_end = 8 * (self.words_beside_id(STREAM_ID | CPU)? as usize + 1);
        Fields(&body[body.len().checked_sub(from_end)?..]).u64()
    }

    /// An identifier is outermost, and a plain id has some of `outer` outside it.
    fn words_beside_id(&self, outer: u64) -> Option<u64> {
        match self.count(IDENTIFIER) {
            0 => (self.count(ID) > 0).then(|| self.count(outer)),
            _ => Some(0),
        }
    }

    /// The thread that a record other than a sample is from, and its CPU.
    pub(crate) fn trailer_origin(&self, trailer: &[u8]) -> Option<(Task, Option<u32>)> {
        let mut fields = Fields(trailer);
        let (pid, tid) = fields
            .u32()
            .zip(fields.u32())
            .filter(|_| self.count(TID) > 0)?;
        fields.words(self.count(TIME | ID | STREAM_ID))?;
        Some((
            Task { pid, tid },
            fields.u32().filter(|_| self.count(CPU) > 0),
        ))
    }

    /// Gives a record's own fields, and its time.
    pub(crate) fn split_trailer<'a>(&self, body: &'a [u8]) -> Option<(Fields<'a>, Option<u64>)> {
        let size = 8 * self.count(TID | TIME | ID | STREAM_ID | CPU | IDENTIFIER) as usize;
        let (own, trailer) = body.split_at(body.len().checked_sub(size)?);
        let mut trailer = Fields(trailer);
        trailer.words(self.count(TID))?;
        Some((Fields(own), trailer.u64().filter(|_| self.count(TIME) > 0)))
    }
}

impl ReadFormat {
    fn count(&self, fields: u64) -> u64 {
        (self.0 & fields).count_ones().into()
    }

    pub(crate) fn take_readings<'a>(&self, fields: &mut Fields<'a>) -> Option<&'a [u8]> {
        let each = 1 + self.count(READ_ID | READ_LOST);
        if self.count(READ_GROUP) == 0 {
            return fields.words(each + self.count(READ_TIMES));
        }
        let counters = fields.u64()?;
        fields.words(self.count(READ_TIMES))?;
        fields.words(counters.checked_mul(each)?)
    }

    /// Each counter's id and its total so far. Empty if the readings have no ids.
    pub fn readings<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = (u64, u64)> + use<'a> {
        let times = if self.count(READ_GROUP) == 0 {
            self.count(READ_TIMES)
        } else {
            0
        };
        let after_id = self.count(READ_LOST);
        let mut fields = Fields(if self.count(READ_ID) == 0 { &[] } else { bytes });
        std::iter::from_fn(move || {
            let (total, _, id) = (fields.u64()?, fields.words(times)?, fields.u64()?);
            fields.words(after_id).map(|_| (id, total))
        })
    }
}

impl Dialect {
    pub fn has_every_branch(&self) -> bool {
        self.branch_sample_type & BRANCH_ANY != 0
    }

    /// Its branch stacks hold the calls that have not returned, and no history.
    pub fn has_calls_for_branches(&self) -> bool {
        self.branch_sample_type & BRANCH_CALL_STACK != 0
    }

    pub(crate) fn take_branches<'a>(&self, fields: &mut Fields<'a>) -> Option<&'a [u8]> {
        let has = |field| u64::from(self.branch_sample_type & field != 0);
        let count = fields.u64()?;
        fields.words(has(BRANCH_INDEX))?;
        let records = fields.words(count.checked_mul(3)?)?;
        fields.words(count * has(BRANCH_COUNTERS))?;
        Some(if self.has_calls_for_branches() {
            &[]
        } else {
            records
        })
    }
}
