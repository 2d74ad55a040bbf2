//! Finds the source files of a result's hot functions on this machine.

use std::cmp::Reverse;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::layout::open_regular;
use crate::sources::{self, MAX_FILES};
use crate::{Diagnostic, StoredResult, Tables, diagnostic};

/// A file is hot if its code is on the stack in one of this many samples.
const HOT_ONE_IN: u64 = 1000;
const MAX_BYTES: usize = 32 << 20;

pub struct PackOptions<'a> {
    /// Whether to add the source files of the hot functions.
    pub sources: bool,
    /// Where to look for those before their recorded places, by ever shorter ends of their paths.
    pub source_directories: &'a [PathBuf],
    /// Fills in the names that a killed recorder did not write, to learn their source files.
    pub recover_names: &'a dyn Fn(&mut Tables),
}

impl Default for PackOptions<'_> {
    fn default() -> Self {
        Self {
            sources: false,
            source_directories: &[],
            recover_names: &|_| {},
        }
    }
}

pub(super) struct Source {
    pub recorded_path: String,
    pub bytes: Vec<u8>,
    pub is_newer: bool,
    /// Absent if the result held it already.
    pub read_from: Option<PathBuf>,
}

/// What the result holds already is kept: it is nearer in time to the recording.
pub(super) fn gather(
    result: &StoredResult,
    options: &PackOptions,
    notes: &mut Vec<Diagnostic>,
) -> Vec<Source> {
    let held = result.sources.index().iter().flatten();
    let mut found: Vec<Source> = held
        .filter_map(|(path, indexed)| {
            Some(Source {
                recorded_path: path.clone(),
                bytes: result.sources.read(path, indexed).ok()?,
                is_newer: indexed.newer,
                read_from: None,
            })
        })
        .collect();
    let mut size: usize = found.iter().map(|source| source.bytes.len()).sum();
    let mut missing = Vec::new();
    for (path, is_expected) in hot_files(result, options.recover_names) {
        if found.iter().any(|source| *source.recorded_path == *path) {
            continue;
        }
        match read(result, &path, options.source_directories) {
            Ok(source) if found.len() < MAX_FILES && size + source.bytes.len() <= MAX_BYTES => {
                size += source.bytes.len();
                found.push(source);
            }
            Ok(_) => missing.push(format!("{path} (past the limit of 2,000 files and 32 MiB)")),
            Err(_) if !is_expected => {}
            Err(error) => missing.push(format!("{path} ({error})")),
        }
    }
    let mut warn = |warning: Diagnostic, help: &str| {
        notes.push(
            warning
                .prefixed(&format!("{}: ", result.path.display()))
                .with_help(help),
        );
    };
    let moved = "if the source has moved, name its place with --source-dir";
    match &missing[..] {
        [] if found.is_empty() => warn(
            diagnostic!(NoLineNumbers, "no hot function has a known source file"),
            "build the program with -g and record again",
        ),
        [] => {}
        [file] => warn(
            diagnostic!(SourceMissing, "the source file {file} is left out", file),
            moved,
        ),
        [file, rest @ ..] => warn(
            diagnostic!(
                SourceMissing,
                "the source file {file} and {more} more are left out",
                file,
                more = rest.len()
            ),
            moved,
        ),
    }
    for source in (found.iter()).filter(|source| source.is_newer && source.read_from.is_some()) {
        warn(
            diagnostic!(
                SourceChanged,
                "{file} is newer than the recording, so its lines may not match",
                file = source.recorded_path
            ),
            "it is stored and marked so; record again if it was edited",
        );
    }
    found
}

