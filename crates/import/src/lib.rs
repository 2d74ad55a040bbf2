//! perf.data to a result, through the same ingest as live samples.
//!
//! ```text
//! container ─▶ stream ─▶ translate ─┬─▶ scan     first reading: events, totals, order of times
//!     └─ header ◀────────┘          └─▶ replay   second reading: into the ingest
//! ```
//!
//! perf writes what it knows of a recording after the samples or among them, and the samples out
//! of order. Having read everything once, pitot can stream the second reading.

mod attr;
mod container;
mod describe;
mod error;
mod files;
mod header;
mod kernel;
mod memory_nodes;
mod options;
mod replay;
mod scan;
mod spe;
mod stream;
mod switches;
mod tally;
mod text;
mod topology;
mod tracepoints;
mod translate;

use std::path::{Path, PathBuf};

pub use container::Input;
pub use error::{Error, Fault};
pub use options::Options;

use pitot_result::{DiagnosticCode, PartWriter, RunStatus};

pub struct Outcome {
    pub result: PathBuf,
    /// What was read and not used, in words. It is in the result's journal too.
    pub skipped: Vec<String>,
}

/// Makes a result at `output`, or under the next default name. A failure leaves none.
pub fn import(input: &Input, output: Option<&Path>, options: &Options) -> Result<Outcome, Error> {
    let unusable = |fault| Error::Input {
        name: input.name.clone(),
        fault,
    };
    let mut scan = scan::Scan::of(input).map_err(unusable)?;
    scan.header.decodes_addresses = options.data;
    let (manifest, mut run) = describe::manifest_and_run(input, &scan);
    let skipped = manifest
        .journal
        .iter()
        .skip(1)
        .map(|entry| entry.text.clone())
        .collect();
    let kernel = kernel::find(&scan, options)?;
    let imported = pitot_ingest::Imported {
        kernel_base: kernel.base,
        kernel_symbols: kernel.symbols,
        find_file: files::finder(&scan.header, options),
    };

    let mut part = PartWriter::create(output, manifest)?;
    let fill = || {
        let log = part.start_run(&mut run)?;
        let ingested = replay::replay(input, &mut scan, imported, &run, log, &mut part)?;
        run.started_unix_ms = Some(describe::started_unix_ms(input, &scan));
        run.outcome = Some(describe::outcome(&scan, &ingested.samples));
        run.notes
            .extend(ingested.notes.into_iter().map(|note| match note.code {
                DiagnosticCode::SwitchesLost => note.with_help("give perf larger rings with -m"),
                _ => note,
            }));
        run.error = scan.damage.take();
        run.status = match run.error {
            None => RunStatus::Complete,
            Some(_) => RunStatus::Interrupted,
        };
        Ok(part.finish_run(&mut run, ingested.log)?)
    };
    if let Err(error) = fill() {
        part.discard();
        return Err(error);
    }
    let result = part.result_path().to_owned();
    part.close()?;
    Ok(Outcome { result, skipped })
}
