//! `pitot stat`

use pitot_report::problem::Problem;
use pitot_result::{Rate, Stacks};

use crate::arguments::collection;
use crate::collection::launch::{Settings, collect};

pub fn run(args: collection::Stat) -> Result<u8, Problem> {
    let settings = Settings {
        rate: Rate::Counted,
        period_factor: None,
        stacks: Stacks::None,
        stack_bytes: None,
        infers: false,
        runtime_flags: Vec::new(),
        repeat: args.repeat.get(),
        calibrate: None,
    };
    collect(args.common, &settings)
}
