//! The names of a result's folders and files.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) const PART_PREFIX: &str = "part-";
/// Of a part until it has its manifest. Readers pass over it.
pub(crate) const DRAFT_PREFIX: &str = ".new-part-";
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const NEXT_MANIFEST: &str = "manifest.next";
pub(crate) const NAMES: &str = "names";
/// Of a file of names until it is whole. Readers pass over it.
pub(crate) const NAMES_DRAFT_PREFIX: &str = ".new-";
pub(crate) const SOURCES: &str = "sources";
pub(crate) const SOURCE_INDEX: &str = "index.json";

pub(crate) fn part_number(name: &str) -> Option<u32> {
    let digits = name.strip_prefix(PART_PREFIX)?;
    digits.parse().ok().filter(|_| is_number(digits))
}

pub(crate) fn part_path(result: &Path, index: u32) -> PathBuf {
    result.join(format!("{PART_PREFIX}{index}"))
}

pub(crate) fn is_draft(name: &str) -> bool {
    name.starts_with(DRAFT_PREFIX)
}

pub(crate) fn is_recorded_file(name: &str) -> bool {
    name == MANIFEST || is_log(name)
}

pub(crate) fn is_log(name: &str) -> bool {
    let numbers = || {
        name.strip_prefix("run-")?
            .strip_suffix(".log")?
            .split_once('.')
    };
    numbers().is_some_and(|(run, attempt)| is_number(run) && is_number(attempt))
}

fn is_number(text: &str) -> bool {
    (1..=10).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn is_source_file(name: &str) -> bool {
    name == SOURCE_INDEX || name.strip_suffix(".txt").is_some_and(is_number)
}

pub(crate) fn is_names_file(name: &str) -> bool {
    let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-');
    name.strip_suffix(".log").is_some_and(|key| {
        let key = key.strip_suffix("-offsets").unwrap_or(key);
        (1..=128).contains(&key.len()) && key.bytes().all(is_hex)
    })
}

pub(crate) fn is_names_draft(name: &str) -> bool {
    name.strip_prefix(NAMES_DRAFT_PREFIX).is_some_and(is_number)
}

/// Opening a pipe or a device that stands in a file's place could block for ever.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    File::open(path)
}
