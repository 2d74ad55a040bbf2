//! `pitot retry`

use pitot_record::retry::{self, Options};
use pitot_report::problem::Problem;

use crate::arguments::collection;

pub fn run(args: &collection::Retry) -> Result<u8, Problem> {
    let options = Options {
        yes: args.yes,
        force: args.force,
        quiet: args.quiet,
        command: &args.command,
    };
    retry::run(args.result.as_deref(), &options)
}
