//! `pitot record` and `pitot stat`

use std::num::NonZeroU64;
use std::os::unix::ffi::OsStrExt;

use pitot_collect::{DEFAULT_FREQUENCY, JobRank, Options, Plan, Wanted};
use pitot_result::{Note, OsText, Rate, Recipe, Scope, Stacks, Timing};

use super::super::args::{self, Common};
use super::finish::{self, Summary};
use super::{dry_run, events};
use crate::arguments::Format;
use crate::problem::{Problem, WRAPPER_FAILURE};

/// Where the two commands differ.
struct Manner {
    rate: Rate,
    /// If hardware events get periods of their own, how many times the usual ones.
    period_factor: Option<f64>,
    stacks: Stacks,
    stack_bytes: Option<u32>,
    infers: bool,
    runtime_flags: Vec<String>,
    repeat: usize,
    calibrate: Option<u64>,
}

pub fn record(args: args::Record) -> Result<u8, Problem> {
    let interval = args.interval.map(|interval| interval.as_secs_f64());
    let hz = (args.frequency.map(NonZeroU64::get))
        .or(interval.map(|seconds| seconds.recip().round() as u64))
        .unwrap_or(DEFAULT_FREQUENCY);
    let period = args.period.filter(|_| !args.calibrate);
    let manner = Manner {
        rate: period.map_or(Rate::Frequency(hz), |period| Rate::Period(period.get())),
        period_factor: (args.frequency.is_none() && period.is_none())
            .then(|| interval.map_or(1.0, |seconds| seconds * 1e3)),
        stacks: match args.stacks {
            args::Stacks::Auto => Stacks::Auto,
            args::Stacks::Fp => Stacks::Fp,
            args::Stacks::Dwarf => Stacks::Dwarf,
            args::Stacks::None => Stacks::None,
        },
        stack_bytes: args.stack_size,
        infers: matches!(args.stacks, args::Stacks::Auto) && !args.no_infer,
        runtime_flags: args.runtimes.flags(),
        repeat: 1,
        calibrate: args.calibrate.then_some(hz),
    };
    collect(args.common, &manner)
}

pub fn stat(args: args::Stat) -> Result<u8, Problem> {
    let manner = Manner {
        rate: Rate::Counted,
        period_factor: None,
        stacks: Stacks::None,
        stack_bytes: None,
        infers: false,
        runtime_flags: Vec::new(),
        repeat: args.repeat.get(),
        calibrate: None,
    };
    collect(args.common, &manner)
}

fn refusal(what: &str, help: &str) -> Problem {
    Problem::new(what, help).with_status(WRAPPER_FAILURE)
}

fn collect(args: Common, manner: &Manner) -> Result<u8, Problem> {
    let catalogue = args.catalogue.open();
    if !args.dry_run && !catalogue.is_for_this_machine() {
        return Err(refusal(
            "--cpu-model names another CPU than this machine's",
            "add --dry-run to see the plan for it, or leave it out",
        ));
    }
    let is_counted = manner.rate == Rate::Counted;
    let on_paper = args.dry_run && args.catalogue.cpu_model.is_some();
    let mut chosen = events::choose(&catalogue, &args, is_counted, on_paper)
        .map_err(|problem| problem.with_status(WRAPPER_FAILURE))?;
    let mut notes = chosen.notes;
    if let Some(factor) = manner.period_factor {
        for event in &mut chosen.events {
            event.period = event
                .period
                .or(pitot_collect::default_period(event, factor));
        }
    } else if matches!(manner.rate, Rate::Frequency(_)) && manner.calibrate.is_none() {
        notes.extend(pitot_collect::note_on_frequency(&chosen.events));
    }
    let scope = scope(&args, &mut notes);
    let wanted = Wanted {
        events: chosen.events,
        rate: manner.rate,
        stacks: manner.stacks,
        multi_run: args.multi_run,
        repeat: manner.repeat,
        calibrate: manner.calibrate,
        metrics: chosen.metrics,
        inputs: chosen.inputs,
        notes,
        on_paper,
    };
    let plan = Plan::new(&catalogue, wanted)?;
    if args.dry_run {
        return dry_run::print(&plan, args.format).map(|()| 0);
    }
    if plan.runs.len() > 1 && args.command.is_empty() && args.duration.is_none() {
        return Err(refusal(
            &format!(
                "this takes {} runs, and nothing would end the first",
                plan.runs.len()
            ),
            "give each a --duration",
        ));
    }

    let tables = args
        .catalogue
        .tables
        .directory()
        .and_then(|tables| std::path::absolute(tables).ok());
    let recipe = Recipe {
        scope,
        cpus: args.cpus.map(|cpus| cpus.0),
        timing: Timing {
            delay: args.delay.unwrap_or_default(),
            duration: args.duration,
            starts_paused: args.paused,
            kills_program: args.kill,
            outlasts_program: args.outlast,
        },
        stack_bytes: manner.stack_bytes,
        infers: manner.infers,
        event_tables: tables.map(|tables| OsText::from_bytes(tables.as_os_str().as_bytes())),
        runtime_flags: manner.runtime_flags.clone(),
        ..Recipe::default()
    };
    let is_kept = !is_counted || args.output.is_some();
    let scratch = (!is_kept)
        .then(|| tempfile::TempDir::with_prefix("pitot-stat-"))
        .transpose()
        .map_err(|error| {
            refusal(
                &format!("cannot make a place for the counts: {error}"),
                "set TMPDIR to a directory that you can write to, or give -o",
            )
        })?;
    // With nothing kept, each rank prints its own counts.
    let rank = JobRank::from_environment();
    let own_rank = rank
        .as_ref()
        .filter(|_| !is_kept)
        .map(|rank| rank.rank.index);
    let rank = rank.filter(|_| is_kept);
    let output = args.output.or_else(|| {
        scratch
            .as_ref()
            .map(|scratch| scratch.path().join("counts"))
    });
    let summary = Summary {
        is_quiet: args.quiet,
        format: args.format,
        rank: rank.as_ref().map(|rank| rank.rank),
        own_rank,
        scratch,
    };
    let is_open_ended = args.command.is_empty() && args.duration.is_none();
    let options = Options {
        command: args.command,
        recipe,
        output,
        is_kept,
        rank,
    };
    let recorded = pitot_collect::record(
        plan,
        options,
        finish::progress(args.quiet || args.format != Format::Table, is_open_ended),
    )?;
    finish::finish(recorded, summary)
}

fn scope(args: &Common, notes: &mut Vec<Note>) -> Scope {
    if !args.pids.is_empty() {
        Scope::Processes(args.pids.clone())
    } else if args.all || (args.cpus.is_some() && args.command.is_empty()) {
        Scope::System
    } else if args.cpus.is_none() {
        Scope::Program
    } else if pitot_collect::sees_whole_system() {
        Scope::System
    } else {
        notes.push(Note::new("only the program is measured on the chosen CPUs, because this user may not profile the whole system"));
        Scope::Program
    }
}
