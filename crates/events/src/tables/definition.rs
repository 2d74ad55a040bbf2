//! One event of one PMU, whichever source it came from.

use pitot_diagnostic::Diagnostic;

use crate::{Constraints, Encoding, Precision};

pub(crate) const OFFCORE_REGISTERS: [u32; 2] = [0x1a6, 0x1a7];
pub(crate) const LOAD_LATENCY_REGISTER: u32 = 0x3f6;
pub(crate) const FRONT_END_REGISTER: u32 = 0x3f7;

#[derive(Clone, Debug, Default)]
pub(crate) struct Definition {
    pub name: String,
    pub summary: String,
    /// Empty where the source has no more to say than the summary.
    pub details: String,
    /// `pmu` is the table's name for it, such as `cpu` or `uncore_imc`.
    pub encoding: Encoding,
    /// The config that goes with the second offcore register.
    pub second_config: Option<u64>,
    /// Terms such as `filter_opc=0x182`, which only the machine's own PMU can place.
    pub terms: String,
    pub caveat: Option<Diagnostic>,
    /// The kernel offers it on another PMU and under another name.
    pub is_free_running: bool,
}

impl Definition {
    pub fn is_offcore(&self) -> bool {
        self.encoding
            .constraints
            .extra_registers
            .iter()
            .any(|r| OFFCORE_REGISTERS.contains(r))
    }

    /// Lets Intel's instructions and cycles take a fixed or any general counter, as the kernel
    /// does whichever of their names was used.
    pub fn widen_architectural(&mut self) {
        const ANY_THREAD: u64 = 1 << 21;
        let fixed = match self.encoding.config & !ANY_THREAD {
            0xc0 => 0,
            0x3c => 1,
            _ => return,
        };
        if self.encoding.precision != Precision::Required {
            self.encoding.constraints = Constraints {
                fixed: Some(fixed),
                ..Constraints::default()
            };
        }
    }
}
