//! What the runtimes of one run share.

use std::mem;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use pitot_result::Diagnostic;
use pitot_unwind::Arch;

use crate::generated::Generated;
use crate::setup::Setup;
use crate::state::{State, lock};

const MAX_WARNINGS: usize = 8;

/// Gives the present time on the records' clock, in nanoseconds.
pub type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

pub struct Context {
    pub generated: Generated,
    pub(crate) arch: Arch,
    pub(crate) clock_origin: SystemTime,
    /// When the run began.
    pub(crate) started: SystemTime,
    pub(crate) setup: Arc<Setup>,
    pub(crate) state: State,
    /// `None` if the records are of processes that have gone.
    clock: Option<Clock>,
    warnings: Mutex<Vec<Diagnostic>>,
}

impl Context {
    pub fn new(
        arch: Arch,
        clock: Option<Clock>,
        clock_origin: SystemTime,
        setup: Arc<Setup>,
    ) -> Arc<Self> {
        Arc::new(Self {
            generated: Generated::default(),
            arch,
            clock_origin,
            started: SystemTime::now(),
            setup,
            state: State::default(),
            clock,
            warnings: Mutex::default(),
        })
    }

    pub(crate) fn is_live(&self) -> bool {
        self.clock.is_some()
    }

    pub(crate) fn clock(&self) -> Option<Clock> {
        self.clock.clone()
    }

    pub(crate) fn now(&self) -> u64 {
        self.clock.as_ref().map_or(u64::MAX, |clock| clock())
    }

    pub(crate) fn warn(&self, warning: Diagnostic) {
        let mut warnings = lock(&self.warnings);
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub(crate) fn take_warnings(&self) -> Vec<Diagnostic> {
        mem::take(&mut lock(&self.warnings))
    }
}
