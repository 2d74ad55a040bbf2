//! The arguments of the commands that collect.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, ValueEnum};
use pitot_analysis::parse_time;

use super::Format;
use super::catalogue::CatalogueArgs;
use super::runtimes::RuntimeArgs;

#[derive(Args)]
pub struct Record {
    #[command(flatten)]
    pub common: Common,
    /// Also record the time that threads are blocked or have no CPU, and what they wait for
    #[arg(long, conflicts_with_all = ["all", "cpus"], help_heading = EVENTS)]
    pub waits: bool,
    /// Also record the data that each sample touches, for --by data and --by cache-line
    #[arg(long, help_heading = EVENTS)]
    pub data: bool,
    /// Also record each sample's last branches, for mispredictions, loops' trips and --to llvm
    #[arg(long, help_heading = EVENTS)]
    pub branches: bool,
    /// Also record the bytes that are allocated, and held at the peak; loads a library into the program
    #[arg(long, conflicts_with_all = ["all", "cpus", "pids"], help_heading = EVENTS)]
    pub allocations: bool,
    /// Run the program N times, for reports of their mean, and for `diff` to know their noise
    #[arg(long, value_name = "N", default_value = "1", help_heading = EVENTS)]
    pub repeat: NonZeroUsize,
    /// Samples a second for each event [default: 997, but a fixed period for a hardware event]
    #[arg(short = 'F', long, value_name = "HZ", conflicts_with = "period", help_heading = SAMPLES)]
    pub frequency: Option<NonZeroU64>,
    /// About this much CPU time between samples, such as 250us; periods of hardware events stay fixed
    #[arg(long, value_name = "TIME", value_parser = parse_interval, conflicts_with_all = ["frequency", "period"], help_heading = SAMPLES)]
    pub interval: Option<Duration>,
    /// Take a sample every N events (nanoseconds for a clock); EVENT:sa=N sets it for one event
    #[arg(short = 'c', long, value_name = "N", help_heading = SAMPLES)]
    pub period: Option<NonZeroU64>,
    /// Launch the program once more, first, to choose fixed periods that give the rate
    #[arg(long, help_heading = SAMPLES)]
    pub calibrate: bool,
    /// How to find each sample's callers
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = SAMPLES)]
    pub stacks: Stacks,
    /// Bytes of stack to copy for each sample, up to 65528 [default: as many as the rings allow]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(8..=65536), help_heading = SAMPLES)]
    pub stack_size: Option<u32>,
    /// Cut a stack that is deeper than its copy, rather than look for its outer frames in the running program
    #[arg(long, help_heading = SAMPLES)]
    pub no_infer: bool,
    /// When the result is finished, name its code from the debug files under DIR; may be repeated
    #[arg(long, value_name = "DIR", help_heading = SAMPLES)]
    pub debug_dir: Vec<PathBuf>,
    /// Leave the processes of this name, but not their children, out of every report; may be repeated
    #[arg(long, value_name = "NAME", help_heading = WHERE)]
    pub skip_process: Vec<String>,
    #[command(flatten)]
    pub runtimes: RuntimeArgs,
}

#[derive(Args)]
pub struct Stat {
    #[command(flatten)]
    pub common: Common,
    /// Count N times, and give each mean with its 95 % interval
    #[arg(long, short, value_name = "N", default_value = "1", help_heading = EVENTS)]
    pub repeat: NonZeroUsize,
    /// Also count the first and the last level of cache; twice and thrice add more, as for perf
    #[arg(long, short, action = ArgAction::Count, help_heading = EVENTS)]
    pub detailed: u8,
    /// Also print the counts of each interval of so many milliseconds; 2s has a unit of its own
    #[arg(short = 'I', long, value_name = "MS", value_parser = parse_milliseconds, help_heading = SPLIT)]
    pub interval_print: Option<Duration>,
    /// Stop after N such intervals, and end a launched program
    #[arg(long, value_name = "N", requires = "interval_print", conflicts_with = "duration", help_heading = SPLIT)]
    pub interval_count: Option<NonZeroU32>,
    /// Also print each thread's counts
    #[arg(long, help_heading = SPLIT)]
    pub per_thread: bool,
}

const EVENTS: &str = "Events";
const SAMPLES: &str = "Samples";
const SPLIT: &str = "Splitting the counts";
const WHEN: &str = "When";
const WHERE: &str = "Where";

#[derive(Args)]
pub struct Common {
    /// Where to put the result; never overwritten [default: `record` takes pitot-000, pitot-001, ..., and `stat` keeps none]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Print no summary and no log of runs
    #[arg(short, long)]
    pub quiet: bool,
    /// Print the plan of runs and groups, and launch nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The form of the plan, or of the totals on stderr
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    #[command(flatten)]
    pub catalogue: CatalogueArgs,

    /// What to measure, such as cycles, page-faults or INST_RETIRED.ANY; may be repeated
    /// [default: cycles, or cpu-clock without hardware counters; a few more for stat]
    #[arg(short, long = "event", value_name = "EVENT,...", help_heading = EVENTS)]
    pub events: Vec<String>,
    /// A file with one event on each line; # starts a comment
    #[arg(long, value_name = "FILE", help_heading = EVENTS)]
    pub events_file: Vec<PathBuf>,
    /// A set of events and metrics: hotspots, cpi, topdown, memory, branches, snoop, parallel;
    /// `pitot analyses` lists them
    #[arg(long, value_name = "NAME|FILE", help_heading = EVENTS)]
    pub analysis: Option<String>,
    /// Launch the program as often as the events need, rather than have them take turns
    #[arg(long, help_heading = EVENTS)]
    pub multi_run: bool,

