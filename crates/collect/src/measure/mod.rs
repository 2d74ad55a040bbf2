//! One run: its events, its rings and its window, from the launch to the end of its log.

mod attach;
mod bounds;
mod conduct;
mod counters;
mod cpu_time;
mod extra_events;
mod inheritance;
mod opening;
mod pace;
mod place;
mod proof;
mod queueing;
mod quirks;
mod reader;
mod rings;
mod run;
mod sampler;
mod switch;
mod totals;
mod turn;
mod window;

use nix::sys::signal::Signal;

pub(crate) use attach::check_targets;
pub use attach::processes_named;
pub(crate) use conduct::End;
pub(crate) use counters::check_descriptors;
pub(crate) use proof::prove_group;
pub(crate) use queueing::FirstThread;
pub(crate) use run::{Measured, Stage, measure};

use crate::control::Call;

/// What the other threads tell the one that conducts the run.
pub(crate) enum Message {
    ChildChanged,
    Ending(Signal),
    WriteFailed,
    Control(Call),
}
