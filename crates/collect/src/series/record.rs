//! Starts a new collection.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use pitot_result::{
    Command, Manifest, OsText, PartWriter, Recipe, Scope, Secrets, diagnostic, unix_now_ms,
};

use super::session::{Launch, Progress, Recorded, Session, SignalWatch};
use super::{JobRank, calibrate, provenance};
use crate::launch::{self, Environment, Stdin};
use crate::measure::{Breakdown, check_descriptors, check_targets};
use crate::plan::Plan;
use crate::sys::perf::{ANY_TASK, PerfEvent};
use crate::{Failure, attr, cpuset, diagnose, host};

pub struct Options {
    /// Empty if only running processes or the system are measured.
    pub command: Vec<OsString>,
    /// Has the scope, the CPUs, the timing and the switches; the rest is filled in.
    pub recipe: Recipe,
    pub output: Option<PathBuf>,
    /// If not, `output` is a place that the caller will remove.
    pub is_kept: bool,
    pub rank: Option<JobRank>,
    pub breakdown: Option<Breakdown>,
}

/// An error means that the program never ran, and no result is left.
pub fn record(
    mut plan: Plan,
    options: Options,
    progress: Box<dyn Fn(Progress)>,
) -> Result<Recorded, Failure> {
    let Options {
        command,
        mut recipe,
        output,
        is_kept,
        rank,
        breakdown,
    } = options;
    let watched = SignalWatch::new()?;
    let machine = host::machine();
    let online: Vec<u32> = machine.cpus.iter().map(|cpu| cpu.id).collect();
    let tasks = check_scope(&mut recipe, &online)?;
    let launches = plan.runs.len() + plan.calibration.len();
    if rank.is_some() && launches > 1 {
        return Err(Failure::new("one rank of a job cannot launch its program again")
            .help("leave out --multi-run, --calibrate and --repeat, or put pitot outside: `pitot record --multi-run -- mpirun ...`"));
    }
    // Ranks that each took a ring on every CPU of a big machine would run out of locked memory.
    let is_sharing = rank.as_ref().is_some_and(|rank| rank.on_this_machine > 1)
        && recipe.scope == Scope::Program
        && recipe.cpus.is_none();
    let bound_cpus = is_sharing
        .then(host::allowed_cpus)
        .flatten()
        .filter(|cpus| cpus.len() < online.len());
    let cpuset = cpuset::narrower_than(&online, &recipe.scope);
    let cpu_count = recipe
        .cpus
        .as_ref()
        .or(bound_cpus.as_ref())
        .or(cpuset.as_ref())
        .unwrap_or(&online)
        .len();
    let is_sampled = plan.runs.iter().any(|planned| {
        planned
            .events
            .iter()
            .any(|prepared| prepared.peak_rate() > 0)
    });
    let max_events = plan
        .runs
        .iter()
        .map(|planned| {
            let setup = &planned.run.setup;
            // Each group that takes turns may count cycles too.
            planned.run.events.len() + usize::from(setup.takes_turns) * setup.groups.len()
        })
        .max()
        .unwrap_or(0);
    check_descriptors(max_events, tasks, if is_sampled { cpu_count } else { 1 })?;

    let program = command.first().and_then(|name| launch::find_program(name));
    if program.as_deref().is_some_and(launch::gains_privilege) && recipe.scope == Scope::Program {
        let note = diagnostic!(
            PrivilegedProgram,
            "the program is set-user-ID or set-group-ID, and the kernel takes the events away from such a program"
        )
            .with_help("run it as the user that it would become, or profile the whole system with -a");
        plan.runs
            .iter_mut()
            .for_each(|planned| planned.run.notes.push(note.clone()));
    }
    recipe.program = program.as_deref().and_then(launch::fingerprint);
    if plan.runs.len() > 1 {
        recipe.wrapped = launch::fingerprint_code(command.get(1..).unwrap_or_default());
    }
    recipe.input = launch::describe_stdin();
    let text = |path: &Path| OsText::from_bytes(path.as_os_str().as_bytes());
    let stored_command = Command {
        arguments: provenance::texts(&command),
        directory: std::env::current_dir().ok().as_deref().map(text),
    };
    let job = rank.as_ref().map_or_else(
        || format!("{}:{}:{}", machine.host, std::process::id(), unix_now_ms()),
        |rank| rank.job.clone(),
    );
    // Ranks cannot agree on the next free number without a lock.
    let output = output.or_else(|| rank.as_ref().map(|_| format!("pitot-job-{job}").into()));
    let runs = plan
        .runs
        .iter()
        .map(|planned| planned.run.clone())
        .collect();
    let environment: Environment = std::env::vars_os().collect();
    let variables = environment.iter();
    let mut manifest = Manifest {
        secrets: Secrets::in_environment(
            variables.map(|(name, value)| (name.as_bytes(), value.as_bytes())),
        ),
        rank: rank.as_ref().map(|rank| rank.rank),
        recipe: Some(recipe.clone()),
        metrics: plan.metrics,
        scales: plan.scales,
        ..Manifest::new(job, stored_command, machine, plan.event_names, runs)
    };
    manifest.mask();
    recipe.seal = provenance::seal(&manifest);
    manifest.recipe = Some(recipe.clone());

    let stdin = if launches > 1 && !command.is_empty() {
        Stdin::repeatable()?
    } else {
        Stdin::Untouched
    };
    let part = PartWriter::create(output.as_deref(), manifest)?;
    if is_kept && rank.is_none() && !matches!(recipe.scope, Scope::Processes(_)) {
        // Without these, `retry` uses its own environment and asks for the command.
        let _ = provenance::keep(
            part.manifest(),
            part.result_path(),
            (plan.runs.len() > 1 && recipe.scope == Scope::Program).then_some(&environment),
            part.manifest().masked.then_some(&command),
        );
    }
    let launch = Launch {
        command,
        environment,
        stdin,
    };
    let mut session = Session::open(watched, part, recipe, launch, is_kept, progress)?;
    session.context.bound_cpus = bound_cpus;
    session.context.cpuset = cpuset;
    session.context.breakdown = breakdown.map(Into::into);
    session.context.sharers = rank.map_or(1, |rank| rank.on_this_machine);
    session.is_verbose = launches > 1;
    if !plan.calibration.is_empty()
        && let Err(failure) = calibrate::calibrate(
            &mut session,
            plan.calibration,
            plan.calibration_hz,
            &mut plan.runs,
        )
    {
        return Err(session.abandon(failure));
    }
    session.run_all(plan.runs)
}

