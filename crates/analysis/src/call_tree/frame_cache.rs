//! The sites of the frames that earlier runs had.

use std::ops::Range;

use pitot_result::{Module, ModuleKind};
use rustc_hash::FxHashMap;

/// An address, a binary, and how many functions were found there: a node of the cluster that
/// lacks the debug symbols must not decide for the others.
type FrameKey = (u64, u32, u32);

/// A thousand ranks run the same binaries, whose addresses need be matched by name only once.
#[derive(Default)]
pub(super) struct FrameCache {
    /// By path and build id.
    binaries: FxHashMap<(Vec<u8>, Vec<u8>), u32>,
    frames: FxHashMap<FrameKey, Range<u32>>,
    sites: Vec<u32>,
}

impl FrameCache {
    /// `None` if an address in the module may mean other code in another run.
    pub fn binary(&mut self, module: &Module) -> Option<u32> {
        let next = self.binaries.len() as u32;
        (module.kind == ModuleKind::Binary && !module.build_id.is_empty()).then(|| {
            *self
                .binaries
                .entry((module.path.clone(), module.build_id.clone()))
                .or_insert(next)
        })
    }

    pub fn sites(&self, key: FrameKey) -> Option<&[u32]> {
        let known = self.frames.get(&key)?;
        Some(&self.sites[known.start as usize..known.end as usize])
    }

    pub fn remember(&mut self, key: FrameKey, sites: &[u32]) {
        let start = self.sites.len() as u32;
        self.sites.extend_from_slice(sites);
        self.frames.insert(key, start..self.sites.len() as u32);
    }
}
