//! An event as the recorder and the planner need it.

use pitot_diagnostic::Diagnostic;

use crate::{Term, Work};

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// As typed, less `:sa=N`; or what `name=` gave.
    pub name: String,
    /// The item that resolves to it again.
    pub spelling: String,
    pub kind: EventKind,
    /// Present if it counts cycles or instructions.
    pub work: Option<Work>,
    /// One for each core type or uncore box. Empty only for [`EventKind::Time`].
    pub encodings: Vec<Encoding>,
    pub user: bool,
    pub kernel: bool,
    /// Whether a modifier set `user` and `kernel`, so that they must not be narrowed.
    pub privilege_was_given: bool,
    /// `perf_event_attr.precise_ip`; with `most_precise`, the least that will do.
    pub precise: u8,
    /// `:P`: take the highest `precise_ip` that opens.
    pub most_precise: bool,
    /// From `:sa=N` or `period=N`. Never 0.
    pub period: Option<u64>,
    /// The members of one `{…}` share a number.
    pub group: Option<usize>,
    /// `:D`, on every member of its group: it holds a counter all the time. The kernel takes the
    /// flag on a group's leader only.
    pub pinned: bool,
    /// `:S`, on every member of its group: the first is sampled, and the others are read with it.
    pub leader_samples: bool,
    /// `:W`, on every member of its group: the group is split if it does not fit.
    pub weak_group: bool,
    /// `:H`: only while the host runs.
    pub exclude_guest: bool,
    /// `:G`: only while a virtual machine runs.
    pub exclude_host: bool,
    /// The PMU counts but cannot interrupt, and takes no `exclude_*` flag.
    pub count_only: bool,
    pub scale: Option<Scale>,
    /// The sums that it is counted for.
    pub terms: Vec<Term>,
    /// What it counts, in the words of `source`. May be empty.
    pub description: String,
    /// Which table, library or part of the kernel defined it.
    pub source: String,
    /// Reasons why its figures may not be what the user expects, to be shown as warnings.
    pub caveats: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Hardware,
    /// `cpu-clock` and `task-clock`, which count nanoseconds.
    Clock,
    Software,
    Watchpoint,
    Tracepoint,
    /// Counts for a whole socket, whatever runs there.
    Uncore,
    /// A time in nanoseconds that pitot takes itself. It has no encodings and cannot be sampled.
    Time(RunTime),
}

/// perf's `duration_time`, `user_time` and `system_time`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunTime {
    Elapsed,
    User,
    System,
}

impl RunTime {
    /// Each with its name and meaning.
    pub(crate) const ALL: [(Self, &str, &str); 3] = [
        (
            Self::Elapsed,
            "duration_time",
            "Nanoseconds from the start of the measurement to its end",
        ),
        (
            Self::User,
            "user_time",
            "Nanoseconds of CPU time in user mode",
        ),
        (
            Self::System,
            "system_time",
            "Nanoseconds of CPU time in kernel mode",
        ),
    ];
}

/// What one count stands for, such as 2^-32 Joules.
#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    pub factor: f64,
    pub unit: String,
}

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

impl Event {
    pub(crate) fn new(kind: EventKind, encodings: Vec<Encoding>) -> Self {
        Self {
            name: String::new(),
            spelling: String::new(),
            kind,
            work: None,
            encodings,
            user: true,
            kernel: true,
            privilege_was_given: false,
            precise: 0,
            most_precise: false,
            period: None,
            group: None,
            pinned: false,
            leader_samples: false,
            weak_group: false,
            exclude_guest: false,
            exclude_host: false,
            count_only: matches!(kind, EventKind::Uncore | EventKind::Time(_)),
            scale: None,
            terms: Vec::new(),
            description: String::new(),
            source: "the kernel".into(),
            caveats: Vec::new(),
        }
    }
}

impl Event {
    /// One of Intel's `topdown-*` shares. It counts only in a group that `slots` leads, and then
    /// neither of them can be sampled.
    pub fn is_topdown_metric(&self) -> bool {
        self.kind == EventKind::Hardware
            && self.encodings.iter().any(|e| e.topdown_metric().is_some())
    }

    /// Intel's count of issue slots, which leads the `topdown-*` shares.
    pub fn is_slots(&self) -> bool {
        self.kind == EventKind::Hardware
            && (self.encodings.iter()).any(|e| !e.is_generic && e.config == 0x400)
    }

    /// The vendor's sample-after value, which gives about 1000 samples a second on busy code.
    pub fn default_period(&self) -> Option<u64> {
        self.encodings
            .iter()
            .filter_map(|encoding| encoding.default_period)
            .max()
    }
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
