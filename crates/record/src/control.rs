//! Finds the collection that the user means, and tells it what to do.

use std::path::Path;

use pitot_collect::{Action, Collection, Status};
use pitot_report::message::{self, Message};
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::{load, shell};
use serde_json::json;

use crate::failure;

pub fn send(
    collection: &Collection,
    action: Action,
    label: Option<String>,
    format: Format,
) -> Result<(), Problem> {
    let Status {
        state,
        run,
        runs,
        seconds,
        sampled_seconds,
    } = collection.send(action, label).map_err(failure::problem)?;
    if !collection.other_hosts.is_empty() {
        message::note(&format!(
            "the ranks on other machines were not reached; run this on each of {}",
            collection.other_hosts.join(", ")
        ));
    }
    let fields = [
        ("state", json!(state.as_str())),
        ("run", json!(run)),
        ("runs", json!(runs)),
        ("seconds", json!(seconds)),
        ("sampled_seconds", json!(sampled_seconds)),
    ];
    output::to_stdout(|out| match format {
        Format::Json => output::write_json(
            &serde_json::Value::from_iter([("schema", json!(SCHEMA))].into_iter().chain(fields)),
            out,
        ),
        Format::Csv => {
            let (header, row): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
            output::write_csv(header, [row], out)
        }
        // A script's own output stays its own.
        Format::Table if action != Action::Status => Ok(()),
        Format::Table => {
            let which = if run == 0 {
                "before the first run".into()
            } else {
                format!("run {run} of {runs}")
            };
            writeln!(
                out,
                "{} ({which}; measured {sampled_seconds:.1} s of {seconds:.1} s)",
                state.as_str()
            )
        }
    })
}

pub fn find(pid: Option<u32>, result: Option<&Path>) -> Result<Collection, Problem> {
    if let Some(pid) = pid {
        return Ok(Collection::of_recorder(pid));
    }
    if let Some(path) = result {
        return Collection::at(path).map_err(failure::problem);
    }
    if let Some(enclosing) = Collection::enclosing() {
        return Ok(enclosing);
    }
    let mut here = Collection::started_in(&std::env::current_dir().unwrap_or_default());
    if here.len() > 1 {
        let text = format!(
            "{} collections were started here and are going on",
            here.len()
        );
        return Err(Message {
            text,
            notes: Vec::new(),
            help: vec![choices(&here)],
        }
        .into());
    }
    let newest = || {
        load::open(None)
            .ok()
            .map(|result| Collection::of_result(&result))
    };
    let mut failure = match here.pop().map(Ok).or_else(newest) {
        Some(Ok(collection)) => return Ok(collection),
        Some(Err(failure)) => failure,
        None => pitot_collect::Failure::new("no collection was started in this directory")
            .help("name its result: `pitot control ACTION RESULT`"),
    };
    let elsewhere = Collection::all();
    if !elsewhere.is_empty() {
        failure = failure
            .note("you have collections going on elsewhere")
            .help(choices(&elsewhere));
    }
    Err(failure::problem(failure))
}

fn choices(collections: &[Collection]) -> String {
    let choice = |collection: &Collection| match (&collection.result, collection.pids.first()) {
        (Some(result), _) => format!("\n  {}", shell::quoted(&result.to_string_lossy())),
        (None, pid) => format!("\n  --pid {}", pid.unwrap_or(&0)),
    };
    format!(
        "name the one that you mean:{}",
        collections.iter().map(choice).collect::<String>()
    )
}
