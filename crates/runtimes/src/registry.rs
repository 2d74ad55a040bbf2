//! The list of runtimes.

use std::sync::Arc;

use pitot_process::Mapping;
use pitot_result::{Diagnostic, Recipe};

use crate::context::Context;
use crate::runtime::Runtime;
use crate::setup::{Environment, Setup};

/// Where several know a frame, the first one names it.
pub(crate) const RUNTIMES: &[Entry] = &[
    entry::<crate::hotspot::HotSpot>(),
    entry::<crate::go::Go>(),
    entry::<crate::dotnet::DotNet>(),
    entry::<crate::luajit::LuaJit>(),
    entry::<crate::php::Php>(),
    entry::<crate::perf_map::PerfMap>(),
    entry::<crate::v8::V8>(),
    entry::<crate::python::Python>(),
    entry::<crate::anonymous::Anonymous>(),
];

type Detect = fn(u32, &Mapping, &Arc<Context>) -> Option<Arc<dyn Runtime>>;

pub(crate) struct Entry {
    prepare: fn(&mut Setup, &Environment),
    pub detect: Detect,
    diagnostics: fn(&Context) -> Vec<Diagnostic>,
}

const fn entry<R: Runtime + 'static>() -> Entry {
    Entry {
        prepare: R::prepare,
        detect: |pid, mapping, context| Some(Arc::new(R::detect(pid, mapping, context)?)),
        diagnostics: R::diagnostics,
    }
}

/// Keep the answer for as long as the program runs.
pub fn prepare(recipe: &Recipe, environment: &Environment) -> Setup {
    let mut setup = Setup::new(recipe);
    for runtime in RUNTIMES {
        (runtime.prepare)(&mut setup, environment);
    }
    setup
}

/// Call it once the run's workers have ended.
pub fn diagnostics(context: &Context) -> Vec<Diagnostic> {
    let summaries = (RUNTIMES.iter()).flat_map(|runtime| (runtime.diagnostics)(context));
    summaries.chain(context.take_warnings()).collect()
}
