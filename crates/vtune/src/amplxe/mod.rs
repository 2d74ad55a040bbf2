//! `amplxe-cl` and `vtune`

mod analysis;
mod collect;
mod options;
mod report;
mod result_name;
mod summary;

use std::ffi::OsString;

use pitot_report::problem::Problem;

use self::options::Options;
use crate::call::Call;
use crate::console::{Console, print, print_version};
use crate::machine;
use crate::runner::Runner;
use crate::values::{one_of, refuse_closed_format};

const HELP: &str = "\
pitot, taking the arguments of VTune's amplxe-cl and vtune. `pitot --help` shows its own.

  -collect ANALYSIS [OPTIONS] [--] PROGRAM   hotspots, advanced-hotspots, general-exploration,
                                             uarch-exploration, memory-access, hpc-performance,
                                             threading, locksandwaits, concurrency, io
  -collect-with runsa|runss [OPTIONS] [--] PROGRAM
      -knob event-config=EVENT:sa=N,...|?  -knob sampling-mode=sw|hw  -knob sampling-interval=MS
      -knob enable-stack-collection=true|false  -duration SECONDS|unlimited  -start-paused
      -resume-after SECONDS  -target-pid PID  -target-process NAME  -analyze-system  -cpu-mask CPUS
      -app-working-dir DIR  -allow-multiple-runs  -return-app-exitcode  -no-summary
      -dry-run [-cpu-model ID]               show the plan, and launch nothing
  -command pause|resume|stop|cancel|status|mark
  -report summary|hotspots|wait-time|hw-events|top-down|callstacks
      -group-by NAME,...  -column TITLE,...  -filter NAME=VALUE  -time-filter BEGIN:END  -limit N
      -sort-desc TITLE  -sort-asc TITLE  -show-as values|samples|percent
      -format text|csv  -csv-delimiter comma|tab|semicolon|TEXT  -report-output FILE
  -import PERF_DATA

  -r, -result-dir DIR   [default: r@@@{at} to collect, and the highest-numbered here to read]
  -q, -quiet            do not print the equivalent pitot command
";

const ACTIONS: [&str; 6] = [
    "collect",
    "collect-with",
    "command",
    "report",
    "import",
    "finalize",
];

pub fn run(words: Vec<OsString>, runner: Runner) -> Result<u8, Problem> {
    let mut console = Console::default();
    let options = Options::parse(words, &mut console)?;
    console.is_quiet = options.is_on("quiet");
    if options.is_on("help") {
        return print(HELP).map(|()| 0);
    } else if options.is_on("version") {
        return print_version().map(|()| 0);
    }
    let actions: Vec<&str> = ACTIONS
        .into_iter()
        .filter(|action| options.text(action).is_some())
        .collect();
    match (&actions[..], options.program.first()) {
        (["collect" | "collect-with"], _) => collect::run(&options, runner, &mut console),
        ([action], Some(word)) => Err(Problem::new(
            format!(
                "-{action} runs no program, so `{}` has no meaning",
                word.display()
            ),
            "name a result with -r",
        )),
        (["report"], _) => report::run(&options, &mut console).map(|()| 0),
        (["command"], _) => command(&options, runner, &console),
        (["import"], _) => {
            refuse_closed_format(options.value("import").unwrap_or_default().as_ref())?;
            let result = result_name::for_writing(&options, "")?;
            runner.run(
                &console,
                Call::new("import")
                    .args(options.value("import"))
                    .option("-o", result.path()),
            )
        }
        // A result is final once it is written, so all that is left is to check it.
        (["finalize"], _) => runner.run(
            &console,
            Call::new("verify").arg(result_name::for_reading(&options)?),
        ),
        _ => Err(Problem::new(
            format!("one action is needed, and {} were given", actions.len()),
            "give -collect, -collect-with, -command or -report; -help lists the options",
        )),
    }
}

fn command(options: &Options, runner: Runner, console: &Console) -> Result<u8, Problem> {
    let same =
        ["pause", "resume", "stop", "cancel", "status", "mark"].map(|action| (action, action));
    let action = one_of(
        "-command",
        &options.text("command").unwrap_or_default(),
        &[&same[..], &[("detach", "stop")]].concat(),
    )?;
    let means_own = options.value("result-dir").is_none() && machine::is_inside_collection();
    let result = result_name::for_control(options).filter(|_| !means_own);
    runner.run(console, Call::new("control").arg(action).args(result))
}
