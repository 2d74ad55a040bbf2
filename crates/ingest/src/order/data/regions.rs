//! What backs each part of a process's memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::decode::record::Map;
use crate::order::module_table::is_file;

/// Twice the kernel's usual limit. Unmapping is not reported, so there could be any number.
const MAX_REGIONS: usize = 1 << 17;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Backing {
    File(Arc<str>),
    /// The main thread's.
    Stack,
    /// What `brk` gives.
    Heap,
    Anonymous,
    /// Such as `[vvar]`.
    Kernel,
}

impl Backing {
    pub fn of(map: &Map) -> (Range<u64>, Self) {
        let path = map.path.strip_suffix(b" (deleted)").unwrap_or(&map.path);
        let backing = match path {
            b"[stack]" => Self::Stack,
            b"[heap]" => Self::Heap,
            [b'[', b'v', ..] => Self::Kernel,
            path if is_file(path) => Self::File(String::from_utf8_lossy(path).into()),
            _ => Self::Anonymous,
        };
        (map.start..map.start.saturating_add(map.length), backing)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Regions {
    /// By their starts, each with its end, and without overlaps.
    all: BTreeMap<u64, (u64, Backing)>,
    /// When its files were last looked for in the live process, unless one has come since.
    pub(super) checked: Option<u64>,
}

impl Regions {
    /// A region lasts until another covers it.
    pub fn insert(&mut self, (Range { start, end }, backing): (Range<u64>, Backing)) {
        if start >= end {
            return;
        }
        if matches!(backing, Backing::File(_)) {
            self.checked = None;
        }
        if self.all.len() >= MAX_REGIONS {
            self.all.clear();
        }
        if let Some((_, last)) = self.all.range(..end).next_back()
            && last.0 > end
        {
            self.all.insert(end, last.clone());
        }
        if let Some((_, (first_end, _))) = self.all.range_mut(..start).next_back() {
            *first_end = start.min(*first_end);
        }
        while let Some((&covered, _)) = self.all.range(start..end).next() {
            self.all.remove(&covered);
        }
        self.all.insert(start, (end, backing));
    }

    pub fn at(&self, address: u64) -> Option<&Backing> {
        let (_, (end, backing)) = self.all.range(..=address).next_back()?;
        (address < *end).then_some(backing)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn an_address_has_the_backing_that_last_covered_it(
            maps in prop::collection::vec((0..30u64, 0..12u64), 0..16)
        ) {
            let region = |(id, (start, length)): (usize, &(u64, u64))| {
                (*start..start + length, Backing::File(id.to_string().into()))
            };
            let (all, mut regions) = (Vec::from_iter(maps.iter().enumerate().map(region)), Regions::default());
            all.iter().for_each(|region| regions.insert(region.clone()));
            for address in 0..45 {
                let expected = all.iter().rfind(|(range, _)| range.contains(&address));
                prop_assert_eq!(regions.at(address), expected.map(|(_, backing)| backing));
            }
        }
    }
}