pub fn sees_whole_system() -> bool {
    PerfEvent::open(
        &attr::dummy(),
        ANY_TASK,
        host::online_cpus().first().copied(),
        None,
    )
    .is_ok()
}

/// Gives the number of tasks that events will be opened on.
fn check_scope(recipe: &mut Recipe, online: &[u32]) -> Result<usize, Failure> {
    let Some(&first) = online.first() else {
        return Err(
            Failure::new("cannot find this machine's CPUs in /sys/devices/system/cpu")
                .help("mount sysfs at /sys"),
        );
    };
    if let Some(cpu) = recipe
        .cpus
        .iter()
        .flatten()
        .find(|cpu| !online.contains(cpu))
    {
        return Err(
            Failure::new(format!("this machine has no CPU {cpu} online"))
                .help("/sys/devices/system/cpu/online lists those that are"),
        );
    }
    match &mut recipe.scope {
        Scope::Program => Ok(1),
        Scope::Processes(pids) => {
            let threads;
            (*pids, threads) = check_targets(pids, recipe.takes_children)?;
            Ok(threads)
        }
        Scope::System => match PerfEvent::open(&attr::dummy(), ANY_TASK, Some(first), None) {
            Ok(_) => Ok(1),
            Err(Errno::EACCES | Errno::EPERM) => Err(Failure::new("this user may not profile the whole system")
                .note(format!("kernel.perf_event_paranoid is {}", diagnose::paranoid()))
                .help("name a program or a process (-p) of your own, run as root, or ask for `sysctl kernel.perf_event_paranoid=0`")),
            Err(errno) => Err(diagnose::refused_helper(errno)),
        },
    }
}
