//! `pitot diff`

use std::path::PathBuf;

use pitot_analysis::{Diff, Filter, Profile, QueryError};
use pitot_result::{Note, StoredResult};

use crate::arguments::{FilterArgs, Format, OutputArgs, parse_percent};
use crate::output::comparison::Comparison;
use crate::output::{self, message};
use crate::problem::Problem;
use crate::reading;

const TABLE_ROWS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The result from before the change
    before: PathBuf,
    /// The result from after it
    after: PathBuf,
    /// Exit with 1 if the total has grown by more than this
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, allow_negative_numbers = true)]
    fail_above: Option<f64>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(args: Args) -> Result<(), Problem> {
    let filter = Filter::from(args.filter);
    let (old, new) = (
        reading::open(Some(&args.before))?,
        reading::open(Some(&args.after))?,
    );
    let (before, after) = (load(&old, &filter)?, load(&new, &filter)?);
    let diff = Diff::new(&before, &after)?;
    let comparison = Comparison {
        sides: [(&old, &before.overview), (&new, &after.overview)],
        diff: &diff,
        most_rows: args.output.most_rows(TABLE_ROWS),
    };
    let written = output::to_stdout(|out| match args.output.format {
        Format::Table => comparison.write_table(output::stdout_width(), out),
        Format::Csv => comparison.write_csv(out),
        Format::Json => comparison.write_json(out),
    });
    message::warnings(&comparison.warnings());
    // The verdict stands even if the reader has closed the pipe.
    args.fail_above
        .map_or(Ok(()), |limit| judge(&diff, limit))
        .and(written)
}

/// Says which of the two results an error is about.
fn load(result: &StoredResult, filter: &Filter) -> Result<Profile, QueryError> {
    let profile =
        Profile::load(result, &reading::query(filter, &[])).map_err(|error| QueryError {
            message: format!("{}: {}", result.path.display(), error.message),
            ..error
        })?;
    reading::tell_steady_state(result, &profile.overview);
    Ok(profile)
}

fn judge(diff: &Diff, limit: f64) -> Result<(), Problem> {
    let (event, total) = (&diff.event, &diff.total);
    if let Some(Note { message, help }) = &diff.obstacle {
        let what = format!("--fail-above cannot judge {event}, because {message}");
        return Err(Problem::new(what, help.clone().unwrap_or_default()));
    }
    if total.percent() <= limit {
        return Ok(());
    }
    let change = match total.percent() {
        f64::INFINITY => "has grown from nothing".into(),
        percent => format!("has changed by {percent:+.1} %"),
    };
    let help = match total.margin {
        Some(margin) if margin > total.difference().abs() => {
            "that is within the noise: give the program more work, or raise the limit"
        }
        _ if diff.rows.is_empty() => "compare two results of `pitot record` to see where",
        _ => "the first rows show where",
    };
    Err(Problem::new(
        format!("{event} {change}, which is above the limit of {limit} %"),
        help,
    ))
}
