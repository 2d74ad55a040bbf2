//! A process's executable mappings at one moment.

use std::sync::Arc;

use pitot_process::{Mapping, Module};
use pitot_runtimes::Hosted;
use pitot_unwind::Region;

const MAPPINGS_PER_PAGE: usize = if cfg!(test) { 3 } else { 128 };

#[derive(Clone, Default)]
pub(crate) struct AddressSpace {
    /// Sorted, without overlaps, and with no page empty. A copy for a fork shares the pages.
    pages: Vec<Arc<[Mapping]>>,
    pub hosted: Hosted,
}

impl AddressSpace {
    /// The kernel does not report unmapping, so a mapping lasts until another covers it.
    pub fn insert(&mut self, new: Mapping) {
        let first = self
            .pages
            .partition_point(|page| end_of(page) < new.start)
            .min(self.pages.len().saturating_sub(1));
        let last =
            (self.pages.partition_point(|page| end_of(page) <= new.end) + 1).min(self.pages.len());
        let mut mappings = self.pages[first..last].concat();
        overlay(&mut mappings, new);
        let size = mappings
            .len()
            .div_ceil(mappings.len().div_ceil(MAPPINGS_PER_PAGE));
        self.pages
            .splice(first..last, mappings.chunks(size).map(Arc::from));
    }

    /// The parts of binaries that `new` would cover.
    pub fn binaries_under(&self, new: &Mapping) -> Vec<Mapping> {
        let first = self.pages.partition_point(|page| end_of(page) <= new.start);
        let mappings = self.pages[first..].iter().flat_map(|page| page.iter());
        let covered = |old: &Mapping| Mapping {
            start: old.start.max(new.start),
            end: old.end.min(new.end),
            ..old.clone()
        };
        (mappings.take_while(|old| old.start < new.end))
            .filter(|old| old.end > new.start && old.module.binary.is_some())
            .map(covered)
            .collect()
    }

    /// The code of the binary that has `address` among its segments. That lies next to it.
    pub fn binary_around(&self, address: u64) -> Option<&Mapping> {
        let page = self.pages.partition_point(|page| end_of(page) <= address);
        let (earlier, later) = self.pages.split_at(page);
        let own = later.first().map_or(&[][..], |page| page);
        let (below, above) = own.split_at(own.partition_point(|it| it.end <= address));
        let below = below.last().or_else(|| earlier.last()?.last());
        below.into_iter().chain(above.first()).find(|mapping| {
            let extent = mapping.module.binary.as_ref().and_then(|it| it.extent());
            extent.is_some_and(|extent| extent.contains(&address.wrapping_sub(mapping.bias)))
        })
    }

    /// The program, and how far below a thread's pointer its thread-local storage starts.
    pub fn thread_locals(&self) -> Option<(&Mapping, u64)> {
        // As a rule, it comes first.
        let mut mappings = self.pages.first()?.iter();
        mappings.find_map(|own| Some((own, own.module.binary.as_ref()?.thread_local_bytes()?)))
    }

    pub fn variable_at(&self, address: u64) -> Option<String> {
        let Mapping { module, bias, .. } = self.binary_around(address)?;
        (module.binary.as_ref()?).variable_at(address.wrapping_sub(*bias))
    }

    pub fn module(&self, id: u32) -> Option<&Arc<Module>> {
        self.pages
            .iter()
            .flat_map(|page| page.iter())
            .map(|mapping| &mapping.module)
            .find(|module| module.id == id)
    }
}

fn end_of(page: &[Mapping]) -> u64 {
    page.last().map_or(0, |last| last.end)
}

fn overlay(mappings: &mut Vec<Mapping>, mut new: Mapping) {
    let first = mappings.partition_point(|old| old.end < new.start);
    let last = mappings.partition_point(|old| old.start <= new.end);
    let touched = &mappings[first..last];
    let mut before = touched
        .first()
        .filter(|old| old.start < new.start)
        .map(|old| Mapping {
            end: new.start,
            ..old.clone()
        });
    let mut after = touched
        .last()
        .filter(|old| old.end > new.end)
        .map(|old| Mapping {
            start: new.end,
            ..old.clone()
        });
    // A JIT makes its code executable a page at a time; joining keeps the list short.
    let (module, bias) = (new.module.id, new.bias);
    let continues = |old: &mut Mapping| old.module.id == module && old.bias == bias;
    new.start = before.take_if(continues).map_or(new.start, |old| old.start);
    new.end = after.take_if(continues).map_or(new.end, |old| old.end);
    mappings.splice(
        first..last,
        [before, Some(new), after].into_iter().flatten(),
    );
}

impl pitot_unwind::AddressSpace for AddressSpace {
    type Module = Module;

    fn region(&self, address: u64) -> Option<Region<'_, Module>> {
        let page = self
            .pages
            .get(self.pages.partition_point(|page| end_of(page) <= address))?;
        let mapping = page.get(page.partition_point(|mapping| mapping.end <= address))?;
        let &Mapping {
            start,
            end,
            bias,
            ref module,
        } = mapping;
        (start <= address).then_some(Region {
            start,
            end,
            bias,
            module,
        })
    }
}

#[cfg(test)]
mod tests {
    use pitot_result::ModuleKind;
    use pitot_unwind::AddressSpace as _;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn an_address_belongs_to_the_last_mapping_that_covered_it(
            maps in prop::collection::vec((0..30u64, 1..10u64, 0..3u32, 0..2u64), 0..24)
        ) {
            let mut space = AddressSpace::default();
            for &(start, length, id, bias) in &maps {
                let stored = pitot_result::Module::pseudo(ModuleKind::Anonymous, "");
                space.insert(Mapping { start, end: start + length, bias, module: Arc::new(Module::without_binary(id, stored, None)) });
            }
            for address in 0..40 {
                let expected = maps.iter().rfind(|map| (map.0..map.0 + map.1).contains(&address)).map(|map| (map.2, map.3));
                prop_assert_eq!(space.region(address).map(|region| (region.module.id, region.bias)), expected);
            }
        }
    }
}
