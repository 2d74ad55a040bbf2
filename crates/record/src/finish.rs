//! What the user sees while a collection runs, and when it is over.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use pitot_collect::{Progress, Recorded};
use pitot_export::printable;
use pitot_report::output::Format;
use pitot_report::problem::{Problem, WRAPPER_FAILURE};
use pitot_report::{load, message, numbers, summary};
use pitot_resolve::Resolver;
use pitot_result::{Rank, Rate};
use tempfile::TempDir;

use crate::{counts, failure};

#[derive(Default)]
pub struct Summary {
    pub is_quiet: bool,
    pub format: Format,
    pub rank: Option<Rank>,
    /// Of a rank that shares no result, and so speaks for itself.
    pub own_rank: Option<u32>,
    /// Holds a result that is not to be kept.
    pub scratch: Option<TempDir>,
    /// What to name the finished result from.
    pub debug_dirs: Vec<PathBuf>,
}

/// Whole lines, and no bar, because the program writes to the same terminal.
pub fn progress(is_quiet: bool, is_open_ended: bool) -> Box<dyn Fn(Progress)> {
    Box::new(move |progress| match progress {
        Progress::Notice(text) => message::note(text),
        _ if is_quiet => {}
        Progress::Started if is_open_ended => {
            message::note("collecting; ^C or `pitot control stop` ends it")
        }
        Progress::Started => {}
        Progress::Logged { entry, outlook } => {
            let outlook = outlook.filter(|_| io::stderr().is_terminal());
            let outlook = outlook.map(|(done, left)| {
                format!(
                    " [{:.0}% done, about {} left]",
                    100.0 * done,
                    rough_time(left.as_secs())
                )
            });
            let line = format!(
                "{} pitot: {}{}\n",
                numbers::date(entry.unix_ms),
                printable(&entry.text),
                outlook.unwrap_or_default()
            );
            message::to_stderr(line.as_bytes());
        }
    })
}

fn rough_time(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{} s", seconds.max(1)),
        120..7200 => format!("{} min", seconds / 60),
        _ => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}

/// Returns once the program has ended: with its status, unless pitot itself has failed.
pub fn finish(mut recorded: Recorded, summary: Summary) -> Result<u8, Problem> {
    failure::problems(recorded.failures.clone()).report();
    let mut summarised = Ok(());
    match (recorded.result.clone(), summary.rank) {
        _ if summary.is_quiet && summary.debug_dirs.is_empty() => {}
        (None, _) if summary.is_quiet => {}
        (None, _) => message::note("the collection was ended before it had anything to keep"),
        // The failure has said that it is gone.
        (Some(path), _) if !recorded.failures.is_empty() && !path.exists() => {}
        (Some(path), None) => summarised = summarise(&path, &summary),
        (Some(path), Some(rank)) if rank.index == 0 => {
            // A launcher ends a job only when a failed rank has exited.
            pitot_collect::wait_for_other_ranks(&path, rank, || {
                recorded.was_signalled() || recorded.has_failed()
            });
            summarised = summarise(&path, &summary);
        }
        (Some(_), Some(_)) => {}
    }
    let summarised = summarised.map_err(|problem| problem.failing_with(WRAPPER_FAILURE).report());
    let (is_quiet, rank) = (summary.is_quiet, summary.rank);
    drop(summary);
    if let Some(pid) = recorded.running_program()
        && (!is_quiet || recorded.was_signalled())
        && rank.is_none_or(|rank| rank.index == 0)
    {
        let way_out = if recorded.was_signalled() {
            format!("`kill {}` ends pitot alone", std::process::id())
        } else {
            "--kill would end it".into()
        };
        let finished = if recorded.result.is_some() {
            "the result is finished; "
        } else {
            ""
        };
        message::note(&format!(
            "{finished}waiting for the program (pid {pid}) to end; {way_out}"
        ));
    }
    let status = recorded.wait();
    match summarised {
        Err(status) => Err(Problem::reported(status)),
        Ok(()) if recorded.failures.is_empty() => Ok(status),
        Ok(()) => Err(Problem::reported(status)),
    }
}

fn summarise(path: &Path, summary: &Summary) -> Result<(), Problem> {
    if !summary.debug_dirs.is_empty()
        && let Err(problem) = Resolver::new(&summary.debug_dirs, None).resolve(path)
    {
        // The recording itself stands, and so does the program's status.
        problem.report();
    }
    if summary.is_quiet {
        return Ok(());
    }
    let result = load::open(Some(path))?;
    let mut events = result.parts[0]
        .manifest
        .runs
        .iter()
        .flat_map(|run| &run.events);
    match summary.format != Format::Table || events.all(|event| event.rate == Rate::Counted) {
        true => counts::print(
            &result,
            summary.format,
            summary.scratch.is_none(),
            summary.own_rank,
        ),
        false => summary::print(path),
    }
}