/// Hottest first, each with whether the user can be expected to have it.
fn hot_files(result: &StoredResult, recover_names: &dyn Fn(&mut Tables)) -> Vec<(Arc<str>, bool)> {
    let mut own = FxHashSet::default();
    let mut hot = FxHashMap::<Arc<str>, u64>::default();
    for part in &result.parts {
        for run in &part.manifest.runs {
            let (mut by_stack, mut total) = (Vec::<u64>::new(), 0);
            let contents = part.read_run(run, &mut |samples| {
                for sample in samples {
                    by_stack.resize(by_stack.len().max(sample.stack as usize + 1), 0);
                    by_stack[sample.stack as usize] += 1;
                }
                total += samples.len() as u64;
            });
            let mut tables = contents.tables;
            recover_names(&mut tables);
            own.extend(own_files(&tables).cloned());
            for (file, samples) in samples_by_file(&tables, by_stack) {
                if samples > 0 && samples.saturating_mul(HOT_ONE_IN) >= total {
                    let sum = hot.entry(file.clone()).or_default();
                    *sum = sum.saturating_add(samples);
                }
            }
            // Showing a hot function's code takes the files of its cold lines too.
            for line in tables.code.iter().flat_map(|code| &code.lines) {
                hot.entry(line.file.clone()).or_default();
            }
        }
    }
    let mut hot: Vec<_> = hot.into_iter().collect();
    hot.sort_by_key(|(file, samples)| (Reverse(*samples), file.clone()));
    (hot.into_iter())
        .map(|(file, _)| (file.clone(), own.contains(&file)))
        .collect()
}

/// All but those of the system's libraries, and of Rust's standard library.
fn own_files(tables: &Tables) -> impl Iterator<Item = &Arc<str>> {
    let is_own = |module: u32| !tables.modules[module as usize].is_system();
    let names =
        (tables.frames.iter().zip(&tables.names)).filter(move |(frame, _)| is_own(frame.module));
    let sampled = (names.filter_map(|(_, name)| name.as_ref()))
        .flat_map(|name| &name.source)
        .filter_map(|frame| frame.file.as_ref());
    let code = tables.code.iter().filter(move |code| is_own(code.module));
    let listed = code.flat_map(|code| &code.lines).map(|line| &line.file);
    sampled
        .chain(listed)
        .filter(|file| !file.starts_with("/rustc/"))
}

/// A file counts once for each of its frames in a stack, which errs towards taking it.
fn samples_by_file(tables: &Tables, mut by_stack: Vec<u64>) -> FxHashMap<&Arc<str>, u64> {
    let mut by_frame = vec![0u64; tables.frames.len()];
    by_stack.resize(tables.stacks.len(), 0);
    for (position, stack) in tables.stacks.iter().enumerate().rev() {
        by_frame[stack.frame as usize] += by_stack[position];
        if let Some(caller) = stack.caller {
            by_stack[caller as usize] += by_stack[position];
        }
    }
    let mut by_file = FxHashMap::<_, u64>::default();
    for (name, samples) in tables.names.iter().zip(by_frame) {
        let frames = name.iter().flat_map(|name| &name.source);
        for file in frames.filter_map(|frame| frame.file.as_ref()) {
            let sum = by_file.entry(file).or_default();
            *sum = sum.saturating_add(samples);
        }
    }
    by_file
}

fn read(result: &StoredResult, recorded_path: &str, directories: &[PathBuf]) -> io::Result<Source> {
    let manifest = &result.parts[0].manifest;
    let names: Vec<_> = (Path::new(recorded_path).components())
        .filter(|component| matches!(component, Component::Normal(_)))
        .collect();
    let endings = (0..names.len()).map(|start| PathBuf::from_iter(&names[start..]));
    let moved = endings.flat_map(|ending| directories.iter().map(move |top| top.join(&ending)));
    // Whoever made a pack chose its paths, and must not get this machine's files by naming them.
    let in_place = (!result.is_packed()).then(|| {
        let directory = manifest
            .command
            .directory
            .as_ref()
            .map(|path| path.to_text());
        Path::new(&*directory.unwrap_or_default()).join(recorded_path)
    });
    let path = moved.chain(in_place).find(|path| path.is_file());
    let path = path.ok_or_else(|| io::Error::other("not found"))?;
    let file = open_regular(&path)?;
    let since_epoch = file.metadata()?.modified()?.duration_since(UNIX_EPOCH);
    let bytes = sources::read_limited(file)?;
    if bytes.contains(&0) {
        return Err(io::Error::other("it is not text"));
    }
    Ok(Source {
        recorded_path: recorded_path.into(),
        bytes,
        is_newer: since_epoch.unwrap_or_default() > Duration::from_millis(manifest.created_unix_ms),
        read_from: Some(path),
    })
}
