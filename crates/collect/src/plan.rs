//! Which events each launch will measure, with every group proved on this machine.

use pitot_events::{Catalogue, Event, EventKind, PlanOptions, Proof};
use pitot_result::{DataColumn, Diagnostic, Metric, Rate, Run, Scale, Setup, Stacks, diagnostic};

use crate::measure::prove_group;
use crate::prepare::{PreparedEvent, prepare};
use crate::{Failure, allocations, branches, data, limits, wait_events};

const MAX_RUNS: usize = 1000;

/// What the user wants measured.
pub struct PlanRequest {
    pub events: Vec<Event>,
    /// For events without a period of their own.
    pub rate: Rate,
    pub stacks: Stacks,
    /// It needs a sampled clock among the events.
    pub waits: bool,
    pub data: bool,
    pub branches: bool,
    /// It needs any sampled event.
    pub allocations: bool,
    pub multi_run: bool,
    pub repeat: usize,
    /// The samples a second to choose periods for.
    pub calibrate: Option<u64>,
    /// Those of the metrics to store, and each metric's name and inputs.
    pub metrics: Vec<Metric>,
    pub inputs: Vec<(String, Vec<usize>)>,
    pub notes: Vec<Diagnostic>,
    /// For a plan that will not be run: nothing is opened.
    pub offline: bool,
}

/// A run as it will be stored, and its events as they will be opened.
#[derive(Clone)]
pub struct PlannedRun {
    pub run: Run,
    pub(crate) events: Vec<PreparedEvent>,
}

#[derive(Default)]
pub struct Plan {
    pub event_names: Vec<String>,
    pub runs: Vec<PlannedRun>,
    /// Launches that only count, before the others.
    pub calibration: Vec<PlannedRun>,
    pub is_multiplexed: bool,
    /// What the planner took the CPU's counters to be, in words.
    pub counters: Vec<String>,
    pub notes: Vec<Diagnostic>,
    pub(crate) calibration_hz: u64,
    pub metrics: Vec<Metric>,
    pub scales: Vec<Scale>,
}

