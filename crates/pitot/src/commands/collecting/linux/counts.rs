//! What `stat` prints. It goes to stderr, because stdout is the program's.

use std::io::Write;

use pitot_analysis::Filter;
use pitot_result::StoredResult;

use crate::arguments::Format;
use crate::output::{self, heading, message, overview};
use crate::problem::Problem;
use crate::reading;

pub fn print(result: &StoredResult, format: Format, is_kept: bool) -> Result<(), Problem> {
    let profile = reading::load(result, &Filter::default(), &[])?;
    let mut text = if format == Format::Table {
        b"\n".to_vec()
    } else {
        Vec::new()
    };
    let written = match format {
        Format::Table if is_kept => heading::write(result, &profile, &mut text),
        Format::Table => writeln!(text, "{}", heading::title(result, &profile.overview))
            .and_then(|()| heading::write_totals(&profile, &mut text)),
        Format::Csv => overview::write_csv(&profile, &mut text),
        Format::Json => output::write_json(&overview::to_json(&profile), &mut text),
    };
    written.map_err(|error| Problem::writing("the counts", &error))?;
    message::to_stderr(&text);
    if format != Format::Json {
        message::warnings(&profile.overview.warnings);
    }
    Ok(())
}
