//! `pitot annotate`

use std::path::PathBuf;

use clap::ValueEnum;
use pitot_analysis::Filter;
use pitot_report::annotation::Annotated;
use pitot_report::problem::{Problem, USAGE};
use pitot_report::{load, message, output};

use crate::arguments::{FilterArgs, Format, InputArgs, OutputArgs};

#[derive(clap::Args)]
pub struct Args {
    /// Its name, or any part that no other sampled function has [default: the hottest]
    #[arg(id = "annotated", value_name = "FUNCTION")]
    function: Option<String>,
    #[command(flatten)]
    input: InputArgs,
    /// Show only the source, or only the instructions
    #[arg(long, value_enum, value_name = "PART", ignore_case = true)]
    only: Option<Part>,
    /// Where to look for source that has moved; may be repeated
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,
    /// For a result of --analysis, show the events that its metrics are made from as well
    #[arg(long)]
    raw_events: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Source,
    #[value(alias = "asm", alias = "assembly")]
    Instructions,
}

pub fn run(args: Args) -> Result<(), Problem> {
    if let Some(missing) = args.source_dir.iter().find(|directory| !directory.is_dir()) {
        let what = format!("--source-dir {} is not a directory", missing.display());
        return Err(
            Problem::new(what, "name a directory that has the source files under it")
                .with_status(USAGE),
        );
    }
    let filter = Filter::from(args.filter);
    let shows_raw_events = args.raw_events || !filter.events.is_empty();
    let result = load::open(args.input.path())?;
    let profile = load::load(&result, &filter, &[])?;
    let (name, functions) = match args.function {
        Some(name) => (name.clone(), load::find_function(&profile, &name)?),
        None => ("any function".into(), load::hottest_function(&profile)),
    };
    let mut annotation = profile
        .annotate(&result, &functions, &args.source_dir)
        .ok_or_else(|| {
            Problem::new(
                format!("no sample is in {name}"),
                "`pitot report` lists the functions that have any",
            )
        })?;
    match args.only {
        Some(Part::Source) => (annotation.loops, annotation.instructions) = Default::default(),
        Some(Part::Instructions) => annotation.files.clear(),
        None => {}
    }
    annotation.keep_hottest(
        args.output.max_rows(usize::MAX),
        profile.overview.lead_event(),
    );
    let annotated = Annotated {
        profile: &profile,
        annotation,
        shows_raw_events,
    };
    output::to_stdout(|out| match args.output.format {
        Format::Table => {
            annotated.write_table(args.output.limit.is_some(), output::stdout_width(), out)
        }
        Format::Csv => annotated.write_csv(out),
        Format::Json => annotated.write_json(out),
    })?;
    message::warnings(&annotated.annotation.warnings);
    message::warnings(&profile.overview.warnings);
    Ok(())
}
