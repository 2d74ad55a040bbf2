//! The bytes on both sides of a pc.

use crate::Module;

pub(super) struct Surroundings {
    pub bytes: Vec<u8>,
    /// Where the pc is in `bytes`.
    pub middle: usize,
}

impl Surroundings {
    pub const REACH: usize = 16;

    /// `None` if no file backs the code.
    pub fn read(module: &dyn Module, pc: u64) -> Option<Surroundings> {
        // The pc may be too near the start of its segment to reach all the way back.
        [Self::REACH, 8, 5, 4, 2, 0].into_iter().find_map(|middle| {
            let bytes = module.read_code(pc.checked_sub(middle as u64)?, middle + Self::REACH);
            (bytes.len() >= middle.max(1)).then_some(Surroundings { bytes, middle })
        })
    }

    pub fn before(&self) -> &[u8] {
        &self.bytes[..self.middle]
    }

    pub fn after(&self) -> &[u8] {
        &self.bytes[self.middle..]
    }

    /// Whether `code` starts at any of these distances before the pc.
    pub fn has(&self, code: &[u8], distances: impl IntoIterator<Item = usize>) -> bool {
        let mut starts = distances
            .into_iter()
            .filter_map(|distance| self.middle.checked_sub(distance));
        starts.any(|start| self.bytes[start..].starts_with(code))
    }
}
