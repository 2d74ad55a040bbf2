//! The packets of Arm's Statistical Profiling Extension, of which some make up each operation.

use pitot_ingest::Fields;

const PADDING: u8 = 0x00;
const END: u8 = 0x01;
const TIMESTAMP: u8 = 0x71;

/// What the CPU noted of one sampled operation.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Operation {
    /// Its top byte has the exception level.
    pub pc: Option<u64>,
    pub address: Option<u64>,
    pub physical_address: Option<u64>,
    /// Absent unless it is a load or a store.
    pub is_store: Option<bool>,
    pub latency: u64,
    pub events: u64,
    /// What it means is up to each CPU.
    pub source: Option<u64>,
    /// The thread's id, if the kernel puts that there.
    pub context: Option<u64>,
    pub timestamp: Option<u64>,
}

/// Takes one off the front. `None` at a byte that starts no packet, or at the end of the bytes.
pub(crate) fn operation(fields: &mut Fields) -> Option<Operation> {
    let mut it = Operation::default();
    loop {
        let [mut header] = fields.array()?;
        let mut index = header & 7;
        match header {
            PADDING => continue,
            END => return Some(it),
            // The long form of an address or a counter, with two more bits of its index.
            0x20..=0x23 => {
                let [second] = fields.array()?;
                (index, header) = ((header & 3) << 3 | second & 7, second);
                if second == PADDING {
                    continue;
                }
            }
            _ => {}
        }
        let is_known = matches!(header, TIMESTAMP | 0x48..=0x4b | 0x64..=0x67 | 0x98..=0x9f | 0xb0..=0xb7)
            || matches!(header & 0xcf, 0x42 | 0x43);
        let payload = is_known.then(|| fields.bytes(1 << (header >> 4 & 3)))??;
        let value = (payload.iter().rev()).fold(0, |value, &byte| value << 8 | u64::from(byte));
        match (header, index) {
            (TIMESTAMP, _) => {
                it.timestamp = Some(value);
                return Some(it);
            }
            (0xb0..=0xb7, 0) => it.pc = Some(value),
            (0xb0..=0xb7, 2) => it.address = Some(value),
            (0xb0..=0xb7, 3) => it.physical_address = Some(value),
            (0x98..=0x9f, 0) => it.latency = value,
            (0x64 | 0x65, _) => it.context = Some(value),
            (0x49, _) => it.is_store = Some(value & 1 == 1),
            _ if header & 0xcf == 0x42 => it.events = value,
            _ if header & 0xcf == 0x43 => it.source = Some(value),
            _ => {}
        }
    }
}
