//! `pitot diff`

use std::path::PathBuf;

use pitot_analysis::{Diff, Filter, Key, Scaling, ScalingKind, load_sides};
use pitot_report::diff::Comparison;
use pitot_report::gate::Gate;
use pitot_report::problem::Problem;
use pitot_report::{load, message, output};

use crate::arguments::{FilterArgs, Format, OutputArgs, keys, parse_percent};

const TABLE_ROWS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The result from before the change [default: the two newest here]
    #[arg(requires = "after")]
    before: Option<PathBuf>,
    /// The result from after it
    after: Option<PathBuf>,
    /// Count each function with all that it calls
    #[arg(long, conflicts_with = "scaling")]
    total: bool,
    /// What makes a row
    #[arg(
        long,
        value_parser = keys::parser(Diff::KEYS),
        value_name = "KEY,...",
        value_delimiter = ',',
        default_value = "function",
        ignore_case = true
    )]
    by: Vec<Key>,
    /// Exit with 1 if the event, the CPU time or the elapsed time has grown by more than this
    /// and than its noise, or if the results cannot tell; with --event, only that is judged
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, allow_negative_numbers = true)]
    fail_above: Option<f64>,
    /// Show speed-up and efficiency for more threads or ranks, and what loses them, in place of
    /// the change in each function
    #[arg(long, value_name = "KIND", ignore_case = true, conflicts_with = "by")]
    scaling: Option<Kind>,
    /// How many threads, in all ranks together, each run had [default: as many as were busy at once]
    #[arg(long, value_name = "BEFORE,AFTER", value_parser = parse_workers)]
    workers: Option<[u32; 2]>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Both runs did the same work
    Strong,
    /// Each worker did the same work in both
    Weak,
}

fn parse_workers(text: &str) -> Result<[u32; 2], &'static str> {
    let count = |text: &str| text.trim().parse().ok().filter(|&count| count > 0);
    (text.split_once(','))
        .and_then(|(before, after)| Some([count(before)?, count(after)?]))
        .ok_or("give two numbers above 0, such as 4,8")
}

pub fn run(args: Args) -> Result<(), Problem> {
    let filter = Filter::from(args.filter);
    let [old, new] = match args.before.zip(args.after) {
        Some((before, after)) => [load::open(Some(&before))?, load::open(Some(&after))?],
        None => load::open_newest_two()?,
    };
    let query = load::query(&filter, &args.by);
    let [before, after] = load_sides([&old, &new], &query)?;
    load::tell_steady_state(&old, &before.overview);
    load::tell_steady_state(&new, &after.overview);
    let compare = if args.total {
        Diff::inclusive
    } else {
        Diff::by
    };
    let diff = compare(&args.by, &before, &after)?;
    let gate = (args.fail_above).map(|limit| Gate::new(&diff, limit, filter.events.is_empty()));
    let sides = [(&old, &before.overview), (&new, &after.overview)];
    let kind = args.scaling.map(|kind| match kind {
        Kind::Strong => ScalingKind::Strong,
        Kind::Weak => ScalingKind::Weak,
    });
    let scaling = Scaling::of(&diff, sides, &query, (kind, args.workers))?;
    let comparison = Comparison {
        sides,
        scaling: scaling.as_ref(),
        diff: &diff,
        gate: gate.as_ref(),
        max_rows: args.output.max_rows(TABLE_ROWS),
    };
    let written = output::to_stdout(|out| match args.output.format {
        Format::Table => comparison.write_table(output::stdout_width(), out),
        Format::Csv => comparison.write_csv(out),
        Format::Json => comparison.write_json(out),
    });
    message::warnings(&comparison.warnings());
    // The verdict stands even if the reader has closed the pipe.
    gate.as_ref().map_or(Ok(()), Gate::outcome).and(written)
}
