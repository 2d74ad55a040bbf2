//! The collector's failures, as the user sees them.

use pitot_collect::Failure;
use pitot_report::message::Message;
use pitot_report::problem::Problem;

pub fn problem(failure: Failure) -> Problem {
    Problem::from(Message {
        text: failure.message,
        notes: failure.notes,
        help: failure.help,
    })
    .with_status(failure.exit_status)
}

pub fn problems(failures: Vec<Failure>) -> Problem {
    Vec::from_iter(failures.into_iter().map(problem)).into()
}
