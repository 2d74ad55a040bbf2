//! What `list`, `verify`, `pack` and `unpack` say of a result.

use pitot_result::{Condition, Error, Inspection, Transfer, diagnostic};

use crate::problem::{Problem, fail_with};
use crate::{message, numbers};

/// The verdict on a result, in a few words.
pub fn describe(result: &Inspection) -> String {
    let samples = numbers::grouped(result.samples);
    let mut text = match result.condition {
        Condition::Unreadable => return "unreadable".into(),
        _ if !result.damage.is_empty() => format!("damaged, {samples} samples survive"),
        Condition::Partial if !result.missing_ranks.is_empty() => {
            format!("partial, {samples} samples")
        }
        Condition::Complete => format!("ok, {samples} samples"),
        Condition::Partial => format!("ok, {samples} samples from a recording that did not finish"),
        Condition::Recording => format!("ok so far, {samples} samples and still recording"),
    };
    match result.source_files {
        0 => {}
        1 => text += ", 1 source file",
        files => text += &format!(", {files} source files"),
    }
    text
}

/// That is no damage, since a job may run only some of its ranks under pitot.
pub fn warn_of_missing_ranks(result: &Inspection) {
    if result.condition == Condition::Partial && !result.missing_ranks.is_empty() {
        let ranks = pitot_analysis::numbered("rank", &result.missing_ranks);
        let warning = diagnostic!(
            RanksMissing,
            "{path} lacks {ranks}",
            path = result.location.path().display(),
            ranks
        );
        let help = "if it is a copy, copy every part-N directory; if not, look in the job's output";
        message::warnings(&[warning.with_help(help)]);
    }
}

/// Fails unless every result arrived whole, so that no script takes a damaged copy for a good one.
pub fn report_transfer(verb: &str, transfer: Transfer) -> Result<(), Problem> {
    let mut failures = transfer.faults;
    for arrival in transfer.arrived {
        let copy = arrival.inspection;
        message::progress(&format!(
            "{verb} {} as {}: {}",
            arrival.from.display(),
            copy.location.path().display(),
            describe(&copy)
        ));
        // Each is named, so that nobody sends a file without knowing it.
        for source in arrival.added_sources {
            message::progress(&format!("  with {}", source.display()));
        }
        warn_of_missing_ranks(&copy);
        failures.extend(copy.damage);
    }
    message::warnings(&transfer.notes);
    failures.extend(
        transfer
            .left_out
            .iter()
            .map(Error::to_diagnostic)
            .map(|mut note| {
                note.message = format!("not {verb}: {}", note.message);
                note
            }),
    );
    fail_with(failures)
}
