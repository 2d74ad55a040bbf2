//! Somewhere that holds tables: a directory, or a server that the caller reaches.

use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;

/// The largest of the vendors' files has about 6 MiB.
pub const MAX_TABLE_BYTES: u64 = 64 << 20;

/// Paths are relative to the store's top, with `/` between their parts.
pub trait TableStore {
    /// `Ok(None)` if there is no such file.
    fn open(&self, path: &str) -> io::Result<Option<Box<dyn Read>>>;
    /// The names of the files in a directory; none if there is no such directory.
    fn list(&self, directory: &str) -> io::Result<Vec<String>>;
    /// The full path or address, for messages.
    fn locate(&self, path: &str) -> String;
}

pub struct TableDirectory(pub PathBuf);

impl TableStore for TableDirectory {
    fn open(&self, path: &str) -> io::Result<Option<Box<dyn Read>>> {
        let file = if_present(std::fs::File::open(self.0.join(path)))?;
        Ok(file.map(|file| Box::new(file) as _))
    }

    fn list(&self, directory: &str) -> io::Result<Vec<String>> {
        let entries = if_present(std::fs::read_dir(self.0.join(directory)))?
            .into_iter()
            .flatten();
        entries
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn locate(&self, path: &str) -> String {
        let full = if path.is_empty() {
            self.0.clone()
        } else {
            self.0.join(path)
        };
        full.display().to_string()
    }
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Reads all of a text, as UTF-8 unless a byte-order mark says otherwise.
pub fn read_text(reader: impl Read, largest: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.take(largest + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > largest {
        return Err(io::Error::other(format!(
            "it is larger than {} MiB",
            largest >> 20
        )));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub(crate) fn read(
    store: &dyn TableStore,
    path: &str,
) -> Result<Option<String>, crate::EventError> {
    let text = store
        .open(path)
        .and_then(|file| file.map(|f| read_text(f, MAX_TABLE_BYTES)).transpose());
    text.map_err(|error| unreadable(store, path, &error))
}

pub(crate) fn unreadable(
    store: &dyn TableStore,
    path: &str,
    error: &io::Error,
) -> crate::EventError {
    crate::EventError::new(format!("cannot read {}", store.locate(path))).note(error.to_string())
}
