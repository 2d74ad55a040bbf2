//! Sets a run up, has it supervised, and gathers how it went.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use pitot_ingest::{AllocationRing, IttRing};
use pitot_result::{Diagnostic, LogWriter, Rate, Recipe, Run, Scope, Stacks, diagnostic};

use super::breakdown::Splitter;
use super::context::RunContext;
use super::cpu_time::{CpuMeter, Exits};
use super::extra_events::{Gate, oversampling};
use super::open::{Opened, open};
use super::sampler::{self, Sampler, Source};
use super::supervisor::{End, Supervisor};
use super::switch::Switch;
use super::totals;
use super::waits::Edges;
use super::window::Window;
use crate::host::{self, RecordClock};
use crate::launch::Program;
use crate::prepare::PreparedEvent;
use crate::{Failure, allocations, attr, limits, sys, wait_events};

/// After a signal most programs end at once, and then the result can say how.
const EXIT_GRACE: Duration = Duration::from_millis(500);

/// A run that has ended, with its outcome and notes filled in. Its program may not have.
pub(crate) struct Measured {
    pub end: End,
    pub program: Option<Program>,
    /// Yet to be finished.
    pub log: Option<LogWriter>,
    pub failure: Option<Failure>,
    pub ended_in_delay: bool,
}

/// Run 0 is for calibration, and leaves no log. An error means that nothing was launched.
pub(crate) fn measure(
    context: &mut RunContext,
    run: &mut Run,
    events: &[PreparedEvent],
    on_start: &dyn Fn(),
) -> Result<Measured, Failure> {
    let launcher = context.launcher.as_ref();
    let is_sampled = events.iter().any(|prepared| prepared.rate != Rate::Counted);
    let mut program = launcher
        .map(|launcher| Program::hold(launcher, is_sampled || run.id == 0, &context.signals))
        .transpose()?;
    let Opened {
        rings,
        sets,
        locks,
        cpu_limit,
    } = open(context, run, events, program.as_ref())?;
    let (uncore, others) = sets.split_at(1);
    let mut switches = Vec::from_iter(
        [uncore, others]
            .into_iter()
            .zip(locks)
            .map(|(sets, lock)| Switch::new(sets, lock)),
    );
    let attached = match &context.recipe.scope {
        Scope::Processes(pids) => pids.clone(),
        Scope::Program | Scope::System => Vec::new(),
    };
    let targets: Vec<_> = attached
        .iter()
        .filter_map(|&pid| host::task_stat(pid))
        .collect();
    if targets.is_empty() && !attached.is_empty() {
        return Err(Failure::new("the process has ended").help("attach to one that is running"));
    }

    let launched = (program.as_ref()).filter(|_| context.recipe.scope == Scope::Program);
    let launched = launched.map(|program| program.pid().as_raw() as u32);
    let breakdown = context.breakdown.clone();
    let splitter = (breakdown.as_deref())
        .map(|wanted| Splitter::new(wanted, &sets, events, launched))
        .transpose()?;

    let copies = rings.iter().flat_map(|rings| &rings.stack_bytes);
    run.stack_bytes = copies
        .copied()
        .filter(|&bytes| bytes > 0)
        .min()
        .unwrap_or(0);
    let mut log = (run.id > 0)
        .then(|| context.part.start_run(run))
        .transpose()?;
    let clock = RecordClock::new();
    let (start_ns, started) = (clock.now_ns(), Instant::now());
    let (mut sampler, exits) = (None, Arc::new(Exits::default()));
    let extra_events = Arc::new(Gate::default());
    let edges = wait_events::of(run).map(|_| Arc::new(Edges::new(clock)));
    let timing = context.recipe.timing;
    let heap_edges = allocations::events::of(run).map(|_| Arc::new(Edges::new(clock)));
    let all_edges = Vec::from_iter(edges.iter().chain(&heap_edges).map(Arc::as_ref));
    (all_edges.iter()).for_each(|edges| edges.set(timing.delay.is_zero() && !timing.starts_paused));
    if let Some(rings) = rings
        && let Some(log) = log.take()
    {
        let is_inherited = context.recipe.scope != Scope::System;
        // If only some runs saw the short tasks, the ratios of their events would be wrong.
        let is_like_the_others =
            (context.part.manifest().runs.iter()).all(|other| other.events == run.events);
        let oversampling = (is_inherited && is_like_the_others)
            .then(|| oversampling(events, run, &rings, extra_events.clone()))
            .flatten();
        let source = Source {
            rings,
            sets: &sets,
            attached: &attached,
            clock,
            start_ns,
            infers: context.recipe.infers,
            is_inherited,
            oversampling,
            edges: edges.clone(),
            heap: (heap_edges.clone())
                .and_then(|edges| Some((allocation_ring(context, run, clock)?, edges))),
            events,
            runtimes: context.runtimes.clone(),
            exits: exits.clone(),
            itt: (context.itt_ring.clone())
                .map(|file| IttRing::new(file, clock.namespace_offset_ns)),
        };
        let messages = context.sender.clone();
        sampler = Some(on_prompt_thread(|| {
            Sampler::start(source, run, log, messages)
        })??);
    }
    let mut meter = CpuMeter::new(launched.into_iter().chain(attached).collect());
    let mut window = Window::new(&context.recipe.timing, started.elapsed());
    if window.update(started.elapsed()) == Some(true) {
        switches.iter_mut().for_each(Switch::start);
        extra_events.set(true);
        meter.set(true, None);
    }
    let load = (program.as_ref()).and_then(|program| super::queueing::Start::now(program.pid()));
    program.as_mut().map(Program::release).transpose()?;
    on_start();

    let supervisor = Supervisor {
        context,
        run,
        program: program.as_mut(),
        targets,
        switches,
        extra_events: &extra_events,
        edges: all_edges,
        meter: &mut meter,
        window: &mut window,
        started,
        second_switch: None,
        splitter,
    };
    let ((end, elapsed), mut failure) = on_prompt_thread(|| supervisor.supervise()).map_or_else(
        |failure| ((End::WriteFailed, started.elapsed()), Some(failure)),
        |ended| (ended, None),
    );
    if let (End::Signalled(_), Some(program)) = (&end, &mut program) {
        while program.try_wait().is_none() && started.elapsed() < elapsed + EXIT_GRACE {
            thread::sleep(Duration::from_millis(5));
        }
    }

    let mut outcome = totals::read(&sets, events);
    outcome.duration_ns = elapsed.as_nanos() as u64;
    if let Some(own) = run
        .setup
        .instructions_event
        .and_then(|index| outcome.totals.get(index))
    {
        outcome.instructions = own.counted.filter(|_| own.share.is_none());
    }
    let left_running = matches!((&end, &context.recipe.scope), (End::Exited, Scope::Program))
        && others
            .first()
            .and_then(|set| set.tracker.as_ref())
            .is_some_and(|tracker| !tracker.has_no_tasks());
    if let Some(sampler) = sampler {
        let ingested;
        (log, ingested) = sampler.finish(run, &mut outcome.totals);
        failure = failure.or(ingested.err());
        totals::share_losses(&mut outcome.totals, events);
    }
    if let Some(ended) = program.as_mut().and_then(Program::try_wait) {
        outcome.exit = Some(ended.exit.clone());
        outcome.queued = load.and_then(|load| load.finish(ended));
        if context.recipe.scope == Scope::Program {
            (outcome.user_ns, outcome.system_ns) = (ended.user_ns, ended.system_ns);
        }
    }
    run.notes.extend(left_running.then(|| {
        diagnostic!(
            TasksNotMeasured,
            "processes that the program started were still running when it ended, and are not sampled after that"
        )
            .with_help("keep them in the foreground, or attach to them with -p")
    }));
    let was_always_on = window.stored().is_empty();
    let escape = cpu_limit.note_on_escape(others, was_always_on);
    let may_have_run_elsewhere = escape.is_some() || context.recipe.cpus.is_some();
    run.notes.extend(escape);
    run.notes
        .extend(explain_end(&end, &window, &context.recipe, elapsed));
    let is_whole_program =
        was_always_on && context.recipe.scope == Scope::Program && outcome.exit.is_some();
    outcome.cpu_time = meter.finish(&outcome, is_whole_program, &exits);
    if may_have_run_elsewhere {
        totals::narrow_reach(&mut outcome);
    }
    run.notes
        .extend(outcome.cpu_time.and_then(|time| exits.note(time)));
    let time_on = window.time_on(elapsed);
    run.notes
        .extend(totals::add_times(&mut outcome, events, time_on));
    run.windows = window.stored();
    run.outcome = Some(outcome);
    let ended_in_delay = matches!(end, End::Exited) && window.is_in_delay();
    Ok(Measured {
        end,
        program,
        log,
        failure,
        ended_in_delay,
    })
}

