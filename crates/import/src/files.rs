//! Finds the binaries that perf recorded, and trusts one only as far as its build id proves it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use pitot_ingest::{FindFile, FoundFile};
use pitot_result::{Diagnostic, diagnostic};
use pitot_symbols::Binary;

use crate::header::Header;
use crate::options::Options;

const VDSO: &[u8] = b"[vdso]";
/// perf keeps no more of a build id.
const MAX_ID_BYTES: usize = 20;

pub(crate) fn finder(header: &Header, options: &Options) -> FindFile {
    let (build_ids, options) = (header.build_ids.clone(), options.clone());
    Box::new(move |path, own_id| {
        let build_id = own_id.or(build_ids.get(path).map(Vec::as_slice));
        let (binary, doubt) = find(path, build_id, &options);
        FoundFile {
            binary,
            build_id: build_id.unwrap_or_default().into(),
            doubt,
        }
    })
}

fn find(
    path: &[u8],
    build_id: Option<&[u8]>,
    options: &Options,
) -> (Option<Binary>, Option<Diagnostic>) {
    let shown = String::from_utf8_lossy(path);
    let places = places(&shown, build_id, options);
    let files = places
        .iter()
        .filter(|place| place.is_file())
        .map(|place| Binary::open(place));
    // Only its build id could tell that this kernel's vDSO is the recorded one.
    let own_vdso = (path == VDSO && build_id.is_some())
        .then(own_vdso)
        .flatten();
    let mut cause = "it is not on this machine".to_owned();
    for found in files.chain(own_vdso.map(Binary::from_image)) {
        match (found, build_id) {
            (Ok(binary), None) => {
                let warning = diagnostic!(
                    ModuleUnverified,
                    "perf stored no build id for {shown}, so its names and callers are right only if the file here is the recorded one",
                    shown
                );
                let help = "record with `perf record --buildid-mmap`, and link with --build-id";
                return (Some(binary), Some(warning.with_help(help)));
            }
            (Ok(binary), Some(id)) if has_id(&binary, id) => return (Some(binary), None),
            (Ok(_), Some(id)) => {
                cause = format!(
                    "the file here is another build than the recorded {}",
                    hex::encode(id)
                )
            }
            (Err(error), _) => cause = error.to_string(),
        }
    }
    let note = diagnostic!(
        ModuleUnreadable,
        "the code of {module} has no names: {cause}",
        module = shown,
        cause
    );
    let help = "import on the recorded machine, unpack its `perf archive` into ~/.debug, or name its files with --symfs";
    (None, Some(note.with_help(help)))
}

fn has_id(binary: &Binary, id: &[u8]) -> bool {
    binary
        .build_id()
        .is_some_and(|own| own[..own.len().min(MAX_ID_BYTES)] == *id)
}

fn places(recorded: &str, build_id: Option<&[u8]>, options: &Options) -> Vec<PathBuf> {
    let mut places = Vec::new();
    let is_plain = |component: &Component| matches!(component, Component::Normal(_));
    let relative: PathBuf = Path::new(recorded).components().filter(is_plain).collect();
    if let Some(symfs) = &options.symfs {
        places.push(symfs.join(&relative));
        places.extend(relative.file_name().map(|name| symfs.join(name)));
    }
    // On Windows a recorded path means nothing, or a server.
    if cfg!(unix) && recorded.starts_with('/') && (options.symfs.is_none() || build_id.is_some()) {
        places.push(recorded.into());
    }
    if let Some(entry) = build_id.and_then(|id| cache_entry(id, options)) {
        // Before perf 4.8 the entry was the file itself.
        places.extend([entry.join("elf"), entry.join("vdso"), entry]);
    }
    places
}

/// Where perf's own cache keeps what it has of one build.
pub(crate) fn cache_entry(build_id: &[u8], options: &Options) -> Option<PathBuf> {
    let (first, rest) = build_id.split_at_checked(1)?;
    Some(
        options
            .build_id_cache
            .as_ref()?
            .join(".build-id")
            .join(hex::encode(first))
            .join(hex::encode(rest)),
    )
}

fn own_vdso() -> Option<Vec<u8>> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let line = maps.lines().find(|line| line.ends_with(" [vdso]"))?;
    let (start, end) = line.split(' ').next()?.split_once('-')?;
    let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).ok());
    let (mut memory, mut image) = (File::open("/proc/self/mem").ok()?, Vec::new());
    memory.seek(SeekFrom::Start(start?)).ok()?;
    memory.take(end? - start?).read_to_end(&mut image).ok()?;
    Some(image)
}
