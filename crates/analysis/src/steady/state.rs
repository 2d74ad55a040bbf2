//! The steady state that was found.

use std::ops::Range;

use pitot_result::{Diagnostic, Run, RunStatus, diagnostic};

use crate::text;

/// A runtime whose compiler threads have more of the samples is still warming up.
pub(super) const MAX_COMPILING: f64 = 0.1;

#[derive(Debug, Clone, PartialEq)]
pub struct SteadyState {
    /// From the start of the run. Every rank has the same, so that their figures compare.
    pub window_us: Range<u64>,
    /// Of the samples that were searched.
    pub share: f64,
    /// The share of the window's samples that a runtime's compiler threads have.
    pub(super) compiling: f64,
    /// The event whose samples were searched, with its run's id and length.
    pub event: String,
    pub run: u32,
    pub duration_us: u64,
}

impl SteadyState {
    pub(crate) fn warning(&self) -> Option<Diagnostic> {
        (self.compiling > MAX_COMPILING).then(|| {
            diagnostic!(
                WarmingUp,
                "the runtime may still be warming up: its compilers have {share} of the steady state's samples",
                share = text::percent(self.compiling)
            )
            .with_help("let the program run longer")
        })
    }

    /// Other launches go at their own pace, and get the same part of their own length.
    pub(crate) fn window_in(&self, run: &Run) -> Range<u64> {
        let is_scalable = run.id != self.run && run.status == RunStatus::Complete;
        let pace = (run.outcome.as_ref())
            .filter(|_| is_scalable)
            .map_or(1.0, |outcome| {
                outcome.duration_ns as f64 / 1e3 / self.duration_us as f64
            });
        let scaled = |time_us: u64| (time_us as f64 * pace) as u64;
        scaled(self.window_us.start)..scaled(self.window_us.end)
    }
}
