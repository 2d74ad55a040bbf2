//! How an event is selected on one PMU, and what it needs there.

/// The fields of `perf_event_attr` that select an event on one PMU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    pub pmu: String,
    /// `perf_event_attr.type`, or `None` if this machine lacks the PMU.
    pub perf_type: Option<u32>,
    pub config: u64,
    /// For a watchpoint, `bp_addr`.
    pub config1: u64,
    /// For a watchpoint, `bp_len`.
    pub config2: u64,
    pub breakpoint_type: u32,
    /// Where to open it: a core type's CPUs, or one CPU for each socket. `None` for all.
    pub cpus: Option<Vec<u32>>,
    /// `config` is the kernel's number for a generic event, not the CPU's code.
    pub is_generic: bool,
    /// A generic event of the kernel's second kind: a cache, an operation and a result.
    pub is_generic_cache: bool,
    pub constraints: Constraints,
    pub precision: Precision,
    /// The vendor's sample-after value.
    pub default_period: Option<u64>,
}

impl Encoding {
    /// Which byte of the metrics register. The kernel gives them the codes 0x8000 to 0x8700.
    pub(crate) fn topdown_metric(&self) -> Option<u8> {
        let is_metric = !self.is_generic && self.config & !0x700 == 0x8000;
        (is_metric && self.pmu.starts_with("cpu")).then_some((self.config >> 8 & 7) as u8)
    }

    /// The kernel's number for a generic event of a core PMU, such as 0 for `cycles`.
    pub(crate) fn generic_hardware(&self) -> Option<u8> {
        (self.is_generic && !self.is_generic_cache).then_some(self.config as u8)
    }

    /// `LLC-*` and `node-*`, which Intel counts with an offcore register.
    pub(crate) fn is_generic_beyond_the_core(&self) -> bool {
        self.is_generic_cache && matches!(self.config & 0xff, 2 | 6)
    }
}

/// What an event needs of its PMU. The default asks for no more than any general counter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraints {
    /// A mask of the general counters that can count it. `None` for any, `Some(0)` for none.
    pub general: Option<u64>,
    /// Replaces `general` when SMT is off.
    pub general_without_smt: Option<u64>,
    /// The fixed counter that can count it, from 0.
    pub fixed: Option<u8>,
    /// The MSRs of which one must hold `config1`. Events with the same value can share one.
    pub extra_registers: Vec<u32>,
    /// No other event may use a general counter at the same time.
    pub taken_alone: bool,
}

/// Whether the CPU can pin a sample to the instruction that caused it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    #[default]
    Unknown,
    No,
    Available,
    /// The event counts only in that mode.
    Required,
}