impl Plan {
    pub fn new(catalogue: &Catalogue, wanted: PlanRequest) -> Result<Self, Vec<Failure>> {
        let PlanRequest {
            mut events,
            rate,
            stacks,
            waits,
            data,
            branches,
            allocations,
            multi_run,
            repeat,
            calibrate,
            metrics,
            inputs,
            mut notes,
            offline,
        } = wanted;
        // Every event would seem to be at fault.
        if limits::lacks_descriptors() {
            return Err(vec![limits::out_of_descriptors(None)]);
        }
        if calibrate.is_some() {
            // A given period is then only a first guess, and needs no warning.
            events.iter_mut().for_each(|event| event.period = None);
        }
        let mut prepared = prepare(events, rate, offline, &mut notes)?;
        for own in prepared.iter_mut().filter(|own| data && !own.is_carried) {
            own.addresses = data::address_source(&own.event, own.rate);
        }
        if data && prepared.iter().all(|own| own.addresses.is_none()) {
            let failure = Failure::new("--data needs an event whose samples can have addresses");
            return Err(vec![failure.help(
                "add -e cpu-clock, page-faults, a watchpoint, or a precise event such as mem-loads",
            )]);
        }
        let mut events: Vec<Event> = prepared
            .iter()
            .map(|prepared| prepared.event.clone())
            .collect();
        let proof = (!offline).then_some(&prove_group as Proof);
        for names in catalogue.split_weak_groups(&mut events, proof) {
            let names = names.join(",");
            notes.push(diagnostic!(
                GroupSplit,
                "the weak group {{{names}}} does not fit the counters, so it is split",
                names
            ));
        }
        let together: Vec<_> = inputs.iter().map(|(_, inputs)| inputs.clone()).collect();
        let options = |multi_run| PlanOptions {
            multi_run,
            together: &together,
        };
        let plan = |multi_run| {
            let planned = catalogue.plan(&events, options(multi_run), proof);
            planned.map_err(|errors| errors.into_iter().map(Failure::from).collect::<Vec<_>>())
        };
        let mut planned = plan(multi_run)?;
        if planned.is_multiplexed && rate != Rate::Counted {
            // Sampled groups are scaled by their cycles, unless that would part a metric's inputs.
            let roomy = catalogue.plan_with_spare_counter(&events, options(multi_run), proof);
            if let Some(roomy) = roomy.filter(|roomy| roomy.split.len() <= planned.split.len()) {
                planned = roomy;
            }
        }
        if planned.runs.len().saturating_mul(repeat) > MAX_RUNS {
            let failure = Failure::new(format!("this would take more than {MAX_RUNS} launches"));
            return Err(vec![failure.help("ask for fewer events or repeats")]);
        }
        if !planned.split.is_empty() {
            let names: Vec<&str> = planned
                .split
                .iter()
                .map(|&metric| &*inputs[metric].0)
                .collect();
            let warning = diagnostic!(
                MetricInputsSplit,
                "the counters cannot hold all the inputs of these metrics at once: {metrics}",
                metrics = names.join(", ")
            );
            notes.push(warning.with_help("they are right if the program behaves steadily"));
        }

        let run = |planned: &pitot_events::Plan, index: usize, id: usize, is_counted: bool| {
            let groups = &planned.runs[index].groups;
            let mut members: Vec<usize> = groups.iter().flatten().copied().collect();
            members.sort_unstable();
            let position = |event: &usize| members.partition_point(|member| member < event);
            let own = |&member: &usize| PreparedEvent {
                rate: if is_counted {
                    Rate::Counted
                } else {
                    prepared[member].rate
                },
                event: Event {
                    pinned: planned.pinned.contains(&member),
                    ..events[member].clone()
                },
                // The members of a weak group that was split sample for themselves.
                is_carried: prepared[member].is_carried && events[member].leader_samples,
                addresses: prepared[member].addresses.filter(|_| !is_counted),
            };
            let events: Vec<_> = members.iter().map(own).collect();
            let positions = |is_one: fn(&PreparedEvent) -> bool| {
                Vec::from_iter((0..events.len()).filter(|&index| is_one(&events[index])))
            };
            let setup = Setup {
                pinned: positions(|prepared| prepared.event.pinned),
                carried: positions(|prepared| prepared.is_carried),
                spellings: events
                    .iter()
                    .map(|prepared| prepared.event.spelling.clone())
                    .collect(),
                groups: groups
                    .iter()
                    .map(|group| group.iter().map(position).collect())
                    .collect(),
                with_branches: None,
                takes_turns: planned.is_multiplexed,
                counts_instructions: planned.has_room_for_instructions,
                note_count: notes.len(),
                instructions_event: planned.runs[index].instructions.as_ref().map(position),
            };
            let stacks = if events.iter().all(|prepared| prepared.rate == Rate::Counted) {
                Stacks::None
            } else {
                stacks
            };
            let stored = events.iter().map(PreparedEvent::stored).collect();
            PlannedRun {
                run: Run {
                    setup,
                    notes: notes.clone(),
                    ..Run::pending(id as u32, stored, stacks)
                },
                events,
            }
        };
        let count = planned.runs.len();
        let mut runs: Vec<_> = (0..count)
            .map(|index| run(&planned, index, index + 1, false))
            .collect();
        let mut event_names = Vec::new();
        let mut has_latency = false;
        for PlannedRun { run, events } in &mut runs {
            has_latency |= data::add_latency(run, events);
        }
        if waits {
            let added = (runs.iter_mut()).find_map(|planned| wait_events::add_to(&mut planned.run));
            event_names = added.ok_or_else(|| {
                vec![Failure::new("--waits needs samples of a clock").help("add -e cpu-clock")]
            })?;
        }
        event_names.extend(events.iter().map(|event| event.name.clone()));
        event_names.extend(has_latency.then(|| DataColumn::LATENCY_EVENT.into()));
        if allocations {
            let add = |planned: &mut PlannedRun| allocations::events::add_to(&mut planned.run);
            let added = Vec::from_iter(runs.iter_mut().filter_map(add)).pop();
            let added = added.ok_or_else(|| {
                vec![Failure::new("--allocations needs a sampled event").help("add -e cpu-clock")]
            })?;
            // Reports lead with the first, which for `--data` must have addresses.
            let place = event_names.len() - if data { 0 } else { events.len() };
            event_names.splice(place..place, added);
        }
        if branches {
            event_names.extend(branches::add_to_first(&mut runs, offline).map_err(|it| vec![it])?);
        }
        for index in count..count * repeat {
            runs.push(runs[index % count].clone());
            runs[index].run.id = index as u32 + 1;
        }
        let mut calibration = Vec::new();
        if calibrate.is_some() {
            // Estimates will do for this, so one launch is enough if the events can take turns.
            let at_once = (count > 1
                && events
                    .iter()
                    .all(|event| event.kind != EventKind::Watchpoint))
            .then(|| plan(false).ok())
            .flatten();
            let counting = at_once.as_ref().unwrap_or(&planned);
            calibration.extend((0..counting.runs.len()).map(|index| run(counting, index, 0, true)));
        }
        let scale = |event: &Event| {
            event.scale.as_ref().map(|scale| Scale {
                event: event.name.clone(),
                factor: scale.factor,
                unit: scale.unit.clone(),
            })
        };
        Ok(Self {
            event_names,
            runs,
            calibration,
            is_multiplexed: planned.is_multiplexed,
            counters: planned.counters.clone(),
            calibration_hz: calibrate.unwrap_or(0),
            metrics,
            scales: events.iter().filter_map(scale).collect(),
            notes,
        })
    }
}
