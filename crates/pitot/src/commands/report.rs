//! `pitot report`

use pitot_analysis::Key;
use pitot_report::problem::Problem;
use pitot_report::request::{Request, Tree};

use crate::arguments::{FilterArgs, InputArgs, OutputArgs, keys, parse_percent};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// What a row stands for; several keys split the rows further
    #[arg(
        long,
        value_parser = keys::parser(Key::ALL),
        value_name = "KEY,...",
        value_delimiter = ',',
        default_value = "function",
        ignore_case = true
    )]
    by: Vec<Key>,
    #[command(flatten)]
    calls: Calls,
    /// Leave out rows with a smaller share [default: 1 for a tree in a table, otherwise 0]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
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
    let Calls {
        tree,
        callers,
        callees,
    } = &args.calls;
    let request = Request {
        by: &args.by,
        tree: (callers.as_deref().map(Tree::CallersOf))
            .or(callees.as_deref().map(Tree::CalleesOf))
            .or(tree.then_some(Tree::FromRoots)),
        min_percent: args.min_percent,
        sort: args.sort.as_deref(),
        raw_events: args.raw_events,
        filter: args.filter.into(),
        format: args.output.format,
        limit: args.output.limit,
    };
    request.print(args.input.path())
}
