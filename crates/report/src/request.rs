//! What `pitot report` is asked for, and the defaults that turn it into a report.

use std::path::Path;

use pitot_analysis::{Direction, Filter, Key, Profile, RankCounts};
use pitot_result::StoredResult;

use crate::output::{self, Format};
use crate::problem::{Problem, USAGE};
use crate::report::{Options, Report};
use crate::{load, message, rank_counts};

const TABLE_ROWS: usize = 30;
const TABLE_MIN_PERCENT: f64 = 1.0;

pub struct Request<'a> {
    pub by: &'a [Key],
    pub tree: Option<Tree<'a>>,
    pub min_percent: Option<f64>,
    pub sort: Option<&'a str>,
    pub raw_events: bool,
    pub filter: Filter,
    pub format: Format,
    pub limit: Option<usize>,
}

/// With a function's name as the user gave it.
#[derive(Clone, Copy)]
pub enum Tree<'a> {
    FromRoots,
    CallersOf(&'a str),
    CalleesOf(&'a str),
}

impl Request<'_> {
    pub fn print(&self, result: Option<&Path>) -> Result<(), Problem> {
        let (is_tree, is_table) = (self.tree.is_some(), self.format == Format::Table);
        let keys = row_keys(self.by, is_tree)?;
        let result = load::open(result)?;
        let profile = load::load(&result, &self.filter, &keys)?;
        let overview = &profile.overview;
        let mut order = match self.sort {
            Some(name) => profile.parse_order(name)?,
            None => profile.default_order(),
        };
        order.is_by_total |= is_tree;
        if overview.has_only_counts() && keys != [Key::FUNCTION] {
            return self.print_counts(&result, &profile, &keys);
        }

        let functions = match self.tree {
            Some(Tree::CallersOf(name) | Tree::CalleesOf(name)) => {
                load::find_function(&profile, name)?
            }
            _ => Vec::new(),
        };
        let direction = self.tree.map(|tree| match tree {
            Tree::FromRoots => Direction::FromRoots,
            Tree::CallersOf(_) => Direction::CallersOf(&functions),
            Tree::CalleesOf(_) => Direction::CalleesOf(&functions),
        });
        let min_percent =
            (self.min_percent).unwrap_or(if is_table { TABLE_MIN_PERCENT } else { 0.0 });
        let options = Options {
            keys: &keys,
            order,
            tree: direction.map(|direction| (direction, min_percent)),
            min_percent: self.min_percent.filter(|_| !is_tree).unwrap_or(0.0),
            max_rows: self
                .format
                .max_rows(self.limit, if is_tree { usize::MAX } else { TABLE_ROWS }),
            shows_callers: !is_table
                || order.is_by_total
                || self.limit.is_some()
                || keys == [Key::LOOP],
            prefers_metrics: is_table && !self.raw_events && self.filter.events.is_empty(),
            // The commands that follow findings up would need the filters too.
            has_findings: is_table
                && !is_tree
                && keys == [Key::FUNCTION]
                && self.sort.is_none()
                && self.filter == Filter::default(),
            is_summary: false,
        };
        let report = Report::new(&result, &profile, options);
        output::to_stdout(|out| match self.format {
            Format::Table => report.write_table(output::stdout_width(), out),
            Format::Csv => report.write_csv(out),
            Format::Json => report.write_json(out),
        })?;
        if is_tree && overview.has_only_counts() {
            message::note(
                "these events were only counted, so there is no tree; `pitot record` samples them",
            );
        } else if is_tree && overview.stacks.total() > 0 && !overview.stacks.has_callers() {
            message::note("this result has no call stacks, so no function has a caller");
        }
        message::warnings(&overview.warnings);
        Ok(())
    }

    fn print_counts(
        &self,
        result: &StoredResult,
        whole: &Profile,
        keys: &[Key],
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
        let max_rows = self.format.max_rows(self.limit, usize::MAX);
        let (ranks, more) =
            RankCounts::load(result, whole, &load::query(&self.filter, &[]), max_rows)?;
        output::to_stdout(|out| match self.format {
            Format::Table => rank_counts::write_table(result, whole, (&ranks, more), out),
            Format::Csv => rank_counts::write_csv(whole, &ranks, out),
            Format::Json => rank_counts::write_json(whole, &ranks, out),
        })?;
        message::warnings(&whole.overview.warnings);
        Ok(())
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
