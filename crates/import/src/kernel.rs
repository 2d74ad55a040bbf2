//! Finds the names of the recorded kernel's functions.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use pitot_ingest::Fields;
use pitot_result::Note;
use pitot_symbols::KernelSymbols;

use crate::survey::Survey;
use crate::{Error, Options, files};

pub(crate) const KERNEL_PATH: &[u8] = b"[kernel.kallsyms]";
const BUILD_ID_NOTE: u32 = 3;

/// Fails only for a list that the user named. Any other lack is a note.
pub(crate) fn symbols(
    survey: &Survey,
    options: &Options,
) -> Result<Result<KernelSymbols, Note>, Error> {
    let unnamed = |cause: &str, help: &str| {
        Note::new(format!("kernel functions have no names: {cause}")).with_help(help)
    };
    let named = options
        .kallsyms
        .as_deref()
        .map(KernelSymbols::open)
        .transpose()
        .map_err(Error::Kallsyms)?;
    let Some(base) = survey.tally.kernel_base else {
        return Ok(Err(unnamed(
            "perf did not store where the kernel lay",
            "record as root",
        )));
    };
    let mut cause = "the recorded kernel is not known to be the one that runs here".to_owned();
    let lists = match named {
        Some(_) => Vec::from_iter(options.kallsyms.clone()),
        None => known_lists(survey, base, options),
    };
    for list in lists {
        match KernelSymbols::open(&list) {
            Ok(symbols) if symbols.base() == base => return Ok(Ok(symbols)),
            Ok(_) => match without_modules(&list) {
                Ok(symbols) => return Ok(Ok(symbols)),
                Err(error) => cause = error.to_string(),
            },
            Err(error) => cause = error.to_string(),
        }
    }
    Ok(Err(unnamed(
        &cause,
        "copy its /proc/kallsyms as root, and name that with --kallsyms",
    )))
}

fn known_lists(survey: &Survey, base: u64, options: &Options) -> Vec<PathBuf> {
    let running = PathBuf::from("/proc/kallsyms");
    let in_header = survey.header.build_ids.get(KERNEL_PATH);
    let Some(build_id) = survey.tally.kernel_build_id.as_ref().or(in_header) else {
        // A pipe has no build ids. One release at one address is as good as the same kernel.
        let release = fs::read_to_string("/proc/sys/kernel/osrelease");
        let is_running = release
            .is_ok_and(|release| release.trim() == survey.header.machine.kernel)
            && KernelSymbols::open(&running).is_ok_and(|symbols| symbols.base() == base);
        return Vec::from_iter(is_running.then_some(running));
    };
    let cached = files::cache_entry(build_id, options).map(|entry| entry.join("kallsyms"));
    let running = (running_build_id().as_ref() == Some(build_id)).then_some(running);
    running
        .into_iter()
        .chain(cached.filter(|list| list.is_file()))
        .collect()
}

fn running_build_id() -> Option<Vec<u8>> {
    let notes = fs::read("/sys/kernel/notes").ok()?;
    let mut fields = Fields(&notes);
    loop {
        let (name_size, size, kind) = (fields.u32()?, fields.u32()?, fields.u32()?);
        let mut padded = |size: u32| {
            fields
                .bytes(u64::from(size).next_multiple_of(4))?
                .get(..size as usize)
        };
        if let (BUILD_ID_NOTE, b"GNU\0", id) = (kind, padded(name_size)?, padded(size)?) {
            return Some(id.into());
        }
    }
}

/// The list is from another boot. The core kernel moves as a whole, but each module by itself.
fn without_modules(list: &Path) -> io::Result<KernelSymbols> {
    let mut core = BufWriter::new(tempfile::NamedTempFile::new()?);
    for line in BufReader::new(File::open(list)?).split(b'\n') {
        let line = line?;
        if !line.trim_ascii_end().ends_with(b"]") {
            core.write_all(&line).and_then(|()| core.write_all(b"\n"))?;
        }
    }
    KernelSymbols::open(core.into_inner()?.path()).map_err(io::Error::other)
}
