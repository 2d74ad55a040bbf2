//! Source files that travel with a result: `sources/index.json`, and `sources/N.txt` for each.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::folder::Folder;
use crate::layout::{SOURCE_INDEX, SOURCES, is_source_file};
use crate::{Diagnostic, Error, diagnostic};

pub(crate) const MAX_FILE_BYTES: u64 = 4 << 20;
pub(crate) const MAX_FILES: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceText {
    pub text: String,
    /// The file had changed since the recording began, so its lines may not be the sampled ones.
    pub is_newer: bool,
}

/// By the path that the result's frames give.
pub(crate) type Index = BTreeMap<String, Indexed>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Indexed {
    pub number: u32,
    /// Of the path and then the contents, so that damage cannot pass one file off as another.
    pub crc32: u32,
    pub newer: bool,
}

impl Indexed {
    pub fn file_name(&self) -> String {
        format!("{}.txt", self.number)
    }
}

pub(crate) fn checksum(recorded_path: &str, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(recorded_path.as_bytes());
    hasher.update(bytes);
    hasher.finalize()
}

/// Fails for a file past the limit.
pub(crate) fn read_limited(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than the limit of 4 MiB"));
    }
    Ok(bytes)
}

pub(crate) fn read_index(result: &Folder) -> io::Result<Index> {
    let folder = result.child(SOURCES);
    if !folder
        .names()
        .unwrap_or_default()
        .iter()
        .any(|name| is_source_file(name))
    {
        return Ok(Index::new());
    }
    let index: Index = serde_json::from_slice(&read_limited(folder.open(SOURCE_INDEX)?)?)?;
    if index.len() > MAX_FILES {
        return Err(io::Error::other(format!(
            "it lists more than {MAX_FILES} files"
        )));
    }
    Ok(index)
}

/// One result's. The index is read when it is first needed.
pub(crate) struct Sources {
    result: Folder,
    index: OnceLock<io::Result<Index>>,
}

impl Sources {
    pub fn of(result: &Folder) -> Self {
        Self {
            result: result.clone(),
            index: OnceLock::new(),
        }
    }

    pub fn text(&self, recorded_path: &str) -> Option<SourceText> {
        let indexed = self.index().as_ref().ok()?.get(recorded_path)?;
        let bytes = self.read(recorded_path, indexed).ok()?;
        Some(SourceText {
            text: String::from_utf8_lossy(&bytes).into_owned(),
            is_newer: indexed.newer,
        })
    }

    /// Gives the number of sound source files.
    pub fn check(&self, damage: &mut Vec<Diagnostic>) -> usize {
        let mut report = |what: &str, error: &io::Error| {
            let (fault, help) = match error.kind() {
                io::ErrorKind::PermissionDenied => ("cannot be read", Error::GRANT),
                _ => (
                    "is damaged",
                    "the figures are not affected; pack the original again with --sources",
                ),
            };
            let warning = diagnostic!(
                Damaged,
                "{result}: {what} {fault} ({error})",
                result = self.result.path.display(),
                what,
                fault,
                error
            );
            damage.push(warning.with_help(help));
        };
        let mut sound = 0;
        match self.index() {
            Err(error) => report("the index of its source files", error),
            Ok(index) => {
                for (path, indexed) in index {
                    match self.read(path, indexed) {
                        Ok(_) => sound += 1,
                        Err(error) => report(&format!("its copy of {path}"), &error),
                    }
                }
            }
        }
        sound
    }

    pub fn index(&self) -> &io::Result<Index> {
        self.index.get_or_init(|| read_index(&self.result))
    }

    pub fn read(&self, recorded_path: &str, indexed: &Indexed) -> io::Result<Vec<u8>> {
        let bytes = read_limited(self.result.child(SOURCES).open(&indexed.file_name())?)?;
        if checksum(recorded_path, &bytes) != indexed.crc32 {
            return Err(io::Error::other("its checksum is wrong"));
        }
        Ok(bytes)
    }
}
