//! `pitot record`

use std::num::NonZeroU64;

use pitot_collect::DEFAULT_FREQUENCY;
use pitot_record::Request;
use pitot_report::problem::{Problem, WRAPPER_FAILURE};
use pitot_result::{Rate, Recipe, Stacks};

use crate::arguments::collection;

/// A parallel program has every CPU, so each sample is at its expense, and all its threads wait.
/// Beside allocations, time is not the question, and its samples would double the cost.
const LOW_FREQUENCY: u64 = 251;

pub fn run(args: collection::Record) -> Result<u8, Problem> {
    let interval = args.interval.map(|interval| interval.as_secs_f64());
    let hz = (args.frequency.map(NonZeroU64::get))
        .or(interval.map(|seconds| seconds.recip().round() as u64));
    let period = args.period.filter(|_| !args.calibrate);
    let is_by_cpu = args.common.target.all || args.common.target.cpus.is_some();
    let mut common = Request::from(args.common);
    let is_parallel = common.events.is_parallel();
    if is_parallel && is_by_cpu {
        let what = "--analysis parallel must see every switch of the program's threads";
        return Err(Problem::new(what, "leave out -a and -C").with_status(WRAPPER_FAILURE));
    }
    let hz = hz.unwrap_or(
        if is_parallel || (args.allocations && !args.waits && !args.data) {
            LOW_FREQUENCY
        } else {
            DEFAULT_FREQUENCY
        },
    );
    common.events.waits = args.waits || is_parallel;
    common.events.data = args.data;
    common.events.branches = args.branches;
    common.events.allocations = args.allocations;
    pitot_record::collect(Request {
        rate: period.map_or(Rate::Frequency(hz), |period| Rate::Period(period.get())),
        period_factor: (args.frequency.is_none() && period.is_none())
            .then(|| interval.map_or(1.0, |seconds| seconds * 1e3)),
        stacks: match args.stacks {
            collection::Stacks::Auto => Stacks::Auto,
            collection::Stacks::Fp => Stacks::Fp,
            collection::Stacks::Dwarf => Stacks::Dwarf,
            collection::Stacks::None => Stacks::None,
        },
        recipe: Recipe {
            stack_bytes: args.stack_size,
            infers: matches!(args.stacks, collection::Stacks::Auto) && !args.no_infer,
            runtime_flags: args.runtimes.flags(),
            skipped_processes: args.skip_process,
            ..common.recipe
        },
        repeat: args.repeat.get(),
        calibrate: args.calibrate.then_some(hz),
        debug_dirs: args.debug_dir,
        ..common
    })
}
