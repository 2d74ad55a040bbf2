//! `pitot control`

use pitot_collect::{Action, Collection, Status};
use pitot_report::message::{self, Message};
use pitot_report::output::{self, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::{reading, shell};
use serde_json::json;

use crate::arguments::{Format, collection};
use crate::collection::failure;

pub fn run(args: collection::Control) -> Result<u8, Problem> {
    let action = match args.action {
        collection::Action::Pause => Action::Pause,
        collection::Action::Resume => Action::Resume,
        collection::Action::Stop => Action::Stop,
        collection::Action::Cancel => Action::Cancel,
        collection::Action::Status => Action::Status,
        collection::Action::Mark => Action::Mark,
    };
    if args.label.is_some() && action != Action::Mark {
        return Err(Problem::new(
            "only a mark has a label",
            "write `pitot control mark --label TEXT`",
        ));
    }
    let collection = find(&args)?;
    let Status {
        state,
        run,
        runs,
        seconds,
        sampled_seconds,
    } = collection
        .send(action, args.label)
        .map_err(failure::problem)?;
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
    output::to_stdout(|out| match args.format {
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
    })?;
    Ok(0)
}

fn find(args: &collection::Control) -> Result<Collection, Problem> {
    if let Some(pid) = args.pid {
        return Ok(Collection::of_recorder(pid));
    }
    if let Some(path) = &args.result {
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
        reading::open(None)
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
