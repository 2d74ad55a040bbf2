//! What an earlier process with the same id left in a file.

use std::fs::File;
use std::time::SystemTime;

use pitot_process::files;

const COMPARED_BYTES: u64 = 4096;

/// The next process may append to the file, or write it afresh.
pub(super) struct Leftover {
    length: u64,
    tail: Option<Vec<u8>>,
}

impl Leftover {
    /// `None` if the file has been written since the process `started`.
    pub fn of(file: &File, started: SystemTime) -> Option<Leftover> {
        let metadata = file.metadata().ok()?;
        (metadata.modified().ok()? < started).then(|| Leftover {
            length: metadata.len(),
            tail: tail(file, metadata.len()),
        })
    }

    /// How much of it is still at the start of the file.
    pub fn length_in(&self, file: &File) -> u64 {
        match tail(file, self.length) == self.tail {
            true => self.length,
            false => 0,
        }
    }
}

fn tail(file: &File, end: u64) -> Option<Vec<u8>> {
    let start = end.saturating_sub(COMPARED_BYTES);
    let mut bytes = vec![0; (end - start) as usize];
    files::read_at(file, start, &mut bytes).then_some(bytes)
}
