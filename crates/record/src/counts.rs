//! What `stat` prints. It goes to stderr, because stdout is the program's.

use std::io::Write;

use pitot_analysis::Filter;
use pitot_report::output::Format;
use pitot_report::problem::Problem;
use pitot_report::{heading, load, message, output, overview};
use pitot_result::StoredResult;

pub fn print(
    result: &StoredResult,
    format: Format,
    is_kept: bool,
    rank: Option<u32>,
) -> Result<(), Problem> {
    let mut profile = load::load(result, &Filter::default(), &[])?;
    if !is_kept {
        profile.overview.withdraw_retry();
    }
    let mut text = if format == Format::Table {
        b"\n".to_vec()
    } else {
        Vec::new()
    };
    let label = rank
        .map(|rank| format!("rank {rank}: "))
        .unwrap_or_default();
    let written = match format {
        Format::Table if is_kept => heading::write(result, &profile, &mut text),
        Format::Table => writeln!(text, "{label}{}", heading::title(result, &profile.overview))
            .and_then(|()| heading::write_totals(&profile, &mut text)),
        Format::Csv => overview::write_csv(&profile, rank, &mut text),
        Format::Json => {
            let mut fields = overview::to_json(&profile);
            fields.extend(rank.map(|rank| ("rank".into(), rank.into())));
            output::write_json(&fields, &mut text)
        }
    };
    written.map_err(|error| Problem::writing("the counts", &error))?;
    message::to_stderr(&text);
    if format != Format::Json {
        message::warnings(&profile.overview.all_warnings());
    }
    Ok(())
}
