//! Follows Go's stacks from a thread's own stack, where the runtime and C code run, back to the
//! goroutine that they run for. Frames within one stack, and all names, come from Go's table.
//!
//! A sample holds a copy of one stack. The goroutine's frames are in the kernel's chain of frame
//! pointers, unless C code or `morestack` has broken it. Then they are inferred: see `sightings.rs`.

mod code;
mod goroutine;
mod sightings;
mod walk;

use std::cell::RefCell;
use std::sync::{Arc, Mutex, OnceLock};

use pitot_process::{Mapping, Memory};

use self::code::{Code, Learnt, Switches};
use self::sightings::Sightings;
use self::walk::GoWalker;
use crate::context::Context;
use crate::runtime::{Runtime, Sample, View, Walker};

pub(crate) struct Go {
    context: Arc<Context>,
    mapping: Mapping,
    switches: OnceLock<Switches>,
    /// `None` if nothing may be inferred.
    memory: Option<Memory>,
    sightings: Mutex<Sightings>,
}

impl Go {
    fn new(pid: u32, mapping: &Mapping, context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            mapping: mapping.clone(),
            switches: OnceLock::new(),
            memory: (context.is_live() && context.setup.infers).then(|| Memory::of(pid)),
            sightings: Mutex::default(),
        }
    }
}

impl Runtime for Go {
    fn detect(pid: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self> {
        let binary = mapping.module.binary.as_ref()?;
        binary.is_go().then(|| Self::new(pid, mapping, context))
    }

    fn fork(self: Arc<Self>, child: u32) -> Arc<dyn Runtime> {
        Arc::new(Self::new(child, &self.mapping, &self.context))
    }

    fn walker<'a>(&'a self, sample: &'a Sample, view: &'a mut View) -> Option<Walker<'a>> {
        let binary = self.mapping.module.binary.as_ref()?;
        let table = binary.go_table()?;
        let learnt = view.get_or_insert_with(|| Box::new(RefCell::<Learnt>::default()));
        Some(Box::new(GoWalker {
            go: self,
            code: Code {
                binary,
                table,
                module: self.mapping.module.id,
                bias: self.mapping.bias,
                switches: self.switches.get_or_init(|| Switches::of(table)),
                learnt: learnt.downcast_ref()?,
            },
            time: sample.time,
        }))
    }
}
