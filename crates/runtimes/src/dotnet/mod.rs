//! .NET, which names its code in a perf map when `DOTNET_PerfMapEnabled` asks for one.

mod names;

use std::sync::{Arc, Mutex};

use pitot_process::{Mapping, Module};
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

pub(crate) use self::names::method;
use crate::context::Context;
use crate::generated::JIT;
use crate::names::plain;
use crate::runtime::{PerfMapUse, Runtime, Sample, View, Walker};
use crate::state::lock;

pub(crate) struct DotNet {
    context: Arc<Context>,
    /// By module id.
    assemblies: Mutex<FxHashMap<u32, Frame>>,
}

impl Runtime for DotNet {
    fn detect(_: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self> {
        (mapping.module.stored.path.ends_with(b"/libcoreclr.so")).then(|| Self {
            context: context.clone(),
            assemblies: Mutex::default(),
        })
    }

    fn fork(self: Arc<Self>, _: u32) -> Arc<dyn Runtime> {
        self
    }

    fn walker<'a>(&'a self, sample: &'a Sample, _: &'a mut View) -> Option<Walker<'a>> {
        // The jitdump has no more lines than the map, and that of .NET 10 breaks off at once.
        sample.perf_map.set(PerfMapUse::Preferred);
        self.context.is_live().then(|| Box::new(self) as Walker)
    }
}

impl pitot_unwind::Walker<Module> for &DotNet {
    /// An assembly holds code that was compiled ahead of time, and runs until the JIT replaces it.
    fn loaded(&self, module: &Module) -> Option<Frame> {
        let label = || {
            let name = format!("[precompiled {}]", module.stored.name());
            self.context.generated.frame(&JIT, vec![plain(&name)])
        };
        (module.stored.path.ends_with(b".dll")).then(|| {
            *lock(&self.assemblies)
                .entry(module.id)
                .or_insert_with(label)
        })
    }
}
