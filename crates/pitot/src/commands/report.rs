//! `pitot report`

mod counted;

use std::path::PathBuf;

use pitot_analysis::{Branch, Direction, Filter, Key, Profile, Row};
use pitot_report::listing::{Legend, Listing, METRICS_WIDTH, Rows};
use pitot_report::problem::{Problem, USAGE};
use pitot_report::{cpu_time, heading, message, output, reading, summary};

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
        return counted::report(result, &profile, (&keys, &filter), &args.output);
    }

    let is_table = args.output.format == Format::Table;
    let min_percent = args
        .min_percent
        .unwrap_or(if is_table { TABLE_MIN_PERCENT } else { 0.0 });
    let most_rows = args
        .output
        .most_rows(if is_tree { usize::MAX } else { TABLE_ROWS });
    let tables = match is_table && !args.raw_events && filter.events.is_empty() {
        true => profile.metric_tables(order),
        false => Vec::new(),
    };
    // The commands that follow findings up would need the filters too.
    let has_findings = is_table
        && !is_tree
        && keys == [Key::FUNCTION]
        && args.sort.is_none()
        && filter == Filter::default();
    let all_rows = has_findings.then(|| profile.rows(&keys));
    let findings = (all_rows.as_ref()).map_or(Vec::new(), |rows| profile.findings(rows));
    let tree = |event| {
        let branches = args.calls.outline(&profile, event, min_percent)?;
        Ok::<_, Problem>(Page::tree(branches, most_rows))
    };
    let mut pages = Vec::new();
    for table in &tables {
        pages.push(match is_tree {
            true => tree(table.event)?,
            false => Page::flat(profile.rows_of(table, &keys, most_rows)),
        });
    }
    if tables.is_empty() {
        pages.push(match all_rows {
            _ if is_tree => tree(profile.event_of(order))?,
            Some(mut rows) => {
                profile.sort(&mut rows, order);
                let more = rows.len().saturating_sub(most_rows);
                rows.truncate(most_rows);
                Page::flat((rows, more))
            }
            None => Page::flat(profile.top_rows(&keys, order, most_rows)),
        });
    }
    let listing = Listing {
        profile: &profile,
        keys: &keys,
        rows: pages[0].rows(),
        order,
    };

    output::to_stdout(|out| match args.output.format {
        Format::Table => {
            let width = output::stdout_width();
            let metrics_width = (!tables.is_empty()).then(|| width.unwrap_or(METRICS_WIDTH));
            if let Some(width) = metrics_width {
                let mut legend = Legend::default();
                heading::write_metrics(&result, &profile, out)?;
                for (table, page) in tables.iter().zip(&pages) {
                    let listing = Listing {
                        rows: page.rows(),
                        order: table.order,
                        ..listing
                    };
                    listing.write_metrics(table, (width, usize::MAX), &mut legend, out)?;
                    output::write_more_rows(page.more, out)?;
                }
                legend.write(width, out)?;
            } else {
                heading::write(&result, &profile, out)?;
                listing.write_table(width, out)?;
                output::write_more_rows(pages[0].more, out)?;
            }
            if is_tree && min_percent > 0.0 && profile.overview.stacks.total() > 0 {
                writeln!(
                    out,
                    "Branches under {min_percent}% are left out; --min-percent 0 shows all"
                )?;
            }
            cpu_time::write_rows(&profile.overview, out)?;
            summary::write_findings(&findings, &result.path, metrics_width, out)
        }
        Format::Csv => listing.write_csv(out),
        Format::Json => listing.write_json(out),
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

/// The rows of one table, and how many more there are.
struct Page {
    flat: Vec<Row>,
    tree: Option<Vec<Branch>>,
    more: usize,
}

impl Page {
    fn flat((flat, more): (Vec<Row>, usize)) -> Self {
        let tree = None;
        Self { flat, tree, more }
    }

    fn tree(mut branches: Vec<Branch>, most: usize) -> Self {
        let more = branches.len().saturating_sub(most);
        branches.truncate(most);
        let (flat, tree) = (Vec::new(), Some(branches));
        Self { flat, tree, more }
    }

    fn rows(&self) -> Rows<'_> {
        (self.tree.as_deref()).map_or(Rows::Flat(&self.flat), Rows::Tree)
    }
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

impl Calls {
    fn outline(
        &self,
        profile: &Profile,
        event: usize,
        min_percent: f64,
    ) -> Result<Vec<Branch>, Problem> {
        let name = self.callers.as_ref().or(self.callees.as_ref());
        let functions = name
            .map(|name| reading::find_function(profile, name))
            .transpose()?;
        let direction = match &functions {
            None => Direction::FromRoots,
            Some(functions) if self.callers.is_some() => Direction::CallersOf(functions),
            Some(functions) => Direction::CalleesOf(functions),
        };
        Ok(profile.outline_by_context(direction, event, min_percent / 100.0))
    }
}
