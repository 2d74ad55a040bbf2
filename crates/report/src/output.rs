//! Where data goes, and its three formats.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use pitot_export::printable;
use serde::Serialize;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::problem::Problem;
use crate::{numbers, replace};

/// The version of every JSON output. Fields are only ever added.
pub const SCHEMA: u32 = 1;

const BUFFER_BYTES: usize = 1 << 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

impl Format {
    /// `limit` is the user's, where 0 means all. Without one, only a table is cut.
    pub fn max_rows(self, limit: Option<usize>, in_table: usize) -> usize {
        match (limit, self) {
            (None, Self::Table) => in_table,
            (None | Some(0), _) => usize::MAX,
            (Some(limit), _) => limit,
        }
    }
}

pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Problem> {
    buffered(io::stdout().lock(), write)
        .map_err(|error| Problem::writing("standard output", &error))
}

pub fn to_file_or_stdout(
    path: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Problem> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        return to_stdout(write);
    };
    if pitot_result::is_inside_a_part(path) {
        let what = format!(
            "{} is among a result's own files, which pitot never overwrites",
            path.display()
        );
        return Err(Problem::new(what, "choose another place with -o"));
    }
    if pitot_result::is_perf_data(path) {
        let what = format!(
            "{} is a recording of perf's, which pitot never overwrites",
            path.display()
        );
        return Err(Problem::new(what, "choose another place with -o"));
    }
    let written = replace::file(path, |file| buffered(file, write));
    written.map_err(|error| Problem::writing(&path.display().to_string(), &error))
}

fn buffered(
    sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, sink);
    write(&mut out).and_then(|()| out.flush())
}

/// `None` for a pipe or a file, which get whole names and every column, unless `COLUMNS` is set.
pub fn stdout_width() -> Option<usize> {
    width_of(terminal_size::terminal_size_of(io::stdout()))
}

pub(crate) fn stderr_width() -> Option<usize> {
    width_of(terminal_size::terminal_size_of(io::stderr()))
}

fn width_of(terminal: Option<(terminal_size::Width, terminal_size::Height)>) -> Option<usize> {
    let chosen = std::env::var("COLUMNS")
        .ok()
        .and_then(|columns| columns.parse().ok());
    chosen
        .filter(|&width| width > 0)
        .or(terminal.map(|(width, _)| width.0.into()))
}

pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// Text that a spreadsheet would run as a formula gets an apostrophe.
pub fn csv_text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{}", if is_formula { "'" } else { "" }, printable(text))
}

/// Null is an empty field.
pub fn write_csv(
    header: impl IntoIterator<Item = impl Into<Value>>,
    rows: impl IntoIterator<Item = Vec<Value>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let field = |value: Value| match value {
        Value::Null => String::new(),
        Value::String(text) => csv_text(&text),
        other => other.to_string(),
    };
    let mut csv = csv::Writer::from_writer(out);
    for row in [header.into_iter().map(Into::into).collect()]
        .into_iter()
        .chain(rows)
    {
        csv.write_record(row.into_iter().map(field))
            .map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })?;
    }
    csv.flush()
}

pub fn write_more_rows(more: usize, out: &mut dyn Write) -> io::Result<()> {
    match more {
        0 => Ok(()),
        _ => writeln!(
            out,
            "... and {}; --limit 0 shows all",
            numbers::several(more as u64, "more row")
        ),
    }
}

/// Breaks the text at blanks.
pub(crate) fn write_wrapped(text: &str, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut line = String::new();
    for word in text.split_inclusive(' ') {
        if !line.is_empty() && line.width() + word.trim_end().width() > width {
            writeln!(out, "{}", std::mem::take(&mut line).trim_end())?;
        }
        line += word;
    }
    writeln!(out, "{line}")
}

/// A list of texts as one CSV field.
pub fn flatten(value: Value) -> Value {
    match &value {
        Value::Array(items) => {
            let texts: Vec<_> = items.iter().filter_map(Value::as_str).collect();
            texts.join(" ").into()
        }
        _ => value,
    }
}
