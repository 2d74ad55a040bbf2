//! `pitot export`

mod differential;
mod html;
mod llvm;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use pitot_analysis::{Filter, Samples};
use pitot_export::PPROF_KEYS;
use pitot_report::problem::{Problem, USAGE};
use pitot_report::{load, message, output, shell};

use self::html::HtmlArgs;
use crate::arguments::FilterArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The result to read [default: the newest here]
    result: Option<PathBuf>,
    /// The format to write
    #[arg(long, value_enum, value_name = "FORMAT", ignore_case = true)]
    to: Target,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    html: HtmlArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    /// One line for each stack, `root;...;leaf SAMPLES`, for one event
    Folded,
    /// A flame graph in SVG, for one event
    Flamegraph,
    /// A gzipped profile for `pprof` and `go tool pprof`
    Pprof,
    /// JSON for the Firefox Profiler, with a track for each thread
    Firefox,
    /// A table with a row for each sample, for DuckDB, pandas and Spark
    Parquet,
    /// A sample profile for `clang -fprofile-sample-use`
    Llvm,
    /// The page of `pitot view` in one file, to mail or attach
    Html,
}

pub fn run(mut args: Args) -> Result<(), Problem> {
    let path = args
        .output
        .as_deref()
        .filter(|path| *path != Path::new("-"));
    if matches!(args.to, Target::Pprof | Target::Parquet)
        && path.is_none()
        && io::stdout().is_terminal()
    {
        let what = "this format is binary, and standard output is a terminal";
        return Err(Problem::new(what, "name a file with -o").with_status(USAGE));
    }
    let is_of_stacks = matches!(args.to, Target::Folded | Target::Flamegraph);
    let baseline = is_of_stacks.then(|| args.html.take_baseline()).flatten();
    if args.to != Target::Html {
        args.html.refuse_for_other_formats()?;
    }
    let result = load::open(args.result.as_deref())?;
    let filter = Filter::from(args.filter);
    if let Some(baseline) = baseline {
        let results = [&load::open(Some(&baseline))?, &result];
        return differential::export(results, &filter, args.to == Target::Folded, path);
    }
    let manifest = &result.parts[0].manifest;
    let title = shell::command_line(&manifest.command);
    let profile = match args.to {
        Target::Html => return args.html.export(&result, &filter, path),
        Target::Llvm => llvm::export(&result, &filter, path)?,
        Target::Folded | Target::Flamegraph => {
            let (profile, event) = load::load_one_event(&result, &filter)?;
            output::to_file_or_stdout(path, |out| match args.to {
                Target::Folded => pitot_export::write_folded(&profile, event, out),
                _ => pitot_export::write_flame_graph(&profile, event, &title, out),
            })?;
            profile
        }
        Target::Pprof => {
            let profile = load::load(&result, &filter, PPROF_KEYS)?;
            load::first_sampled(&result, &profile.overview)?;
            output::to_file_or_stdout(path, |out| pitot_export::write_pprof(&profile, out))?;
            profile
        }
        Target::Firefox | Target::Parquet => {
            let samples = Samples::open(&result, &load::query(&filter, &[]))?;
            load::tell_steady_state(&result, &samples.profile.overview);
            load::first_sampled(&result, &samples.profile.overview)?;
            output::to_file_or_stdout(path, |out| match args.to {
                Target::Firefox => pitot_export::write_firefox(&samples, &title, manifest, out),
                _ => pitot_export::write_parquet(&samples, out),
            })?;
            samples.profile
        }
    };
    message::warnings(&profile.overview.warnings);
    Ok(())
}
