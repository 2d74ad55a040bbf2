//! `pitot report`

use std::path::PathBuf;

use pitot_analysis::{Direction, Filter, Key, Profile, RankCounts};
use pitot_report::problem::{Problem, USAGE};
use pitot_report::report::{Options, Report};
use pitot_report::{message, output, rank_counts, reading};
use pitot_result::StoredResult;

use crate::arguments::{FilterArgs, Format, OutputArgs, keys, parse_percent};

const TABLE_ROWS: usize = 30;
const TABLE_MIN_PERCENT: f64 = 1.0;

#[derive(clap::Args)]
pub struct Args {
    /// The result to read [default: the newest here]
    result: Option<PathBuf>,
    /// What a row stands for; several keys split the rows further
    #[arg(
        long,
        value_parser = keys::parser(),
        value_name = "KEY,...",
        value_delimiter = ',',
        default_value = "function",
        ignore_case = true
    )]
    by: Vec<Key>,
    #[command(flatten)]
    calls: Calls,
    /// In a tree, leave out branches with a smaller share [default: 1 in a table, otherwise 0]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, requires = "Calls")]
    min_percent: Option<f64>,
    /// Order by this event or metric; `total` or `total:NAME` counts what a row calls as well
    #[arg(long, value_name = "NAME")]
    sort: Option<String>,
    /// For a result of --analysis, show the events that its metrics are made from as well
    #[arg(long)]
    raw_events: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Calls {
    /// Show the call tree, from the roots down
    #[arg(long)]
    tree: bool,
    /// Show who calls this function, and who calls them
    #[arg(long, value_name = "FUNCTION")]
    callers: Option<String>,
    /// Show the call tree under this function
    #[arg(long, value_name = "FUNCTION")]
    callees: Option<String>,
}

pub fn run(args: Args) -> Result<(), Problem> {
    let is_tree = args.calls.tree || args.calls.callers.is_some() || args.calls.callees.is_some();
    let (keys, filter) = (row_keys(&args.by, is_tree)?, Filter::from(args.filter));
    let result = reading::open(args.result.as_deref())?;
    let profile = reading::load(&result, &filter, &keys)?;
    let mut order = match &args.sort {
        Some(name) => profile.parse_order(name)?,
        None => profile.default_order(),
    };
    order.is_by_total |= is_tree;
    if profile.overview.has_only_counts() && keys != [Key::FUNCTION] {
        return report_counts(&result, &profile, (&keys, &filter), &args.output);
    }

    let is_table = args.output.format == Format::Table;
    let min_percent = (args.min_percent).unwrap_or(if is_table { TABLE_MIN_PERCENT } else { 0.0 });
    let name = args.calls.callers.as_ref().or(args.calls.callees.as_ref());
    let functions = (name.map(|name| reading::find_function(&profile, name))).transpose()?;
    let direction = match &functions {
        None => Direction::FromRoots,
        Some(functions) if args.calls.callers.is_some() => Direction::CallersOf(functions),
        Some(functions) => Direction::CalleesOf(functions),
    };
    let options = Options {
        keys: &keys,
        order,
        tree: is_tree.then_some((direction, min_percent)),
        max_rows: (args.output).most_rows(if is_tree { usize::MAX } else { TABLE_ROWS }),
        prefers_metrics: is_table && !args.raw_events && filter.events.is_empty(),
        // The commands that follow findings up would need the filters too.
        has_findings: is_table
            && !is_tree
            && keys == [Key::FUNCTION]
            && args.sort.is_none()
            && filter == Filter::default(),
        is_summary: false,
    };
    let report = Report::new(&result, &profile, options);
    output::to_stdout(|out| match args.output.format {
        Format::Table => report.write_table(output::stdout_width(), out),
        Format::Csv => report.write_csv(out),
        Format::Json => report.write_json(out),
    })?;
    if is_tree && profile.overview.has_only_counts() {
        message::note(
            "these events were only counted, so there is no tree; `pitot record` samples them",
        );
    } else if is_tree
        && profile.overview.stacks.total() > 0
        && !profile.overview.stacks.has_callers()
    {
        message::note("this result has no call stacks, so no function has a caller");
    }
    message::warnings(&profile.overview.warnings);
    Ok(())
}

/// A tree is of functions, and there is one for each value of the other keys.
fn row_keys(by: &[Key], is_tree: bool) -> Result<Vec<Key>, Problem> {
    let mut keys = Vec::new();
    for key in by.iter().copied().chain(is_tree.then_some(Key::FUNCTION)) {
        if is_tree && key.is_of_frames() && key != Key::FUNCTION {
            let what = format!(
                "a call tree has a row for each function, and cannot be by {}",
                key.name
            );
            let others = Key::ALL.iter().filter(|key| !key.is_of_frames());
            let others = Vec::from_iter(others.map(|key| key.name)).join(", ");
            let help =
                format!("a tree can be by {others}; `pitot annotate` shows a function's lines");
            return Err(Problem::new(what, help).with_status(USAGE));
        }
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    Ok(keys)
}

fn report_counts(
    result: &StoredResult,
    whole: &Profile,
    (keys, filter): (&[Key], &Filter),
    options: &OutputArgs,
) -> Result<(), Problem> {
    if keys != [Key::RANK] {
        return Err(Problem::new(
            format!(
                "these events of {} were only counted, so they can be split by rank and by nothing else",
                result.path.display()
            ),
            "leave out --by for the totals, or sample them with `pitot record`",
        ));
    }
    let ranks = RankCounts::load(
        result,
        whole,
        &reading::query(filter, &[]),
        options.most_rows(usize::MAX),
    )?;
    output::to_stdout(|out| match options.format {
        Format::Table => rank_counts::write_table(result, whole, &ranks, out),
        Format::Csv => rank_counts::write_csv(whole, &ranks, out),
        Format::Json => rank_counts::write_json(whole, &ranks, out),
    })?;
    message::warnings(&whole.overview.warnings);
    Ok(())
}
