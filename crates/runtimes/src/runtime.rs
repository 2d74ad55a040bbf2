//! What a runtime implements.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;

use pitot_process::{Mapping, Module, Task};
use pitot_result::Diagnostic;
use pitot_unwind::Frame;

use crate::context::Context;
use crate::setup::{Environment, Setup};

/// A runtime in one process. The sequencer tells it of mappings and forks, and any worker may
/// ask it about a sample.
pub(crate) trait Runtime: Send + Sync {
    /// Before a program is launched with `environment`.
    fn prepare(_setup: &mut Setup, _environment: &Environment)
    where
        Self: Sized,
    {
    }

    /// Is shown each new executable mapping of a process, until it finds the runtime there.
    fn detect(pid: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self>
    where
        Self: Sized;

    /// Is shown the later ones. False if this one replaces the runtime.
    fn survives(&self, _mapping: &Mapping) -> bool {
        true
    }

    /// The runtime of a child that has a copy of the process's memory.
    fn fork(self: Arc<Self>, child: u32) -> Arc<dyn Runtime>;

    /// What the unwinder asks about this sample's frames.
    fn walker<'a>(&'a self, sample: &'a Sample, view: &'a mut View) -> Option<Walker<'a>>;

    fn thread(&self, _sample: &Sample, _view: &mut View) -> Option<ThreadInfo> {
        None
    }

    /// Tells the runtime's own threads by their names.
    fn role_of(&self, _thread_name: &str) -> Option<&'static str> {
        None
    }

    /// What a thread that is blocked on a futex waits for, if the futex is the runtime's own.
    /// `frames` are those that the sample's walk has just given, innermost first.
    fn describe_wait(
        &self,
        _sample: &Sample,
        _futex: u64,
        _frames: &[Frame],
        _view: &mut View,
    ) -> Option<Wait> {
        None
    }

    /// About all the processes of a run, once its workers have ended.
    fn diagnostics(_context: &Context) -> Vec<Diagnostic>
    where
        Self: Sized,
    {
        Vec::new()
    }
}

/// Whether no file backs it. `[vsyscall]` lies in the upper half of every process.
pub(crate) fn is_generated(mapping: &Mapping) -> bool {
    mapping.module.id == Module::ANONYMOUS && mapping.start >> 63 == 0
}

pub(crate) type Walker<'a> = Box<dyn pitot_unwind::Walker<Module> + 'a>;

/// What a runtime keeps for one worker and one process, so that workers need share no lock.
pub(crate) type View = Option<Box<dyn Any>>;

pub struct Sample<'a> {
    pub(crate) task: Task,
    pub(crate) time: u64,
    pub(crate) stack: &'a [u8],
    /// The thread was waiting, so only the registers that its callees saved are known.
    pub is_blocked: bool,
    /// Set by the runtimes that come before the reader of perf maps.
    pub(crate) perf_map: Cell<PerfMapUse>,
    /// Set by a runtime whose instructions alone would lead to false callers.
    pub(crate) has_own_frames: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PerfMapUse {
    IfPresent,
    /// The process may write one only as it ends.
    Awaited,
    /// It comes before a jitdump, which is not waited for.
    Preferred,
    Unneeded,
}

impl<'a> Sample<'a> {
    pub fn new(task: Task, time: u64, stack: &'a [u8]) -> Self {
        Self {
            task,
            time,
            stack,
            is_blocked: false,
            perf_map: Cell::new(PerfMapUse::IfPresent),
            has_own_frames: Cell::new(false),
        }
    }
}

/// A wait in a runtime's own terms. An object has a name only if that is certain.
pub enum Wait {
    Lock(Option<String>),
    Sleep,
    /// For the end of a thread.
    Child(Option<String>),
    /// The runtime has stopped the thread, for this reason.
    Stopped(&'static str),
    /// On a futex whose address would tell the user nothing.
    Internal,
}

/// What a runtime knows of a sampled thread.
pub struct ThreadInfo {
    /// Only when it is new.
    pub name: Option<String>,
    /// Tells the runtime's own threads by their names, the kernel's short ones included.
    pub role_of: fn(&str) -> Option<&'static str>,
}
