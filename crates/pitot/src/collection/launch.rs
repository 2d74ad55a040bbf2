//! Plans a collection and launches it, for `record` and `stat`.

use std::os::unix::ffi::OsStrExt;

use pitot_collect::{JobRank, Options, Plan, Wanted};
use pitot_report::problem::{Problem, WRAPPER_FAILURE};
use pitot_result::{Diagnostic, OsText, Rate, Recipe, Scope, Stacks, Timing, diagnostic};

use super::finish::{self, Summary};
use super::{dry_run, events, failure};
use crate::arguments::Format;
use crate::arguments::collection::Common;

/// Where the two commands differ.
pub struct Settings {
    pub rate: Rate,
    /// If hardware events get periods of their own, how many times the usual ones.
    pub period_factor: Option<f64>,
    pub stacks: Stacks,
    pub stack_bytes: Option<u32>,
    pub infers: bool,
    pub runtime_flags: Vec<String>,
    pub repeat: usize,
    pub calibrate: Option<u64>,
}

fn refusal(what: &str, help: &str) -> Problem {
    Problem::new(what, help).with_status(WRAPPER_FAILURE)
}

pub fn collect(args: Common, settings: &Settings) -> Result<u8, Problem> {
    let catalogue = args.catalogue.open();
    if !args.dry_run && !catalogue.is_for_this_machine() {
        return Err(refusal(
            "--cpu-model names another CPU than this machine's",
            "add --dry-run to see the plan for it, or leave it out",
        ));
    }
    let is_counted = settings.rate == Rate::Counted;
    let on_paper = args.dry_run && args.catalogue.cpu_model.is_some();
    let mut chosen = events::choose(&catalogue, &args, is_counted, on_paper)
        .map_err(|problem| problem.with_status(WRAPPER_FAILURE))?;
    let mut notes = chosen.notes;
    if let Some(factor) = settings.period_factor {
        for event in &mut chosen.events {
            event.period = event
                .period
                .or(pitot_collect::default_period(event, factor));
        }
    } else if matches!(settings.rate, Rate::Frequency(_)) && settings.calibrate.is_none() {
        notes.extend(pitot_collect::note_on_frequency(&chosen.events));
    }
    let scope = scope(&args, &mut notes);
    let wanted = Wanted {
        events: chosen.events,
        rate: settings.rate,
        stacks: settings.stacks,
        multi_run: args.multi_run,
        repeat: settings.repeat,
        calibrate: settings.calibrate,
        metrics: chosen.metrics,
        inputs: chosen.inputs,
        notes,
        on_paper,
    };
    let plan = Plan::new(&catalogue, wanted).map_err(failure::problems)?;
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
        stack_bytes: settings.stack_bytes,
        infers: settings.infers,
        event_tables: tables.map(|tables| OsText::from_bytes(tables.as_os_str().as_bytes())),
        runtime_flags: settings.runtime_flags.clone(),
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
    )
    .map_err(failure::problem)?;
    finish::finish(recorded, summary)
}

fn scope(args: &Common, notes: &mut Vec<Diagnostic>) -> Scope {
    if !args.pids.is_empty() {
        Scope::Processes(args.pids.clone())
    } else if args.all || (args.cpus.is_some() && args.command.is_empty()) {
        Scope::System
    } else if args.cpus.is_none() {
        Scope::Program
    } else if pitot_collect::sees_whole_system() {
        Scope::System
    } else {
        notes.push(diagnostic!(
            ProgramOnly,
            "only the program is measured on the chosen CPUs, because this user may not profile the whole system"
        ));
        Scope::Program
    }
}
