//! `pitot record`

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::ValueEnum;

use crate::problem::{Problem, WRAPPER_FAILURE};

#[derive(clap::Args)]
pub struct Args {
    /// What to sample, such as cycles, page-faults or mem:0x404060/8:w; may be repeated
    /// [default: cycles, or cpu-clock without hardware counters]
    #[arg(short, long = "event", value_name = "EVENT,...")]
    events: Vec<String>,
    /// Samples a second for each event [default: 997]
    #[arg(short = 'F', long, value_name = "HZ", conflicts_with = "period")]
    frequency: Option<NonZeroU64>,
    /// Take a sample every N events (nanoseconds for a clock); EVENT:sa=N sets it for one event
    #[arg(short = 'c', long, value_name = "N")]
    period: Option<NonZeroU64>,
    /// How to find each sample's callers
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    stacks: Stacks,
    /// Bytes of stack to copy for each sample, up to 65528 [default: as many as the rings allow]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(8..=65536))]
    stack_size: Option<u32>,
    /// Where to put the result; never overwritten [default: pitot-000, pitot-001, ...]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
    /// The program to run, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Stacks {
    /// Unwind tables, then frame pointers past the end of the stack copy
    #[default]
    Auto,
    /// Frame pointers: cheapest, for code that was built with them
    Fp,
    /// Unwind tables alone
    Dwarf,
    /// Only the sampled instruction
    None,
}

#[cfg(target_os = "linux")]
pub fn run(args: Args) -> Result<u8, Problem> {
    use pitot_collect::{DEFAULT_FREQUENCY, Options};
    use pitot_events::Catalogue;
    use pitot_result::{Rate, Stacks as Stored};

    use crate::output::{message, summary};

    let rate = match args.period {
        Some(period) => Rate::Period(period.get()),
        None => Rate::Frequency(args.frequency.map_or(DEFAULT_FREQUENCY, NonZeroU64::get)),
    };
    let catalogue = Catalogue::for_this_machine(None);
    let prepared = if args.events.is_empty() {
        pitot_collect::prepare_default(&catalogue, rate)?
    } else {
        let events = catalogue
            .resolve(&args.events)
            .map_err(|errors| Problem::from(errors).with_status(WRAPPER_FAILURE))?;
        pitot_collect::prepare(events, rate)?
    };
    let stacks = match args.stacks {
        Stacks::Auto => Stored::Auto,
        Stacks::Fp => Stored::Fp,
        Stacks::Dwarf => Stored::Dwarf,
        Stacks::None => Stored::None,
    };
    let options = Options {
        command: args.command,
        output: args.output,
        stacks,
        stack_bytes: args.stack_size,
    };
    let mut recorded = pitot_collect::record(prepared, options)?;

    if let Some(failure) = recorded.failure.clone() {
        Problem::from(failure).report();
    }
    let summarised = if args.quiet {
        Ok(())
    } else {
        summary::print(&recorded.result)
    };
    let summary_status =
        summarised.map_err(|problem| problem.with_status(WRAPPER_FAILURE).report());
    if let Some(pid) = recorded.running_program() {
        message::note(&format!(
            "collection has ended; waiting for the program (pid {pid}), which runs on; a further signal ends pitot alone"
        ));
    }
    let status = recorded.wait();
    Ok(summary_status.err().unwrap_or(status))
}

#[cfg(not(target_os = "linux"))]
pub fn run(_: Args) -> Result<u8, Problem> {
    Err(Problem::new(
        "collection needs Linux",
        "record on a Linux machine, and copy the result here",
    )
    .with_status(WRAPPER_FAILURE))
}
