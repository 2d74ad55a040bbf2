//! What `-r` stands for: `r@@@{at}` is a counter and the analysis's suffix.

use std::fs;
use std::path::{Path, PathBuf};

use pitot_report::problem::Problem;
use pitot_result::{Error, Located, StoredResult, newest_result};

use super::options::Options;
use crate::claim::Claim;
use crate::machine;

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

    /// Of the results with a counter, whatever follows it, and perhaps those yet to be begun.
    fn highest(&self, counts_claims: bool) -> Option<(u32, PathBuf)> {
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
                let path = self.path.with_file_name(&name);
                let suffix = &name[before.len() + digits.len()..];
                let is_claim =
                    || suffix.bytes().all(|byte| byte.is_ascii_lowercase()) && is_empty(&path);
                let number = digits.parse().ok()?;
                (is_result(&path) || (counts_claims && is_claim())).then_some((number, path))
            });
        numbered.max()
    }
}

fn is_empty(directory: &Path) -> bool {
    fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_none())
}

/// Intel's own count too, so that they are refused by name and not passed over.
fn is_result(path: &Path) -> bool {
    matches!(Located::at(path), Ok(_) | Err(Error::ClosedFormat(_)))
}

pub fn for_writing(options: &Options, suffix: &str) -> Result<Claim, Problem> {
    let pattern = Pattern::new(options);
    let parent = pattern.path.parent().unwrap_or(&pattern.path);
    fs::create_dir_all(parent)
        .map_err(|error| Problem::writing(&parent.display().to_string(), &error))?;
    let path_of = |name: &str| pattern.path.with_file_name(name.replace("{at}", suffix));
    let Some((before, width, after)) = &pattern.counter else {
        let name = pattern.path.file_name().and_then(|name| name.to_str());
        let path = name.map_or(pattern.path.clone(), path_of);
        return match path.exists() && !is_empty(&path) && !is_of_this_job(&path) {
            true => Err(Problem::new(
                Error::Exists(path).to_string(),
                "choose another name with -r, or leave -r out for a fresh name",
            )),
            false => Ok(Claim::named(path)),
        };
    };
    let numbered = |number| path_of(&format!("{before}{number:0width$}{after}"));
    let next = match pattern.highest(true) {
        Some((_, path)) if is_of_this_job(&path) => return Ok(Claim::named(path)),
        highest => highest.map_or(0, |(number, _)| u64::from(number) + 1),
    };
    if machine::job().is_none() {
        return Claim::first_free(next, numbered);
    }
    // Ranks must all come to the same name.
    let is_free = |path: &PathBuf| !path.exists() || is_of_this_job(path);
    Ok(Claim::named(
        (next..).map(numbered).find(is_free).unwrap_or_default(),
    ))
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

fn named_or_highest(options: &Options, counts_claims: bool) -> Option<PathBuf> {
    let pattern = Pattern::new(options);
    if let Some((_, path)) = pattern.highest(counts_claims) {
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

pub fn for_control(options: &Options) -> Option<PathBuf> {
    named_or_highest(options, true)
}

pub fn for_reading(options: &Options) -> Result<PathBuf, Problem> {
    Ok(named_or_highest(options, false).map_or_else(newest_result, Ok)?)
}
