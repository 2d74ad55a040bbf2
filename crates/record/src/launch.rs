//! Plans a collection and launches it, for `record` and `stat`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pitot_collect::{JobRank, Options, Plan, PlanRequest};
use pitot_events::Catalogue;
use pitot_report::output::Format;
use pitot_report::problem::{Problem, WRAPPER_FAILURE};
use pitot_result::{Diagnostic, Rate, Recipe, Scope, Stacks};

use crate::breakdown::{self, Split};
use crate::events::{self, EventChoice};
use crate::finish::{self, Summary};
use crate::{dry_run, failure};

pub struct Request {
    pub catalogue: Catalogue,
    pub events: EventChoice,
    pub rate: Rate,
    /// If hardware events get periods of their own, how many times the usual ones.
    pub period_factor: Option<f64>,
    pub stacks: Stacks,
    pub multi_run: bool,
    pub repeat: usize,
    /// For counts.
    pub split: Split,
    /// The frequency that calibration aims at.
    pub calibrate: Option<u64>,
    pub recipe: Recipe,
    pub command: Vec<OsString>,
    pub output: Option<PathBuf>,
    /// Where to look for debug files once the result is finished.
    pub debug_dirs: Vec<PathBuf>,
    pub dry_run: bool,
    /// Plans for a CPU model, and opens nothing.
    pub offline: bool,
    pub quiet: bool,
    pub format: Format,
    pub warnings: Vec<Diagnostic>,
}

fn refusal(what: &str, help: &str) -> Problem {
    Problem::new(what, help).with_status(WRAPPER_FAILURE)
}

fn check_split(split: Split, scope: &Scope, runs: usize) -> Result<(), Problem> {
    match scope {
        _ if runs > 1 => Err(refusal(
            &format!("-I and --per-thread split one run, and this takes {runs}"),
            "leave out --repeat and --multi-run",
        )),
        Scope::System if split.is_by_thread => Err(refusal(
            "the whole system's counters know no threads",
            "name a program or a process (-p); or run `pitot record -a`, and then `pitot report --by thread`",
        )),
        Scope::Program if split.is_by_thread && split.interval.is_some() => Err(refusal(
            "a launched program's threads tell their counts only as they end, and so not for each interval",
            "leave out -I or --per-thread, or attach with -p",
        )),
        _ => Ok(()),
    }
}

/// Gives the status to exit with.
pub fn collect(request: Request) -> Result<u8, Problem> {
    let (catalogue, offline) = (request.catalogue, request.offline);
    if !request.dry_run && !catalogue.is_for_this_machine() {
        return Err(refusal(
            "--cpu-model names another CPU than this machine's",
            "add --dry-run to see the plan for it, or leave it out",
        ));
    }
    if request.output.as_deref() == Some(Path::new("-")) {
        return Err(refusal(
            "a result is a directory, and cannot go to standard output",
            "leave out -o; `pitot script` and `pitot export` then write the newest result there",
        ));
    }
    pitot_resolve::check_debug_dirs("--debug-dir", &request.debug_dirs)
        .map_err(|problem| problem.with_status(WRAPPER_FAILURE))?;
    let is_counted = request.rate == Rate::Counted;
    let mut chosen = events::choose(&catalogue, &request.events, is_counted, offline)
        .map_err(|problem| problem.with_status(WRAPPER_FAILURE))?;
    let mut notes = chosen.notes;
    if let Some(factor) = request.period_factor {
        for event in &mut chosen.events {
            event.period = event
                .period
                .or(pitot_collect::default_period(event, factor));
        }
    } else if matches!(request.rate, Rate::Frequency(_)) && request.calibrate.is_none() {
        notes.extend(pitot_collect::note_on_frequency(&chosen.events));
    }
    notes.extend(request.warnings);
    let wanted = PlanRequest {
        events: chosen.events,
        rate: request.rate,
        stacks: request.stacks,
        waits: request.events.waits,
        data: request.events.data,
        branches: request.events.branches,
        allocations: request.events.allocations,
        multi_run: request.multi_run,
        repeat: request.repeat,
        calibrate: request.calibrate,
        metrics: chosen.metrics,
        inputs: chosen.inputs,
        notes,
        offline,
    };
    let plan = Plan::new(&catalogue, wanted).map_err(failure::problems)?;
    let is_split = request.split != Split::default();
    if is_split {
        check_split(request.split, &request.recipe.scope, plan.runs.len())?;
    }
    if request.dry_run {
        return dry_run::print(&plan, request.format).map(|()| 0);
    }
    let is_open_ended = request.command.is_empty() && request.recipe.timing.duration.is_none();
    if plan.runs.len() > 1 && is_open_ended {
        return Err(refusal(
            &format!(
                "this takes {} runs, and nothing would end the first",
                plan.runs.len()
            ),
            "give each a --duration",
        ));
    }

    let is_kept = !is_counted || request.output.is_some();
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
    let index = rank.as_ref().map(|rank| rank.rank.index);
    let own_rank = index.filter(|_| !is_kept);
    let rank = rank.filter(|_| is_kept);
    let output = request.output.or_else(|| {
        scratch
            .as_ref()
            .map(|scratch| scratch.path().join("counts"))
    });
    let summary = Summary {
        // One CSV holds one table.
        is_quiet: request.quiet || (is_split && request.format == Format::Csv),
        format: request.format,
        rank: rank.as_ref().map(|rank| rank.rank),
        own_rank,
        scratch,
        debug_dirs: request.debug_dirs,
    };
    let options = Options {
        command: request.command,
        recipe: request.recipe,
        output,
        is_kept,
        rank,
        breakdown: is_split.then(|| breakdown::new(request.split, &plan, request.format, index)),
    };
    let recorded = pitot_collect::record(
        plan,
        options,
        finish::progress(
            request.quiet || request.format != Format::Table,
            is_open_ended,
        ),
    )
    .map_err(failure::problem)?;
    finish::finish(recorded, summary)
}
