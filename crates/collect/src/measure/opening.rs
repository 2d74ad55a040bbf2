//! Opens all that a run needs of the kernel: its rings, and its events where they belong.

use pitot_events::EventKind;
use pitot_result::{Diagnostic, Rate, Run, Scope, diagnostic};

use super::bounds::Bounds;
use super::counters::{Opener, Task};
use super::pace::Pacer;
use super::place::Place;
use super::rings::{Load, Rings};
use super::turn::Turn;
use super::{Stage, attach, inheritance};
use crate::launch::Program;
use crate::prepare::PreparedEvent;
use crate::{Failure, cpuset, host};

pub(super) struct Opened {
    pub rings: Option<Rings>,
    /// The uncore's, and then the others.
    pub places: Vec<Place>,
    /// For the uncore's place, and for the others.
    pub turns: [Option<Turn>; 2],
    pub bounds: Bounds,
}

pub(super) fn open(
    stage: &Stage,
    run: &mut Run,
    events: &[PreparedEvent],
    program: Option<&Program>,
) -> Result<Opened, Failure> {
    let (recipe, scope) = (&stage.recipe, &stage.recipe.scope);
    let online: Vec<u32> = host::online_cpus();
    let chosen = recipe.cpus.as_ref().or(stage.bound_cpus.as_ref());
    let is_sampled = events.iter().any(|prepared| prepared.rate != Rate::Counted);
    let has_core_types = events
        .iter()
        .filter(|prepared| prepared.event.kind != EventKind::Uncore)
        .flat_map(|prepared| &prepared.event.encodings)
        .any(|encoding| encoding.cpus.is_some());
    let is_by_cpu = is_sampled || has_core_types || chosen.is_some() || *scope == Scope::System;
    let cpuset = (is_by_cpu && chosen.is_none())
        .then(|| cpuset::narrower_than(&online, scope))
        .flatten();
    let cpus = chosen.or(cpuset.as_ref()).unwrap_or(&online);

    let rates = Vec::from_iter(events.iter().map(|event| event.peak_rate() as usize));
    let load = Load {
        rates: &rates,
        stacks: run.stacks,
        stack_bytes: recipe.stack_bytes,
        sharers: stage.sharers,
    };
    let rings = is_sampled.then(|| Rings::map(cpus, load)).transpose()?;
    let pacer = (is_sampled && run.setup.takes_turns)
        .then(|| Pacer::choose(events, &run.setup.groups))
        .flatten();
    let opener = Opener {
        events,
        setup: &run.setup,
        stacks: run.stacks,
        rings: rings.as_ref(),
        cpus: is_by_cpu.then_some(cpus),
        times_each_cpu: has_core_types || chosen.is_some() || cpuset.is_some(),
        measures_work: run.id == 0
            || stage.part.manifest().runs.len() > 1
            || stage.bound_cpus.is_some(),
        pacer: pacer.as_ref(),
    };
    let held = program.map(|program| Task::Held {
        pid: program.pid().as_raw(),
        starts_on: recipe.timing.delay.is_zero() && !recipe.timing.starts_paused,
    });
    let places = match (scope, held) {
        (Scope::Program, Some(held)) => opener.open(held),
        (Scope::Processes(pids), _) => attach::attach(&opener, pids, &online, &mut run.notes),
        _ => opener.open(Task::Any),
    };
    let with_uncore =
        places.and_then(|places| Ok([opener.open_uncore()?].into_iter().chain(places).collect()));
    let places: Vec<Place> = with_uncore.map_err(|refusal| opener.explain(refusal))?;

    let bounds = match (scope, held, cpuset) {
        (Scope::Program, Some(held), _) if stage.bound_cpus.is_some() => Bounds::of_rank(held),
        (Scope::Program, Some(held), Some(_)) => Bounds::of_program(held),
        (_, _, Some(cpus)) => Bounds::Attached(scope.clone(), cpus),
        _ => Bounds::None,
    };
    if *scope == Scope::Program {
        let inherited = places[1..].iter().map(Place::event_count).sum();
        run.notes.extend(inheritance::note_on_cost(inherited));
    }
    let turns = turns(stage, events, &mut run.notes)?;
    Ok(Opened {
        rings,
        places,
        turns,
        bounds,
    })
}

fn turns(
    stage: &Stage,
    events: &[PreparedEvent],
    notes: &mut Vec<Diagnostic>,
) -> Result<[Option<Turn>; 2], Failure> {
    let is_rank = stage.part.manifest().rank.is_some();
    let turn = |is_needed: bool, subject: &str| {
        (is_rank && is_needed)
            .then(|| Turn::new(stage.part.result_path(), subject))
            .transpose()
            .map_err(Failure::exhausted("agree with the other ranks"))
    };
    // Ranks may share the events out among themselves.
    let names = |is_uncore: bool| {
        let events = events.iter().map(|prepared| &prepared.event);
        let chosen = events.filter(|event| (event.kind == EventKind::Uncore) == is_uncore);
        Vec::from_iter(chosen.map(|event| &*event.name)).join(",")
    };
    let (uncore, system) = (
        names(true),
        format!("{} {:?}", names(false), stage.recipe.cpus),
    );
    let turns = [
        turn(!uncore.is_empty(), &uncore)?,
        turn(stage.recipe.scope == Scope::System, &system)?,
    ];
    notes.extend(turns.iter().any(Option::is_some).then(|| {
        diagnostic!(
            MachineWideEvent,
            "one rank at a time measures what belongs to a whole machine, so those figures hold only for all of its ranks together"
        )
    }));
    Ok(turns)
}
