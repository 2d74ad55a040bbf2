//! Commands that keep results, and carry them to other machines and tools.

mod delete;
mod export;
mod import;
mod list;
mod pack;
mod verify;

use pitot_export::printable;
use pitot_result::{Condition, Inspection, Note};
use serde_json::Value;

use crate::output::message::{self, Message};
use crate::output::numbers;
use crate::problem::Problem;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the results in a directory or a pack
    List(list::Args),
    /// Remove results, and nothing else
    Delete(delete::Args),
    /// Put results in one zip file, which every command reads in place
    Pack(pack::PackArgs),
    /// Take the results out of a pack
    Unpack(pack::UnpackArgs),
    /// Check results or packs for damage
    Verify(verify::Args),
    /// Make a result of what `perf record` wrote
    Import(import::Args),
    /// Write a result in another tool's format
    Export(export::Args),
}

impl Command {
    pub fn run(self) -> Result<u8, Problem> {
        match self {
            Self::List(args) => list::run(&args)?,
            Self::Delete(args) => delete::run(&args)?,
            Self::Pack(args) => pack::pack(args)?,
            Self::Unpack(args) => pack::unpack(&args)?,
            Self::Verify(args) => verify::run(args)?,
            Self::Import(args) => import::run(args)?,
            Self::Export(args) => export::run(args)?,
        }
        Ok(0)
    }
}

fn tell(progress: &str) {
    message::to_stderr(format!("{}\n", printable(progress)).as_bytes());
}

/// The verdict on a result, in a few words.
fn describe(result: &Inspection) -> String {
    let samples = numbers::grouped(result.samples);
    let mut text = match result.condition {
        Condition::Unreadable => return "unreadable".into(),
        _ if !result.damage.is_empty() => format!("damaged, {samples} samples survive"),
        Condition::Partial if !result.missing_ranks.is_empty() => {
            format!("partial, {samples} samples")
        }
        Condition::Complete => format!("ok, {samples} samples"),
        Condition::Partial => format!("ok, {samples} samples from a recording that did not finish"),
        Condition::Recording => format!("ok so far, {samples} samples and still recording"),
    };
    match result.source_files {
        0 => {}
        1 => text += ", 1 source file",
        files => text += &format!(", {files} source files"),
    }
    text
}

/// That is no damage, since a job may run only some of its ranks under pitot.
fn warn_of_missing_ranks(result: &Inspection) {
    if result.condition == Condition::Partial && !result.missing_ranks.is_empty() {
        let ranks = pitot_analysis::numbered("rank", &result.missing_ranks);
        let message = format!("{} lacks {ranks}", result.location.path().display());
        let help = "if it is a copy, copy every part-N directory; if not, look in the job's output";
        message::warnings(&[Note::new(message).with_help(help)]);
    }
}

/// Succeeds if there are none.
fn fail_with(failures: Vec<Note>) -> Result<(), Problem> {
    let error = |Note { message, help }| Message {
        text: message,
        notes: Vec::new(),
        help: Vec::from_iter(help),
    };
    match failures.is_empty() {
        true => Ok(()),
        false => Err(failures.into_iter().map(error).collect::<Vec<_>>().into()),
    }
}

/// A list of texts as one CSV field.
fn flatten(value: Value) -> Value {
    match &value {
        Value::Array(items) => {
            let texts: Vec<_> = items.iter().filter_map(Value::as_str).collect();
            texts.join(" ").into()
        }
        _ => value,
    }
}
