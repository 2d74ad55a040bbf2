//! What a source tells of threads that are off the CPU.

use pitot_process::Task;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ThreadState {
    Running,
    /// Ready to run, with no CPU.
    Queued,
    Blocked,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scheduling {
    Switch {
        task: Task,
        cpu: u32,
        to: ThreadState,
    },
    /// The kernel's sum of a thread's time in run queues. Switches do not show when a blocked
    /// thread was woken, and this does.
    RunDelay {
        tid: u32,
        total_ns: u64,
    },
    /// For a source that has no run delays, and tells of each wake-up instead.
    Woken {
        tid: u32,
    },
    /// What the kernel's sums have gained, for a thread whose switches it does not report.
    Polled {
        task: Task,
        blocked_ns: u64,
        queued_ns: u64,
    },
    PolledEnded {
        task: Task,
    },
    /// Collection was resumed or paused.
    Window {
        is_on: bool,
    },
    /// Some switches were dropped.
    Lost,
}

/// What a sample is for, if it is not one of an event's own.
#[derive(Debug, PartialEq)]
pub enum OfWait {
    Look(Look),
    /// Its thread is waking the one with this id.
    Wakes(u32),
    /// Its thread is releasing the lock at this address.
    Unlocks(u64),
}

/// A look at a blocked thread. Its stack comes in the sample that holds this.
#[derive(Debug, Clone, PartialEq)]
pub struct Look {
    /// It ended at the time of its record, and is good only if the thread did not run between.
    pub started: u64,
    /// The time since the thread's last chance of a look; 0 if every wait gets one.
    pub gap_ns: u64,
    pub kind: WaitKind,
    pub object: Option<WaitObject>,
    /// The source will try to catch the thread that releases the lock.
    pub has_holder: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WaitKind {
    Lock,
    Sleep,
    File,
    Network,
    Pipe,
    Child,
    Page,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WaitObject {
    /// Of a futex.
    Address(u64),
    Name(String),
    /// A process or a thread, whose name may yet change. Without an id, any child process.
    Child {
        pid: Option<u32>,
        name: Option<String>,
    },
}

/// All that a look can learn of a thread's user mode.
pub struct BlockedStack<'a> {
    pub sp: u64,
    pub pc: u64,
    /// Of its system call. `vfork` keeps its return address there.
    pub first_argument: Option<u64>,
    pub bytes: &'a [u8],
    pub is_cut: bool,
    pub is_32_bit: bool,
}

impl Look {
    pub fn is_for_a_child(&self) -> bool {
        matches!(self.object, Some(WaitObject::Child { .. }))
    }
}

impl WaitKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Lock => "lock",
            Self::Sleep => "sleep",
            Self::File => "file",
            Self::Network => "network",
            Self::Pipe => "pipe",
            Self::Child => "child",
            Self::Page => "page",
            Self::Other => "other",
        }
    }
}
