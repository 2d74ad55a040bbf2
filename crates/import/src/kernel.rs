//! Finds the names of the recorded kernel's functions.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use pitot_ingest::Fields;
use pitot_result::{Diagnostic, diagnostic};
use pitot_symbols::KernelSymbols;

use crate::options::Options;
use crate::scan::Scan;
use crate::tally::{Anchor, KERNEL_PATH};
use crate::{Error, files};

const BUILD_ID_NOTE: u32 = 3;

pub(crate) struct Kernel {
    /// The recorded address of the symbols' base.
    pub base: Option<u64>,
    pub symbols: Result<KernelSymbols, Diagnostic>,
}

/// Fails only for a list that the user named. Any other lack is a note.
pub(crate) fn find(scan: &Scan, options: &Options) -> Result<Kernel, Error> {
    let anchor = scan.tally.kernel_anchor.as_ref();
    let unnamed = |cause: &str, help: &str| Kernel {
        base: anchor.map(|anchor| anchor.address),
        symbols: Err(diagnostic!(
            KernelUnnamed,
            "kernel functions have no names: {cause}",
            cause
        )
        .with_help(help)),
    };
    if let Some(list) = &options.kallsyms {
        KernelSymbols::open(list).map_err(Error::Kallsyms)?;
    }
    let Some(anchor) = anchor else {
        return Ok(unnamed(
            "perf did not store where the kernel lay",
            "record as root",
        ));
    };
    let lists = match &options.kallsyms {
        Some(list) => vec![list.clone()],
        None => known_lists(scan, anchor, options),
    };
    let mut cause = "the recorded kernel is not known to be the one that runs here".to_owned();
    for list in lists {
        match open(&list, anchor) {
            Ok(kernel) => return Ok(kernel),
            Err(error) => cause = error.to_string(),
        }
    }
    Ok(unnamed(
        &cause,
        "copy its /proc/kallsyms as root, and name that with --kallsyms",
    ))
}

fn open(list: &Path, anchor: &Anchor) -> io::Result<Kernel> {
    let mut symbols = KernelSymbols::open(list).map_err(io::Error::other)?;
    let lacks_anchor = || {
        let symbol = String::from_utf8_lossy(&anchor.symbol);
        io::Error::other(format!("{} does not list {symbol}", list.display()))
    };
    let listed = address_in(list, &anchor.symbol).ok_or_else(lacks_anchor)?;
    let slide = anchor.address.wrapping_sub(listed);
    if slide != 0 {
        symbols = without_modules(list)?;
    }
    Ok(Kernel {
        base: Some(symbols.base().wrapping_add(slide)),
        symbols: Ok(symbols),
    })
}

fn address_in(list: &Path, symbol: &[u8]) -> Option<u64> {
    let lines = BufReader::new(File::open(list).ok()?).lines();
    lines.map_while(Result::ok).find_map(|line| {
        let mut words = line.split_whitespace();
        let address = u64::from_str_radix(words.next()?, 16).ok()?;
        (words.nth(1)?.as_bytes() == symbol).then_some(address)
    })
}

fn known_lists(scan: &Scan, anchor: &Anchor, options: &Options) -> Vec<PathBuf> {
    let running = PathBuf::from("/proc/kallsyms");
    let in_header = scan.header.build_ids.get(KERNEL_PATH);
    let Some(build_id) = scan.tally.kernel_build_id.as_ref().or(in_header) else {
        // A pipe has no build ids. One release at one address is as good as the same kernel.
        let release = fs::read_to_string("/proc/sys/kernel/osrelease");
        let is_running = release.is_ok_and(|release| release.trim() == scan.header.machine.kernel)
            && address_in(&running, &anchor.symbol) == Some(anchor.address);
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
