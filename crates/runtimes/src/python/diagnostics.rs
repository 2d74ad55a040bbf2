//! Tells the user which Python frames are missing, and what would help.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pitot_result::{Diagnostic, diagnostic};

use super::layout::MINOR_VERSIONS;
use crate::state::lock;

/// Stands for any number of frames, even none.
pub(super) const GAP: &str = "[unknown Python frames]";

/// Fewer samples say little, as of a helper script that ends at once.
const MIN_NOTABLE_SAMPLES: u64 = 20;
const MIN_NOTABLE_PERCENT: f64 = 10.0;
const USE_TRAMPOLINES: &str = "with Python 3.12 or later, record with `--python`";

/// Why a Python's frames are not read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    Imported,
    Architecture,
    Forbidden,
    Version,
    FreeThreaded,
    TailCalls,
    Unfamiliar,
}

/// Of all the run's processes.
#[derive(Default)]
pub(super) struct Tally {
    stacks: AtomicU64,
    with_gap: AtomicU64,
    /// Samples, by the interpreter's file.
    unread: Mutex<BTreeMap<(String, Obstacle), u64>>,
}

impl Tally {
    pub fn count(&self, has_gap: bool) {
        self.stacks.fetch_add(1, Relaxed);
        self.with_gap.fetch_add(has_gap.into(), Relaxed);
    }

    pub fn unread(&self, file: &str, obstacle: Obstacle) {
        let mut unread = lock(&self.unread);
        *unread.entry((file.into(), obstacle)).or_default() += 1;
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let unread = lock(&self.unread);
        let notable = (unread.iter()).filter(|(_, samples)| **samples >= MIN_NOTABLE_SAMPLES);
        let obstacles = notable.map(|((file, obstacle), _)| obstacle.diagnostic(file));
        obstacles.chain(self.of_gaps()).collect()
    }

    fn of_gaps(&self) -> Option<Diagnostic> {
        let with_gap = self.with_gap.load(Relaxed);
        let percent = 100.0 * with_gap as f64 / self.stacks.load(Relaxed) as f64;
        (with_gap >= MIN_NOTABLE_SAMPLES && percent >= MIN_NOTABLE_PERCENT).then(|| {
            diagnostic!(
                CallersUnknown,
                "{percent:.1} % of the Python stacks hold {GAP}, so the totals of the functions \
                 that belong there are too low",
                percent
            )
            .with_help(format!(
                "{USE_TRAMPOLINES}, which has no gaps but slows calls"
            ))
        })
    }
}

impl Obstacle {
    fn diagnostic(self, file: &str) -> Diagnostic {
        let (oldest, newest) = (MINOR_VERSIONS.start(), MINOR_VERSIONS.end());
        let versions = format!("it is not a release of Python 3.{oldest} to 3.{newest}");
        let cause = match self {
            Self::Imported => "its memory is not in the recording",
            Self::Architecture => "pitot reads Python on x86-64 only",
            Self::Forbidden => "pitot may not read its memory, or it ended too soon",
            Self::Version => &versions,
            Self::FreeThreaded => "it is a free-threaded build",
            Self::TailCalls => "it is built with the tail-call interpreter",
            Self::Unfamiliar => "it is built in a way that pitot does not know",
        };
        let help = match self {
            Self::Imported => "use `pitot record`, which reads Python while it runs",
            Self::Forbidden => {
                "let pitot launch the program, or attach as root; `kernel.yama.ptrace_scope` above \
                 0 forbids others"
            }
            _ => USE_TRAMPOLINES,
        };
        let warning = diagnostic!(
            RuntimeUnsupported,
            "the Python functions in {file} have no names: {cause}",
            file,
            cause
        );
        warning.with_help(help)
    }
}
