//! The arguments of `pitot top`.

use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use pitot_analysis::parse_time;

use super::collection::{Stacks, Target, parse_duration};

const MIN_REFRESH: Duration = Duration::from_millis(50);
const SAMPLES: &str = "Samples";
const FILTERS: &str = "Filters";

#[derive(Args)]
pub struct Top {
    /// What a row stands for
    #[arg(
        long,
        value_enum,
        value_name = "KEY",
        default_value = "function",
        ignore_case = true
    )]
    pub by: By,
    /// Order the rows by their totals, with all that they call
    #[arg(long)]
    pub total: bool,
    /// How often to show new figures
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = parse_refresh)]
    pub refresh: Duration,
    /// How far back the figures reach; 0 for one refresh
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_time)]
    pub window: Duration,
    /// Stop after this long
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub duration: Option<Duration>,
    /// Show only N rows [default: all on the screen, and 15 in a printed table]
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
    /// Print a table at each refresh, as is done anyway without a terminal
    #[arg(long)]
    pub stdio: bool,

    /// What to sample; may be repeated [default: cycles, or cpu-clock without hardware counters]
    #[arg(short, long = "event", value_name = "EVENT,...", help_heading = SAMPLES)]
    pub events: Vec<String>,
    /// Samples a second for each event [default: 997, but a fixed period for a hardware event]
    #[arg(short = 'F', long, value_name = "HZ", conflicts_with = "period", help_heading = SAMPLES)]
    pub frequency: Option<NonZeroU64>,
    /// Take a sample every N events (nanoseconds for a clock)
    #[arg(short = 'c', long, value_name = "N", help_heading = SAMPLES)]
    pub period: Option<NonZeroU64>,
    /// How to find each sample's callers
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = SAMPLES)]
    pub stacks: Stacks,
    /// Bytes of stack to copy for each sample, up to 65528 [default: as many as the rings allow]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(8..=65536), help_heading = SAMPLES)]
    pub stack_size: Option<u32>,

    #[command(flatten)]
    pub target: Target,

    /// Only samples taken in this function itself; may be repeated
    #[arg(long, value_name = "NAME", help_heading = FILTERS)]
    pub function: Vec<String>,
    /// Only samples taken in this executable or library; may be repeated
    #[arg(long, value_name = "NAME|PATH", help_heading = FILTERS)]
    pub module: Vec<String>,
    /// Only this thread, by name or id; may be repeated
    #[arg(long, value_name = "NAME|TID", help_heading = FILTERS)]
    pub thread: Vec<String>,
    /// Only this process, by name or id; may be repeated
    #[arg(long, value_name = "NAME|PID", help_heading = FILTERS)]
    pub process: Vec<String>,
    /// Leave out the samples taken in the kernel
    #[arg(short = 'K', long, conflicts_with = "hide_user", help_heading = FILTERS)]
    pub hide_kernel: bool,
    /// Leave out all others
    #[arg(short = 'U', long, help_heading = FILTERS)]
    pub hide_user: bool,

    /// Replace the recording once it has so many stacks, frames and tasks
    #[arg(long, hide = true, default_value_t = 400_000)]
    pub max_entries: usize,
    /// Be the process that cleans up if `top` is killed
    #[arg(long, hide = true)]
    pub guard: Option<PathBuf>,

    /// The program to run, and its arguments [default: the whole system]
    #[arg(value_name = "PROGRAM", trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum By {
    Function,
    Module,
    Thread,
    Process,
}

fn parse_refresh(text: &str) -> Result<Duration, String> {
    let time = Some(parse_time(text)?).filter(|time| *time >= MIN_REFRESH);
    time.ok_or_else(|| "give 50ms or more".into())
}
