//! Reads a live process's memory.

use std::fs::File;
use std::sync::OnceLock;

use crate::files::read_at;
use crate::procfs::memory;

/// It is opened when it is first needed.
pub struct Memory {
    pid: u32,
    file: OnceLock<Option<File>>,
}

impl Memory {
    pub fn of(pid: u32) -> Self {
        Self {
            pid,
            file: OnceLock::new(),
        }
    }

    pub fn open(&self) -> Option<&File> {
        self.file.get_or_init(|| memory(self.pid).ok()).as_ref()
    }

    /// Fills `bytes`, or says that it could not.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        (self.open()).is_some_and(|file| read_at(file, address, bytes))
    }
}
