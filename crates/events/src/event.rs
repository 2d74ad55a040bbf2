//! An event as the recorder and the planner need it.

use pitot_diagnostic::Diagnostic;

use crate::Work;
use crate::encoding::Encoding;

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
    /// `perf_event_attr.precise_ip`; with `precise_max`, the least that will do.
    pub precise: u8,
    /// `:P`: take the highest `precise_ip` that opens.
    pub precise_max: bool,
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
            precise_max: false,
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

/// An event's place in a sum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// The sum's name in the result.
    pub sum: String,
    pub meaning: String,
    pub weight: i32,
}