    /// Start this long after the launch: 90, 250ms or 2m
    #[arg(long, value_name = "TIME", value_parser = parse_time, help_heading = WHEN)]
    pub delay: Option<Duration>,
    /// Stop after this long, not counting the delay and pauses
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = WHEN)]
    pub duration: Option<Duration>,
    /// Start paused, until `pitot control resume` or __itt_resume()
    #[arg(long, help_heading = WHEN)]
    pub paused: bool,
    /// End the program when collection ends, rather than wait for it
    #[arg(long, requires = "command", help_heading = WHEN)]
    pub kill: bool,
    /// Go on until the duration is over, though the program ends sooner
    #[arg(long, requires = "command", requires = "duration", help_heading = WHEN)]
    pub outlast: bool,

    #[command(flatten)]
    pub target: Target,

    /// The program to run, and its arguments
    #[arg(value_name = "PROGRAM", trailing_var_arg = true, required_unless_present_any = ["dry_run", "pids", "all", "cpus"])]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Target {
    /// Attach to running processes; a PROGRAM then only sets the time
    #[arg(short, long = "pid", value_name = "PID,...", value_delimiter = ',', conflicts_with = "all", help_heading = WHERE,
          value_parser = clap::value_parser!(u32).range(1..=i32::MAX.into()))]
    pub pids: Vec<u32>,
    /// With -p, also take the children that are already running, and theirs
    #[arg(long, requires = "pids", help_heading = WHERE)]
    pub children: bool,
    /// Measure the whole system; a PROGRAM then only sets the time
    #[arg(short, long = "all-cpus", help_heading = WHERE)]
    pub all: bool,
    /// Measure whatever runs on these CPUs, such as 0-3,8
    #[arg(short = 'C', long, value_name = "CPUS", value_parser = parse_cpus, help_heading = WHERE)]
    pub cpus: Option<Cpus>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Stacks {
    /// Unwind tables; past the end of the stack copy, frame pointers or inference
    #[default]
    Auto,
    /// Frame pointers: cheapest, for code that was built with them
    Fp,
    /// Unwind tables alone
    Dwarf,
    /// Only the sampled instruction
    None,
}

#[derive(Clone)]
pub struct Cpus(pub Vec<u32>);

#[derive(Args)]
pub struct Retry {
    /// The result to complete [default: the newest here]
    pub result: Option<PathBuf>,
    /// Run the result's command without asking, though it was made by another user or machine
    #[arg(long, short)]
    pub yes: bool,
    /// Go on though the program or its input has changed; the result will say so
    #[arg(long)]
    pub force: bool,
    /// Print no summary and no log of runs
    #[arg(short, long)]
    pub quiet: bool,
    /// The recorded command, if the result has it masked and its secrets are no longer kept
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Control {
    #[arg(value_enum, ignore_case = true)]
    pub action: Action,
    /// The result that is being recorded [default: the collection that was started here]
    pub result: Option<PathBuf>,
    /// The recorder's process id, for a `stat` that keeps no result
    #[arg(long, short, conflicts_with = "result")]
    pub pid: Option<u32>,
    /// The mark's name, for `report --since` and `--until` [default: mark-1, mark-2, ...]
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub label: Option<String>,
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Action {
    /// Switch the events off
    Pause,
    /// Switch them on, and end the delay
    Resume,
    /// Finish the result
    Stop,
    /// End the collection, and discard the run that is going on
    Cancel,
    /// Say whether it is waiting, sampling or paused
    Status,
    /// Give this moment a name
    Mark,
}

pub(super) fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = Some(parse_time(text)?).filter(|duration| !duration.is_zero());
    duration
        .ok_or_else(|| "that would measure nothing; leave it out to measure until the end".into())
}

fn parse_interval(text: &str) -> Result<Duration, String> {
    let is_usable = |time: &Duration| !time.is_zero() && *time <= Duration::from_secs(1);
    let interval = Some(parse_time(text)?).filter(is_usable);
    interval.ok_or_else(|| "give a time of up to a second, such as 250us or 10ms".into())
}

/// A number alone is milliseconds, as for perf.
fn parse_milliseconds(text: &str) -> Result<Duration, String> {
    let has_unit = text.trim_end().ends_with(char::is_alphabetic);
    let time = parse_time(&format!("{text}{}", if has_unit { "" } else { "ms" })).ok();
    (time.filter(|time| *time >= Duration::from_millis(1)))
        .ok_or_else(|| "give a millisecond or more, such as 100 or 2s".into())
}

fn parse_cpus(text: &str) -> Result<Cpus, String> {
    let cpus = pitot_events::numbers_in(&text.replace(' ', "")).filter(|cpus| !cpus.is_empty());
    cpus.map(|cpus| Cpus(Vec::from_iter(BTreeSet::from_iter(cpus))))
        .ok_or_else(|| "CPUs are numbers and ranges, such as 0-3,8".into())
}

#[derive(Args)]
pub struct Selftest {
    /// How to print it
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// Be one of the programs that the checks measure
    #[arg(long, value_enum, hide = true)]
    pub workload: Option<Workload>,
    #[arg(long, hide = true, requires = "workload")]
    pub on_cpu: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Workload {
    Nothing,
    SplitTime,
    SplitWork,
    Loops,
    LongLoops,
    Bursts,
    TinyCalls,
    Chain,
    CoinFlips,
    Pages,
}
