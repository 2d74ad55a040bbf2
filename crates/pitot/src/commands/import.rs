//! `pitot import`

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pitot_import::{Input, Options};
use pitot_report::problem::{Problem, USAGE};
use pitot_report::{message, summary};
use signal_hook::consts::SIGINT;

#[derive(clap::Args)]
pub struct Args {
    /// What `perf record` wrote, or - for standard input
    #[arg(value_name = "PERF_DATA", default_value = "perf.data")]
    input: PathBuf,
    /// Where to put the result; never overwritten [default: pitot-000, pitot-001, ...]
    #[arg(short, long, value_name = "RESULT")]
    output: Option<PathBuf>,
    /// Look for the recorded binaries here first, by their full paths or their names
    #[arg(long, value_name = "DIR")]
    symfs: Option<PathBuf>,
    /// A copy of the recorded kernel's /proc/kallsyms
    #[arg(long, value_name = "FILE")]
    kallsyms: Option<PathBuf>,
    /// Find the data that samples of time touch, as `record --data` does; needs --call-graph dwarf
    #[arg(long)]
    data: bool,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(args: Args) -> Result<(), Problem> {
    if let Some(symfs) = args.symfs.as_ref().filter(|symfs| !symfs.is_dir()) {
        let what = format!("{} is not a directory", symfs.display());
        return Err(Problem::new(
            what,
            "give --symfs the directory that holds the recorded binaries",
        ));
    }
    // Each mapped file is held open, and a whole system maps thousands. Without more
    // descriptors, a warning names the files that could not be opened.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let input = match args.input.as_os_str() == "-" {
        true => read_standard_input()?,
        false => Input::open(&args.input).map_err(problem)?,
    };
    let options = Options {
        symfs: args.symfs,
        kallsyms: args.kallsyms,
        data: args.data,
        build_id_cache: (std::env::var_os("PERF_BUILDID_DIR").map(PathBuf::from))
            .or_else(|| Some(std::env::home_dir()?.join(".debug"))),
    };
    let imported =
        pitot_import::import(&input, args.output.as_deref(), &options).map_err(problem)?;
    if args.quiet {
        return Ok(());
    }
    imported.skipped.iter().for_each(|text| message::note(text));
    summary::print(&imported.result)
}

fn read_standard_input() -> Result<Input, Problem> {
    if io::stdin().is_terminal() {
        let help = "name a file, or use `perf record -o - PROGRAM | pitot import -`";
        return Err(Problem::new("standard input is a terminal", help).with_status(USAGE));
    }
    // Ctrl-C is how a user ends perf, and its samples are nowhere else. A second one ends pitot.
    let next_signal_ends = Arc::new(AtomicBool::new(false));
    let _ = signal_hook::flag::register_conditional_default(SIGINT, next_signal_ends.clone())
        .and_then(|_| signal_hook::flag::register(SIGINT, next_signal_ends.clone()));
    let input = Input::from_stream("standard input", io::stdin().lock());
    next_signal_ends.store(true, Ordering::SeqCst);
    input.map_err(problem)
}

fn problem(error: pitot_import::Error) -> Problem {
    Problem::new(error.to_string(), error.help())
}
