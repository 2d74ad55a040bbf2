//! Writes a live part again after something has removed or moved it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::PartWriter;
use crate::{Error, JournalEntry, unix_now_ms};

/// A directory that comes back under `rm -r` makes that fail.
const SETTLING_TIME: Duration = Duration::from_secs(1);
const MOST_OTHER_NAMES: u32 = 100;

impl PartWriter {
    pub(super) fn is_in_place(&self) -> bool {
        self.directory.is_at(&self.part)
            && (self.logs.iter()).all(|(name, log)| log.is_at(&self.part.join(name)))
    }

    /// For while the program runs. Its own `mkdir build` would fail if pitot had been first, so
    /// no directory above the result is made. Says whether the part is back.
    pub(super) fn restore_if_harmless(&mut self) -> Result<bool, Error> {
        let is_due = self
            .missing_since
            .get_or_insert_with(Instant::now)
            .elapsed()
            >= SETTLING_TIME
            && self.origin.parent().is_some_and(Path::is_dir);
        if is_due {
            self.restore()?;
        }
        Ok(is_due)
    }

    /// Puts back whatever is missing. If something else has taken the result's name, the result
    /// gets another.
    pub fn restore(&mut self) -> Result<(), Error> {
        if self.is_in_place() {
            return Ok(());
        }
        let holds_a_stranger = self.logs.iter().any(|(name, log)| {
            let path = self.part.join(name);
            !log.is_at(&path) && path.symlink_metadata().is_ok()
        });
        if holds_a_stranger || !self.directory.is_at(&self.part) {
            let new = self.create_again()?;
            (self.result, self.part) = (new.result, new.part);
            (self.directory, self.created_result) = (new.directory, new.created_result);
        }
        for (name, log) in &self.logs {
            let path = self.part.join(name);
            if !log.is_at(&path) {
                log.write_again(&path).map_err(Error::writing(&path))?;
            }
        }
        self.missing_since = None;
        self.manifest.journal.push(JournalEntry {
            unix_ms: unix_now_ms(),
            text: "the result was removed while the program ran, and was written again".into(),
        });
        Ok(())
    }

    fn create_again(&self) -> Result<Self, Error> {
        let create = |path: &Path| Self::create(Some(path), self.manifest.clone());
        create(self.displaced_from().unwrap_or(&self.result)).or_else(|error| {
            self.other_names()
                .find_map(|path| create(&path).ok())
                .ok_or(error)
        })
    }

    /// `NAME.1` and so on, in the nearest directory that is left.
    fn other_names(&self) -> impl Iterator<Item = PathBuf> {
        let directory = self.origin.ancestors().skip(1).find(|path| path.is_dir());
        (1..=MOST_OTHER_NAMES).filter_map(move |number| {
            let mut name = self.origin.file_name()?.to_owned();
            name.push(format!(".{number}"));
            Some(directory?.join(name))
        })
    }
}
