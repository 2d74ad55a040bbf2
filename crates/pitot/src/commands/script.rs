//! `pitot script`

use std::num::NonZeroUsize;

use pitot_analysis::{Filter, Samples};
use pitot_export::{Script, ScriptField};
use pitot_report::problem::Problem;
use pitot_report::{heading, load, message, output};

use crate::arguments::{FilterArgs, InputArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// What to print: comm, pid, tid, cpu, time, period, event, addr, ip, sym, symoff, dso, srcline;
    /// +FIELD and -FIELD change the default [default: all but pid, addr and srcline]
    #[arg(short = 'F', long, value_name = "FIELD,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = parse_field)]
    fields: Vec<Choice>,
    /// Print each sample on one line, without its callers
    #[arg(short = 'G', long)]
    hide_call_graph: bool,
    /// Print only the innermost N frames
    #[arg(long, value_name = "N")]
    max_stack: Option<NonZeroUsize>,
    /// Give inlined functions no frames of their own
    #[arg(long)]
    no_inline: bool,
    /// Print times with nine decimals; a result has microseconds
    #[arg(long)]
    ns: bool,
    /// Begin with comments that say what was recorded
    #[arg(long)]
    header: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

/// A field, with its sign if it has one. A tracepoint's fields are never stored.
type Choice = (Option<char>, Option<ScriptField>);

fn parse_field(text: &str) -> Result<Choice, String> {
    let name = text.trim_start_matches(['+', '-']);
    let sign = text.chars().next().filter(|_| name != text);
    match ScriptField::ALL.iter().find(|(own, _)| *own == name) {
        Some(&(_, field)) => Ok((sign, Some(field))),
        None if name == "trace" => Ok((sign, None)),
        None => Err(format!(
            "the fields are {}; `pitot export --to parquet` has all else that is known of a sample",
            ScriptField::ALL.map(|(name, _)| name).join(", ")
        )),
    }
}

fn fields(choices: &[Choice]) -> Vec<ScriptField> {
    let changes_default = choices.iter().all(|(sign, _)| sign.is_some());
    let mut fields = Vec::from_iter(ScriptField::DEFAULT.into_iter().filter(|_| changes_default));
    for &(sign, field) in choices {
        fields.retain(|&own| Some(own) != field);
        fields.extend(field.filter(|_| sign != Some('-')));
    }
    fields
}

pub fn run(args: Args) -> Result<(), Problem> {
    let (result, filter) = (load::open(args.input.path())?, Filter::from(args.filter));
    let samples = Samples::open(&result, &load::query(&filter, &[]))?;
    load::tell_steady_state(&result, &samples.profile.overview);
    load::first_sampled(&result, &samples.profile.overview)?;
    let script = Script {
        fields: &fields(&args.fields),
        has_stacks: !args.hide_call_graph,
        max_frames: args.max_stack.map_or(usize::MAX, Into::into),
        has_inlined: !args.no_inline,
        is_in_nanoseconds: args.ns,
    };
    output::to_stdout(|out| {
        if args.header {
            let mut text = Vec::new();
            heading::write(&result, &samples.profile, &mut text)?;
            (String::from_utf8_lossy(&text).lines())
                .try_for_each(|line| writeln!(out, "# {line}"))?;
        }
        script.write(&samples, out)
    })?;
    let overview = &samples.profile.overview;
    message::warnings(&overview.warnings);
    if overview.events.iter().any(|event| event.loss.thinned > 0) {
        message::note(
            "the periods differ, and a reader that only counts samples gets wrong shares; `pitot export --to folded` allows for them",
        );
    }
    let has_times = filter.since.is_some() || filter.until.is_some();
    if has_times && (overview.runs.windows(2)).any(|pair| pair[0].part == pair[1].part) {
        message::note(
            "the chosen time is from the start of each run, and the printed times run on from one to the next",
        );
    }
    Ok(())
}
