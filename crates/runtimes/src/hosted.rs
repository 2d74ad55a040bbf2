//! The runtimes in one process, and what they make of its samples.

use std::sync::{Arc, Weak};

use pitot_process::{Mapping, Module};
use pitot_unwind::{AddressSpace, Frame, Region};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::registry::RUNTIMES;
use crate::runtime::{Runtime, Sample, ThreadInfo, View, Wait, Walker};

#[derive(Clone, Default)]
pub struct Hosted([Option<Arc<dyn Runtime>>; RUNTIMES.len()]);

impl Hosted {
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// Takes note of a new executable mapping.
    pub fn map(&mut self, pid: u32, mapping: &Mapping, context: &Arc<Context>) {
        for (runtime, entry) in self.0.iter_mut().zip(RUNTIMES) {
            if !runtime.as_ref().is_some_and(|it| it.survives(mapping)) {
                *runtime = (entry.detect)(pid, mapping, context);
            }
        }
    }

    pub fn role_of(&self, thread_name: &str) -> Option<&'static str> {
        (self.0.iter().flatten()).find_map(|runtime| runtime.role_of(thread_name))
    }

    pub fn fork(&self, child: u32) -> Hosted {
        Hosted(self.0.clone().map(|runtime| Some(runtime?.fork(child))))
    }
}

/// By the address of the runtime, which the weak pointer keeps from being reused.
type ViewsOfOneKind = FxHashMap<usize, (Weak<dyn Runtime>, View)>;

/// One worker's views of all processes' runtimes.
#[derive(Default)]
pub struct Views([ViewsOfOneKind; RUNTIMES.len()]);

impl Views {
    fn of<'a>(
        &'a mut self,
        hosted: &'a Hosted,
    ) -> impl Iterator<Item = (&'a dyn Runtime, &'a mut View)> {
        (hosted.0.iter().zip(&mut self.0)).filter_map(|(runtime, views)| {
            let runtime = runtime.as_ref()?;
            let entry = views.entry(Arc::as_ptr(runtime).addr());
            let (_, view) = entry.or_insert_with(|| (Arc::downgrade(runtime), None));
            Some((&**runtime as &dyn Runtime, view))
        })
    }

    pub fn thread(&mut self, hosted: &Hosted, sample: &Sample) -> Option<ThreadInfo> {
        (self.of(hosted)).find_map(|(runtime, view)| runtime.thread(sample, view))
    }

    /// For a look at a thread that is blocked on a futex, just after its walk gave `frames`.
    pub fn describe_wait(
        &mut self,
        hosted: &Hosted,
        sample: &Sample,
        futex: u64,
        frames: &[Frame],
    ) -> Option<Wait> {
        (self.of(hosted))
            .find_map(|(runtime, view)| runtime.describe_wait(sample, futex, frames, view))
    }

    /// The process's mappings with its generated code, at the time of the sample.
    pub fn space<'a, S>(
        &'a mut self,
        hosted: &'a Hosted,
        sample: &'a Sample,
        mappings: &'a S,
    ) -> Space<'a, S> {
        let walkers = (self.of(hosted)).filter_map(|(runtime, view)| runtime.walker(sample, view));
        Space {
            mappings,
            walkers: walkers.collect(),
        }
    }

    pub fn forget_ended(&mut self) {
        for views in &mut self.0 {
            views.retain(|_, (runtime, _)| runtime.strong_count() > 0);
        }
    }
}

pub struct Space<'a, S> {
    mappings: &'a S,
    walkers: Vec<Walker<'a>>,
}

impl<S: AddressSpace<Module = Module>> Space<'_, S> {
    fn loaded(&self, module: &Module) -> Option<Frame> {
        let mut walkers = self.walkers.iter().filter(|_| module.binary.is_none());
        walkers.find_map(|walker| walker.loaded(module))
    }

    /// Adds what interpreters were running to the frames from `first` on, and names the generated
    /// code that was unwound as native code is.
    pub fn finish(&self, frames: &mut Vec<Frame>, first: usize) {
        for walker in &self.walkers {
            walker.finish(frames, first);
        }
        for frame in &mut frames[first..] {
            if Module::is_generated(frame.module) {
                frame.module = Module::ANONYMOUS;
                let named = self.walkers.iter().find_map(|it| it.name(frame.address));
                let loaded = || self.loaded(self.mappings.region(frame.address)?.module);
                *frame = named.or_else(loaded).unwrap_or(*frame);
            }
        }
    }
}

impl<S: AddressSpace<Module = Module>> AddressSpace for Space<'_, S> {
    type Module = Module;

    fn region(&self, address: u64) -> Option<Region<'_, Module>> {
        let region = self.mappings.region(address)?;
        let is_generated =
            region.module.id == Module::ANONYMOUS || self.loaded(region.module).is_some();
        if !is_generated || self.owner(address).is_some() {
            return Some(region);
        }
        let module = self.walkers.iter().find_map(|it| it.module(address));
        // Newer code may cover the very next byte.
        Some(Region {
            start: address,
            end: address + 1,
            bias: 0,
            module: module.unwrap_or(region.module),
        })
    }

    fn walkers(&self) -> &[Walker<'_>] {
        &self.walkers
    }
}
