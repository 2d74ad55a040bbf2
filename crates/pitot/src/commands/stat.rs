//! `pitot stat`

use pitot_record::Request;
use pitot_report::problem::Problem;

use crate::arguments::collection;

pub fn run(args: collection::Stat) -> Result<u8, Problem> {
    pitot_record::collect(Request {
        repeat: args.repeat.get(),
        ..args.common.into()
    })
}
