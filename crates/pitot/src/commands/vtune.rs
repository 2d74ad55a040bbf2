//! `pitot vtl`, `amplxe-cl`, `vtune` and `ActivityController`

use std::ffi::OsString;

use pitot_report::problem::{FAILURE, Problem};
use pitot_vtune::{Runner, amplxe, controller, vtl};

#[derive(clap::Subcommand)]
pub enum Tool {
    /// Take the arguments of VTune's vtl, which its -help lists
    Vtl { words: Vec<OsString> },
    /// Take the arguments of VTune's amplxe-cl, which its -help lists
    AmplxeCl { words: Vec<OsString> },
    /// Take the arguments of VTune's vtune, which its -help lists
    Vtune { words: Vec<OsString> },
    /// Take the arguments of VTune's ActivityController
    #[command(name = "ActivityController")]
    ActivityController { words: Vec<OsString> },
}

pub fn run(tool: Tool, runner: Runner) -> Result<u8, Problem> {
    let status = match tool {
        Tool::Vtl { words } => vtl::run(words, runner).map(|()| 0),
        Tool::AmplxeCl { words } | Tool::Vtune { words } => amplxe::run(words, runner),
        Tool::ActivityController { words } => controller::run(&words, runner).map(|()| 0),
    };
    status.map_err(|problem| problem.failing_with(FAILURE))
}
