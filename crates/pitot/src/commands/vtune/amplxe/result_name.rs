//! What `-r` stands for: `r@@@{at}` is a counter and the analysis's suffix.

use std::fs;
use std::path::{Path, PathBuf};

use pitot_result::{StoredResult, newest_result};

use super::options::Options;
use crate::commands::vtune::machine;
use crate::problem::Problem;

const DEFAULT: &str = "r@@@{at}";

struct Pattern {
    path: PathBuf,
    /// The text before the counter, its digits, and the text after it.
    counter: Option<(String, usize, String)>,
}

impl Pattern {
    fn new(options: &Options) -> Self {
        let path = Path::new(options.value("user-data-dir").unwrap_or_default())
            .join(options.value("result-dir").unwrap_or(DEFAULT.as_ref()));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let counter = name.split_once('@').map(|(before, rest)| {
            let after = rest.trim_start_matches('@');
            (before.into(), 1 + rest.len() - after.len(), after.into())
        });
        Self { path, counter }
    }

    /// Of the directories with a counter, whatever follows it.
    fn highest(&self) -> Option<(u32, PathBuf)> {
        let (before, width, _) = self.counter.as_ref()?;
        let entries = fs::read_dir(Path::new(".").join(self.path.parent()?)).ok()?;
        let numbered = entries
            .flatten()
            .filter(|entry| entry.path().is_dir())
            .filter_map(|entry| {
                let name = entry.file_name().into_string().ok()?;
                let digits = name
                    .strip_prefix(before)?
                    .split(|c: char| !c.is_ascii_digit())
                    .next()
                    .filter(|digits| digits.len() >= *width)?;
                Some((digits.parse().ok()?, self.path.with_file_name(&name)))
            });
        numbered.max()
    }
}

pub fn for_writing(options: &Options, suffix: &str) -> Result<PathBuf, Problem> {
    let pattern = Pattern::new(options);
    let name = match (&pattern.counter, pattern.highest()) {
        (_, Some((_, path))) if is_of_this_job(&path) => return Ok(path),
        (Some((before, width, after)), highest) => {
            let number = highest.map_or(0, |(number, _)| u64::from(number) + 1);
            Some(format!("{before}{number:0width$}{after}"))
        }
        (None, _) => pattern
            .path
            .file_name()
            .and_then(|name| name.to_str())
            .map(Into::into),
    };
    let path = name.map_or(pattern.path.clone(), |name| {
        pattern.path.with_file_name(name.replace("{at}", suffix))
    });
    let parent = path.parent().unwrap_or(&path);
    fs::create_dir_all(parent)
        .map_err(|error| Problem::writing(&parent.display().to_string(), &error))?;
    Ok(path)
}

/// A rank that starts late finds the result that the others have begun.
fn is_of_this_job(result: &Path) -> bool {
    machine::job().is_some_and(|job| match StoredResult::open(result) {
        Ok(result) => result.parts[0].manifest.job == job,
        Err(_) => fs::read_dir(result).is_ok_and(|entries| {
            entries
                .flatten()
                .all(|entry| entry.file_name().as_encoded_bytes().starts_with(b"part-"))
        }),
    })
}

pub fn named_or_highest(options: &Options) -> Option<PathBuf> {
    let pattern = Pattern::new(options);
    if let Some((_, path)) = pattern.highest() {
        return Some(path);
    }
    options.value("result-dir")?;
    // VTune adds a dot and the host's name to a job's result, and so its scripts do too.
    let is_of_a_job = |path: &PathBuf| {
        StoredResult::open(path).is_ok_and(|result| result.parts[0].manifest.rank.is_some())
    };
    let mut stems = std::iter::successors(Some(pattern.path.clone()), |path| {
        path.extension().map(|_| path.with_extension(""))
    });
    (!pattern.path.exists())
        .then(|| stems.find(is_of_a_job))
        .flatten()
        .or(Some(pattern.path))
}

pub fn for_reading(options: &Options) -> Result<PathBuf, Problem> {
    Ok(named_or_highest(options).map_or_else(newest_result, Ok)?)
}
