//! `amplxe-cl` and `vtune`

mod actions;
mod analysis;
mod collect;
mod knobs;
mod options;
mod report;
mod result_name;
mod source_object;
mod strategy;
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
                                             threading, locksandwaits, concurrency, io,
                                             memory-consumption
  -collect-with runsa|runss [OPTIONS] [--] PROGRAM
      -knob event-config=EVENT:sa=N,...|?  -knob sampling-mode=sw|hw  -knob sampling-interval=MS
      -knob enable-stack-collection=true|false  -duration SECONDS|unlimited  -start-paused
      -resume-after SECONDS  -target-pid PID  -target-process NAME  -analyze-system  -cpu-mask CPUS
      -app-working-dir DIR  -allow-multiple-runs  -return-app-exitcode  -no-summary
      -knob stack-size=BYTES  -strategy NAME:notrace:trace,...
      -dry-run [-cpu-model ID]               show the plan, and launch nothing
  -command pause|resume|stop|cancel|status|mark
  -report summary|hotspots|wait-time|hw-events|top-down|callstacks|gprof-cc
      -group-by NAME,...|?  -column TITLE,...|?  -filter NAME=VALUE  -time-filter BEGIN:END  -limit N
      -sort-desc TITLE  -sort-asc TITLE  -show-as values|samples|percent
      -format text|csv|html  -csv-delimiter comma|tab|semicolon|TEXT  -report-output FILE
      -source-object function=NAME  -source-search-dir DIR
  -import PERF_DATA
  -finalize

  -search-dir DIR       name the code from the debug files and binaries under DIR
  -r, -result-dir DIR   [default: r@@@{at} to collect, and the highest-numbered here to read]
  -q, -quiet            do not print the equivalent pitot command
";

pub fn run(words: Vec<OsString>, runner: Runner) -> Result<u8, Problem> {
    let mut console = Console::default();
    let options = Options::parse(words, &mut console)?;
    console.is_quiet = options.is_on("quiet");
    if options.is_on("help") {
        return print(HELP).map(|()| 0);
    } else if options.is_on("version") {
        return print_version().map(|()| 0);
    }
    match (
        actions::choose(&options, &mut console)?,
        options.program.first(),
    ) {
        ("collect" | "collect-with", _) => collect::run(&options, runner, &mut console),
        (action, Some(word)) => Err(Problem::new(
            format!(
                "-{action} runs no program, so `{}` has no meaning",
                word.display()
            ),
            "name a result with -r",
        )),
        ("report", _) => report::run(&options, &mut console).map(|()| 0),
        ("command", _) => command(&options, runner, &console),
        ("import", _) => import(&options, runner, &mut console),
        _ => finalize(&options, runner, &mut console),
    }
}

fn import(options: &Options, runner: Runner, console: &mut Console) -> Result<u8, Problem> {
    refuse_closed_format(options.value("import").unwrap_or_default().as_ref())?;
    let (search_dirs, result) = (
        options.search_dirs(console),
        result_name::for_writing(options, "")?,
    );
    let resolve = search_dirs.to_call(result.path());
    let mut call = Call::new("import");
    call.args(options.value("import"))
        .option("-o", result.path());
    // Its summary would lack the names.
    let status = runner.run(console, call.args(resolve.as_ref().map(|_| "--quiet")))?;
    resolve.map_or(Ok(status), |call| runner.run(console, &call))
}

/// But for its names, a result is final once it is written, so all that is left is to check it.
fn finalize(options: &Options, runner: Runner, console: &mut Console) -> Result<u8, Problem> {
    let result = result_name::for_reading(options)?;
    if let Some(call) = options.search_dirs(console).to_call(&result) {
        runner.run(console, &call)?;
    }
    runner.run(console, Call::new("verify").arg(result))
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