fn allocation_ring(context: &RunContext, run: &Run, clock: RecordClock) -> Option<AllocationRing> {
    let stack_bytes = match run.stacks {
        Stacks::None => 0,
        _ => (context.recipe.stack_bytes).unwrap_or(AllocationRing::MAX_STACK_BYTES),
    };
    let (file, offset_ns) = (context.allocation_ring.clone()?, clock.namespace_offset_ns);
    Some(AllocationRing::new(
        file,
        attr::ARCH,
        stack_bytes,
        offset_ns,
    ))
}

/// Not the main thread, whose priority the next launch would inherit.
fn on_prompt_thread<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Failure> {
    thread::scope(|scope| {
        let supervisor = thread::Builder::new()
            .name("pitot-supervise".into())
            .spawn_scoped(scope, || {
                sys::thread::ask_for_prompt_wakeups();
                work()
            });
        supervisor
            .map_err(limits::exhausted("start a thread"))?
            .join()
            .map_err(|_| sampler::bug())
    })
}

fn explain_end(
    end: &End,
    window: &Window,
    recipe: &Recipe,
    elapsed: Duration,
) -> Option<Diagnostic> {
    let (seconds, delay) = (elapsed.as_secs_f64(), recipe.timing.delay.as_secs_f64());
    let what = match end {
        End::Signalled(signal) => format!("collection was ended by {signal} after {seconds:.2} s"),
        End::Exited => format!("the program ended after {seconds:.2} s"),
        End::Asked(_) => format!("collection was stopped after {seconds:.2} s"),
        End::DurationOver | End::WriteFailed => return None,
    };
    let time_on = window.time_on(elapsed).as_secs_f64();
    match (end, recipe.timing.duration) {
        _ if window.is_in_delay() => Some(
            diagnostic!(
                NothingMeasured,
                "{what}, before the delay of {delay} s was over, so nothing was measured",
                what,
                delay
            )
            .with_help("shorten --delay"),
        ),
        _ if !window.has_been_on() => Some(
            diagnostic!(
                NothingMeasured,
                "{what}, and collection was paused all the time",
                what
            )
            .with_help(
                "resume it with `pitot control resume` or __itt_resume(), or leave out --paused",
            ),
        ),
        (End::Exited, Some(duration)) if time_on < 0.98 * duration.as_secs_f64() => {
            Some(diagnostic!(
                EndedEarly,
                "{what}, when {time_on:.2} s of the {duration} s duration had been measured",
                what,
                time_on,
                duration = duration.as_secs_f64()
            ))
        }
        (End::Signalled(_), _) => Some(diagnostic!(EndedEarly, "{what}", what)),
        _ => None,
    }
}
