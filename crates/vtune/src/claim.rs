//! Takes the next free number for a result, so that calls at the same time each get their own.

use std::path::{Path, PathBuf};
use std::{fs, io};

use pitot_report::problem::Problem;

/// Where a result is to go. A directory that was made for it is removed if it stays empty.
pub struct Claim {
    path: PathBuf,
    is_made: bool,
}

impl Claim {
    /// Makes nothing.
    pub fn named(path: PathBuf) -> Self {
        Self {
            path,
            is_made: false,
        }
    }

    pub fn first_free(mut number: u64, path_of: impl Fn(u64) -> PathBuf) -> Result<Self, Problem> {
        loop {
            let path = path_of(number);
            // Of two calls at once, only one can create a directory.
            match fs::create_dir(&path) {
                Ok(()) => {
                    return Ok(Self {
                        path,
                        is_made: true,
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                Err(error) => return Err(Problem::writing(&path.display().to_string(), &error)),
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.is_made {
            let _ = fs::remove_dir(&self.path);
        }
    }
}
