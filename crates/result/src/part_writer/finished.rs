//! Looks after a finished part for as long as the program that might remove it runs on.

use std::path::PathBuf;

use super::PartWriter;
use crate::Error;

/// On NFS an open file keeps its directory from being removed, so memory holds what it can.
const MOST_BYTES_IN_MEMORY: u64 = 64 << 20;

pub struct FinishedPart(pub(super) PartWriter);

impl FinishedPart {
    /// For when the wait may be long.
    pub fn release_files(&mut self) {
        let most = MOST_BYTES_IN_MEMORY / self.0.logs.len().max(1) as u64;
        (self.0.logs.values_mut()).for_each(|log| log.shrink_if_under(most));
    }

    /// Writes the part again if it has been removed, and then gives the result's path. One that
    /// was moved, or that `pitot delete` removed, is as the user wants it.
    pub fn restore(self) -> Result<Option<PathBuf>, Error> {
        let Self(mut part) = self;
        let directory = &part.directory;
        if part.is_in_place() || directory.was_deleted() || directory.was_moved_from(&part.part) {
            return Ok(None);
        }
        part.restore()?;
        part.replace_manifest()?;
        // A new part has this room set aside.
        let _ = std::fs::remove_file(part.part.join(super::NEXT_MANIFEST));
        Ok(Some(part.result))
    }
}
