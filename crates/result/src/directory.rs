//! Where results and their parts lie on disk.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::folder::Folder;
use crate::layout::{DRAFT_PREFIX, NAMES, PART_PREFIX, SOURCES, is_draft, part_number};
use crate::{Error, Located};

const RESULT_PREFIX: &str = "pitot-";

/// The entries named `prefix` and a number, in the order of the numbers.
fn numbered(directory: &Path, prefix: &str) -> io::Result<Vec<(u32, PathBuf)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let number = entry
            .file_name()
            .to_str()
            .and_then(|name| name.strip_prefix(prefix)?.parse().ok());
        found.extend(number.map(|number| (number, entry.path())));
    }
    found.sort();
    Ok(found)
}

pub(crate) fn parts(result: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(numbered(result, PART_PREFIX)?
        .into_iter()
        .map(|(_, path)| path)
        .filter(|path| path.is_dir())
        .collect())
}

/// Creates a draft that no other recorder has, on this machine or another.
pub(crate) fn create_draft(result: &Path, index: u32) -> io::Result<PathBuf> {
    let mut number = 0u64;
    loop {
        let path = result.join(format!("{DRAFT_PREFIX}{index}.{number}"));
        match fs::create_dir(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return created.map(|()| path),
        }
    }
}

/// Whether `path` is a directory with nothing in it but drafts.
pub(crate) fn is_vacant(path: &Path) -> bool {
    let is_a_draft = |entry: io::Result<fs::DirEntry>| {
        entry.is_ok_and(|entry| entry.file_name().to_str().is_some_and(is_draft))
    };
    fs::read_dir(path).is_ok_and(|mut entries| entries.all(is_a_draft))
}

/// Whether writing to `path` would touch the files of a result, or a pack of results.
pub fn is_inside_a_part(path: &Path) -> bool {
    if path.is_file() && Located::at(path).is_ok() {
        return true;
    }
    let folder = match path.canonicalize() {
        Ok(file) => file.parent().map(Path::to_owned),
        Err(_) => (Path::new(".").join(path).parent()).and_then(|own| own.canonicalize().ok()),
    };
    let is_of_a_result = |folder: PathBuf| {
        let name = folder.file_name()?.to_str()?;
        let result = Folder::on_disk(folder.parent()?.into());
        let is_own = part_number(name).is_some() || [NAMES, SOURCES].contains(&name);
        Some(is_own && result.holds_a_recording())
    };
    folder.and_then(is_of_a_result) == Some(true)
}

/// Creates the next of `pitot-000`, `pitot-001`, … in the working directory.
pub(crate) fn create_default() -> Result<PathBuf, Error> {
    let taken = numbered(Path::new("."), RESULT_PREFIX).unwrap_or_default();
    let mut number = taken.last().map_or(0, |(number, _)| u64::from(*number) + 1);
    loop {
        let path = PathBuf::from(format!("{RESULT_PREFIX}{number:03}"));
        match fs::create_dir(&path) {
            Ok(()) => return Ok(path),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(Error::writing(&path)(error)),
        }
    }
}

/// Creates `path`, or accepts an empty directory there. Says whether it had to be created.
pub(crate) fn create_named(path: &Path) -> Result<bool, Error> {
    if path.symlink_metadata().is_err() {
        return fs::create_dir_all(path)
            .map(|()| true)
            .map_err(Error::writing(path));
    }
    match is_vacant(path) {
        true => Ok(false),
        false => Err(Error::Exists(path.into())),
    }
}

/// The result in the working directory whose recording began last, whatever its name.
pub fn newest_result() -> Result<PathBuf, Error> {
    let here = std::env::current_dir().unwrap_or_else(|_| ".".into());
    let created_unix_ms = |result: &Path| {
        let part = parts(result).ok()?.into_iter().next()?;
        let folder = Folder::on_disk(part.clone());
        if let Ok(manifest) = folder.read_manifest() {
            return Some(manifest.created_unix_ms);
        }
        // Passing over a damaged result would show an older one's figures in silence.
        folder.logs().first()?;
        Some(
            part.metadata()
                .ok()?
                .modified()
                .ok()?
                .duration_since(std::time::UNIX_EPOCH)
                .ok()?
                .as_millis() as u64,
        )
    };
    let entries = fs::read_dir(".").map_err(Error::reading(&here))?;
    let names = entries
        .flatten()
        .map(|entry| PathBuf::from(entry.file_name()));
    let newest = names
        .filter_map(|name| Some((created_unix_ms(&name)?, name)))
        .max();
    newest.map(|(_, name)| name).ok_or(Error::NoResult(here))
}
