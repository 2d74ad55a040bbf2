//! What packing and unpacking share.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use crate::{Diagnostic, Error, Inspection};

/// What became of each result in packing or unpacking. One that fails stops no other.
#[derive(Default)]
pub struct Transfer {
    /// Those that arrived, as verified in their new place. Some may be damaged.
    pub arrived: Vec<Arrival>,
    pub left_out: Vec<Error>,
    /// What is wrong with a pack itself.
    pub faults: Vec<Diagnostic>,
    /// What is worth knowing, and is no failure.
    pub notes: Vec<Diagnostic>,
}

pub struct Arrival {
    pub from: PathBuf,
    pub inspection: Inspection,
    /// The source files that were read from this machine and added.
    pub added_sources: Vec<PathBuf>,
}

impl Transfer {
    pub fn is_sound(&self) -> bool {
        let is_whole = |arrival: &Arrival| arrival.inspection.damage.is_empty();
        self.left_out.is_empty() && self.faults.is_empty() && self.arrived.iter().all(is_whole)
    }
}

/// Fails only if writing does. A file that cannot be read to its end is damage to one result,
/// which the verification that follows will name.
pub(super) fn copy_what_survives(mut from: impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(size @ 1..) = from.read(&mut buffer) {
        to.write_all(&buffer[..size])?;
    }
    Ok(())
}
