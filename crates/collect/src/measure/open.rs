//! Opens all that a run needs of the kernel: its rings, and its events where they belong.

use pitot_events::EventKind;
use pitot_result::{Diagnostic, Rate, Run, Scope, Stacks, diagnostic};

use super::counter_set::CounterSet;
use super::counters::{Opener, Task};
use super::cpu_limit::CpuLimit;
use super::machine_lock::MachineLock;
use super::proof::prove_group;
use super::rings::{Load, Rings};
use super::timebase::Timebase;
use super::waits::Waking;
use super::{RunContext, attach, inheritance};
use crate::launch::Program;
use crate::prepare::PreparedEvent;
use crate::{Failure, host, limits, wait_events};

pub(super) struct Opened {
    pub rings: Option<Rings>,
    /// The uncore's, and then the others.
    pub sets: Vec<CounterSet>,
    /// For the uncore's set, and for the others.
    pub locks: [Option<MachineLock>; 2],
    pub cpu_limit: CpuLimit,
}

pub(super) fn open(
    context: &RunContext,
    run: &mut Run,
    events: &[PreparedEvent],
    program: Option<&Program>,
) -> Result<Opened, Failure> {
    let (recipe, scope) = (&context.recipe, &context.recipe.scope);
    let online: Vec<u32> = host::online_cpus();
    let chosen = recipe.cpus.as_ref().or(context.bound_cpus.as_ref());
    let is_sampled = events.iter().any(|prepared| prepared.rate != Rate::Counted);
    let has_core_types = events
        .iter()
        .filter(|prepared| prepared.event.kind != EventKind::Uncore)
        .flat_map(|prepared| &prepared.event.encodings)
        .any(|encoding| encoding.cpus.is_some());
    // Threads report their counts to rings, which an inherited event has only on one CPU.
    let is_by_thread =
        *scope == Scope::Program && (context.breakdown.as_ref()).is_some_and(|it| it.is_by_thread);
    let times_each_cpu = has_core_types || chosen.is_some() || is_by_thread;
    let is_by_cpu = is_sampled || times_each_cpu || *scope == Scope::System;
    let cpuset = context
        .cpuset
        .clone()
        .filter(|_| is_by_cpu && chosen.is_none());
    let cpus = chosen.or(cpuset.as_ref()).unwrap_or(&online);

    let rates = Vec::from_iter(events.iter().map(|event| event.peak_rate() as usize));
    let wait_events = wait_events::of(run);
    let load = Load {
        rates: &rates,
        stacks: run.stacks,
        stack_bytes: recipe.stack_bytes,
        sharers: context.sharers,
        has_switches: wait_events.is_some(),
    };
    let rings = is_sampled.then(|| Rings::map(cpus, load)).transpose()?;
    let timebase = (is_sampled && run.setup.takes_turns)
        .then(|| Timebase::choose(events, &run.setup.groups, &prove_group))
        .flatten();
    let opener = Opener {
        events,
        setup: &run.setup,
        stacks: run.stacks,
        rings: rings.as_ref(),
        cpus: is_by_cpu.then_some(cpus),
        times_each_cpu: times_each_cpu || cpuset.is_some(),
        measures_work: run.id == 0
            || context.part.manifest().runs.len() > 1
            || context.bound_cpus.is_some(),
        timebase: timebase.as_ref(),
        waking: (wait_events.filter(|_| run.stacks != Stacks::None))
            .and_then(|events| Waking::find(events.blocked)),
    };
    let held = program.map(|program| Task::Held {
        pid: program.pid().as_raw(),
        starts_on: recipe.timing.delay.is_zero() && !recipe.timing.starts_paused,
        is_by_thread,
    });
    let sets = match (scope, held) {
        (Scope::Program, Some(held)) => opener.open(held),
        (Scope::Processes(pids), _) => attach::attach(
            &opener,
            pids,
            recipe.takes_children,
            &online,
            &mut run.notes,
        ),
        _ => opener.open(Task::Any),
    };
    let with_uncore =
        sets.and_then(|sets| Ok([opener.open_uncore()?].into_iter().chain(sets).collect()));
    let sets: Vec<CounterSet> = with_uncore.map_err(|error| opener.explain(error))?;

    let cpu_limit = match (scope, held, cpuset) {
        (Scope::Program, Some(held), _) if context.bound_cpus.is_some() => CpuLimit::of_rank(held),
        (Scope::Program, Some(held), Some(_)) => CpuLimit::of_program(held),
        (_, _, Some(cpus)) => CpuLimit::Attached(scope.clone(), cpus),
        _ => CpuLimit::None,
    };
    if *scope == Scope::Program {
        let inherited = sets[1..].iter().map(CounterSet::event_count).sum();
        run.notes.extend(inheritance::note_on_cost(inherited));
    }
    let locks = locks(context, events, &mut run.notes)?;
    Ok(Opened {
        rings,
        sets,
        locks,
        cpu_limit,
    })
}

fn locks(
    context: &RunContext,
    events: &[PreparedEvent],
    notes: &mut Vec<Diagnostic>,
) -> Result<[Option<MachineLock>; 2], Failure> {
    let is_rank = context.part.manifest().rank.is_some();
    let lock = |is_needed: bool, subject: &str| {
        (is_rank && is_needed)
            .then(|| MachineLock::new(context.part.result_path(), subject))
            .transpose()
            .map_err(limits::exhausted("agree with the other ranks"))
    };
    // Ranks may share the events out among themselves.
    let names = |is_uncore: bool| {
        let events = events.iter().map(|prepared| &prepared.event);
        let chosen = events.filter(|event| (event.kind == EventKind::Uncore) == is_uncore);
        Vec::from_iter(chosen.map(|event| &*event.name)).join(",")
    };
    let (uncore, system) = (
        names(true),
        format!("{} {:?}", names(false), context.recipe.cpus),
    );
    let locks = [
        lock(!uncore.is_empty(), &uncore)?,
        lock(context.recipe.scope == Scope::System, &system)?,
    ];
    notes.extend(locks.iter().any(Option::is_some).then(|| {
        diagnostic!(
            MachineWideEvent,
            "one rank at a time measures what belongs to a whole machine, so those figures hold only for all of its ranks together"
        )
    }));
    Ok(locks)
}
