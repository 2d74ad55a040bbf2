//! What `pitot summary` prints.

mod data;
mod html;
mod text;

use std::path::Path;

use pitot_analysis::{Filter, Key};
use pitot_result::Run;

pub(crate) use self::data::parallel_json;
pub(crate) use self::text::write as write_text;
use crate::problem::Problem;
use crate::{load, message, output};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Html,
}

pub fn print(result: Option<&Path>, format: Format, file: Option<&Path>) -> Result<(), Problem> {
    let result = load::open(result)?;
    // Each function's spread over the ranks takes long, and waits tell more.
    let mut runs = result.parts.iter().flat_map(|part| &part.manifest.runs);
    let has_waits = runs.any(Run::has_waits);
    let keys: &[Key] = if has_waits { &[] } else { &[Key::FUNCTION] };
    let profile = load::load(&result, &Filter::default(), keys)?;
    let summary = profile.summary();
    let width = output::stdout_width().filter(|_| file.is_none());
    output::to_file_or_stdout(file, |out| match format {
        Format::Text => text::write(&result, &profile, &summary, width, out),
        Format::Json => output::write_json(&data::to_json(&result, &profile, &summary), out),
        Format::Html => html::write(&result, &profile, &summary, out),
    })?;
    message::warnings(&profile.overview.warnings);
    Ok(())
}
