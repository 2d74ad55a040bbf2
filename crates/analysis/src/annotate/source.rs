//! Finds the text of sampled lines, and says when it may not be the text that was compiled.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pitot_result::{Diagnostic, Module, StoredResult, diagnostic};

use crate::Figures;

const MAX_BYTES: u64 = 64 << 20;
/// Lines shown before and after a sampled one.
const CONTEXT: u32 = 4;
/// A gap of up to so many lines is shown rather than skipped.
const MAX_FILLED: u32 = 12;
/// Reproducible builds date their files before 2001, which says nothing of the source.
const EARLIEST_BUILD: Duration = Duration::from_secs(1_000_000_000);

#[derive(Debug)]
pub struct SourceFile {
    /// As the compiler recorded it.
    pub path: String,
    pub state: SourceState,
    /// In order: the sampled lines and those around them.
    pub lines: Vec<SourceLine>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SourceState {
    Found,
    /// Its lines may no longer be those that were sampled.
    Changed,
    Missing,
}

impl SourceState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Found => "found",
            Self::Changed => "changed",
            Self::Missing => "missing",
        }
    }
}

#[derive(Debug)]
pub struct SourceLine {
    pub number: u32,
    pub text: Option<String>,
    /// One for each of the overview's events.
    pub figures: Vec<Figures>,
}

pub(super) struct Finder<'a> {
    pub result: &'a StoredResult,
    /// The binary that the source was compiled into.
    pub module: &'a Module,
    pub directories: &'a [PathBuf],
}

struct Text {
    text: String,
    /// What is known against it, to follow its name in a warning.
    change: Option<&'static str>,
}

impl Finder<'_> {
    pub fn listing(
        &self,
        path: &str,
        mut sampled: BTreeMap<u32, Vec<Figures>>,
        warnings: &mut Vec<Diagnostic>,
    ) -> SourceFile {
        let found = self.stored(path).or_else(|| self.on_disk(path));
        let texts: Vec<&str> = found
            .iter()
            .flat_map(|found| found.text.trim_start_matches('\u{feff}').lines())
            // A C compiler ends a line at a lone carriage return too.
            .flat_map(|line| line.trim_end_matches('\r').split('\r'))
            .collect();
        let is_too_short = sampled.keys().any(|&number| number as usize > texts.len());
        let change = |found: &Text| {
            found
                .change
                .or(is_too_short.then_some("has changed: it is shorter than its sampled lines"))
        };
        let state = match found.as_ref().map(change) {
            Some(None) => SourceState::Found,
            Some(Some(change)) => {
                let note = diagnostic!(
                    SourceChanged,
                    "{path} {change}, so the figures may stand beside the wrong lines",
                    path,
                    change
                );
                warnings.push(note.with_help(
                    "build and record again, or point --source-dir at the source as it was",
                ));
                SourceState::Changed
            }
            None => {
                let note = diagnostic!(
                    SourceMissing,
                    "{path} cannot be read here, so its lines have no text",
                    path
                );
                warnings.push(note.with_help("point --source-dir at the source, or bring it along with `pitot pack --sources`"));
                SourceState::Missing
            }
        };
        let events = sampled.values().next().map_or(0, Vec::len);
        let numbers = with_context(sampled.keys().copied(), texts.len() as u32);
        let line = |number: u32| SourceLine {
            number,
            text: texts.get(number as usize - 1).map(|&text| text.into()),
            figures: sampled
                .remove(&number)
                .unwrap_or_else(|| vec![Figures::default(); events]),
        };
        let lines = numbers.into_iter().map(line).collect();
        SourceFile {
            path: path.into(),
            state,
            lines,
        }
    }

    fn stored(&self, path: &str) -> Option<Text> {
        let stored = self.result.source_text(path)?;
        Some(Text {
            text: stored.text,
            change: stored.is_newer.then_some("had changed when it was packed"),
        })
    }

    fn on_disk(&self, recorded: &str) -> Option<Text> {
        // Under each directory, the longest tail of the path that is there.
        let tails = std::iter::successors(Some(recorded.trim_start_matches('/')), |tail| {
            Some(tail.split_once('/')?.1)
        });
        let moved = self
            .directories
            .iter()
            .flat_map(|directory| tails.clone().map(|tail| directory.join(tail)));
        // On Windows, `//host/…` would be a request to another machine.
        let in_place = (!recorded.replace('\\', "/").starts_with("//")).then(|| recorded.into());
        moved.chain(in_place).find_map(|path| self.read(&path))
    }

    fn read(&self, path: &Path) -> Option<Text> {
        // A kernel's pseudo-file has no size, and reading one can block.
        let metadata = path
            .metadata()
            .ok()
            .filter(|file| file.is_file() && (1..=MAX_BYTES).contains(&file.len()))?;
        let text = String::from_utf8_lossy(&fs::read(path).ok()?).into_owned();
        let is_newer = metadata
            .modified()
            .is_ok_and(|modified| modified > self.built());
        Some(Text {
            text,
            change: is_newer
                .then_some("may have changed: it is newer than the binary that was recorded"),
        })
    }

    fn built(&self) -> SystemTime {
        let recorded = Duration::from_millis(self.result.parts[0].manifest.created_unix_ms);
        let built = self
            .module
            .version
            .and_then(|version| version.modified_ns.try_into().ok())
            .map(Duration::from_nanos);
        let time = built
            .filter(|built| *built > EARLIEST_BUILD)
            .unwrap_or(recorded);
        UNIX_EPOCH.checked_add(time).unwrap_or(UNIX_EPOCH)
    }
}

/// The sampled lines, in order, with those around them that the file has.
fn with_context(sampled: impl Iterator<Item = u32>, last_in_file: u32) -> Vec<u32> {
    let mut numbers: Vec<u32> = Vec::new();
    for number in sampled {
        let shown = numbers.last().copied().unwrap_or(0);
        let first = match number.saturating_sub(CONTEXT) {
            _ if number > last_in_file => number,
            first if shown > 0 && first <= shown.saturating_add(MAX_FILLED) => shown,
            first => first,
        };
        let last = number.saturating_add(CONTEXT).min(last_in_file).max(number);
        numbers.extend((first..=last).filter(|&number| number > shown));
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_stays_inside_the_file_and_skips_only_long_gaps() {
        let lines = with_context([2, 15, 99, u32::MAX].into_iter(), 100);
        assert_eq!(
            lines,
            (1..=19)
                .chain(95..=100)
                .chain([u32::MAX])
                .collect::<Vec<_>>()
        );
    }
}
