//! `pitot pack` and `pitot unpack`

use std::path::PathBuf;

use pitot_result::{Error, PackOptions, Transfer, newest_result};

use crate::output::message;
use crate::problem::{Problem, USAGE};

#[derive(clap::Args)]
pub struct PackArgs {
    /// The results to pack, from directories or other packs [default: the newest here]
    #[arg(value_name = "RESULT")]
    results: Vec<PathBuf>,
    /// The zip file to make
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Add the source files of the hot functions
    #[arg(long)]
    sources: bool,
    /// Look for source files here first; may be repeated
    #[arg(long, value_name = "DIR", requires = "sources")]
    source_dir: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct UnpackArgs {
    /// The pack, or FILE:NAME for one result from it
    #[arg(value_name = "FILE")]
    pack: PathBuf,
    /// The directory to put the results in, each under its own name
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
}

pub fn pack(mut args: PackArgs) -> Result<(), Problem> {
    if args.output.as_os_str() == "-" {
        let what = "a pack is verified by reading it back, so it cannot go to standard output";
        return Err(Problem::new(what, "name a file with -o").with_status(USAGE));
    }
    if args.results.is_empty() {
        args.results.push(newest_result()?);
    }
    let options = PackOptions {
        sources: args.sources,
        source_directories: &args.source_dir,
        recover_names: &pitot_ingest::recover_names,
    };
    report(
        "packed",
        pitot_result::pack(&args.results, &args.output, &options)?,
    )
}

pub fn unpack(args: &UnpackArgs) -> Result<(), Problem> {
    report("unpacked", pitot_result::unpack(&args.pack, &args.output)?)
}

/// Fails unless every result arrived whole, so that no script takes a damaged copy for a good one.
fn report(verb: &str, transfer: Transfer) -> Result<(), Problem> {
    let mut failures = transfer.faults;
    for arrival in transfer.arrived {
        let copy = arrival.inspection;
        super::tell(&format!(
            "{verb} {} as {}: {}",
            arrival.from.display(),
            copy.location.path().display(),
            super::describe(&copy)
        ));
        // Each is named, so that nobody sends a file without knowing it.
        for source in arrival.added_sources {
            super::tell(&format!("  with {}", source.display()));
        }
        super::warn_of_missing_ranks(&copy);
        failures.extend(copy.damage);
    }
    message::warnings(&transfer.notes);
    failures.extend(
        transfer
            .left_out
            .iter()
            .map(Error::to_note)
            .map(|mut note| {
                note.message = format!("not {verb}: {}", note.message);
                note
            }),
    );
    super::fail_with(failures)
}
