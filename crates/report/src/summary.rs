//! What `record` says when it is done: the hottest code, what it suggests, and what to run next.

use std::path::Path;

use pitot_analysis::{Filter, Key, Parallel};

use crate::problem::Problem;
use crate::report::{Options, Report};
use crate::{load, message, one_page, output, shell};

const SUMMARY_ROWS: usize = 10;

/// On stderr, because stdout is the program's.
pub fn print(path: &Path) -> Result<(), Problem> {
    let result = load::open(Some(path))?;
    let keys = [Key::FUNCTION];
    let profile = load::load(&result, &Filter::default(), &keys)?;
    let options = Options {
        keys: &keys,
        order: profile.default_order(),
        tree: None,
        min_percent: 0.0,
        max_rows: SUMMARY_ROWS,
        shows_callers: false,
        prefers_metrics: true,
        has_findings: true,
        is_summary: true,
    };
    let mut text = b"\n".to_vec();
    let width = output::stderr_width();
    let is_openmp_or_mpi = |it: &Parallel| it.ranks > 0 || !it.regions.is_empty();
    // Their hottest functions are those in which they spin.
    let written = match profile.parallel.as_ref().is_some_and(is_openmp_or_mpi) {
        true => one_page::write_text(&result, &profile, &profile.summary(), width, &mut text),
        false => Report::new(&result, &profile, options).write_table(width, &mut text),
    };
    written.map_err(|error| Problem::writing("the summary", &error))?;
    text.push(b'\n');
    message::to_stderr(&text);
    message::warnings(&profile.overview.all_warnings());
    if !profile.cells.is_empty() {
        let path = shell::path_argument(path);
        message::to_stderr(format!("Next: pitot report {path}, or pitot view {path}\n").as_bytes());
    }
    Ok(())
}
