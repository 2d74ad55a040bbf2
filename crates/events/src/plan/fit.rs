//! Whether the PMUs can hold some events at once. Knows nothing of particular CPUs.

/// A mask of counters has the general ones in these bits, and the fixed ones above them.
pub(super) const GENERAL: u64 = 0xffff_ffff;

pub(super) const fn fixed(counter: u8) -> u64 {
    1 << (32 + counter % 32)
}

/// One counter that an event takes on one PMU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Need {
    pub pmu: usize,
    /// Any one of these will do.
    pub counters: u64,
    /// A mask of the extra registers of which one must hold `value`; 0 if it needs none.
    pub registers: u64,
    pub value: u64,
    /// It bars the other events from the general counters.
    pub is_alone: bool,
}

/// `taken` are the counters that others, such as the NMI watchdog, hold for good.
pub(super) fn fits(needs: &mut [Need], taken: &[Need]) -> bool {
    needs.sort_unstable_by_key(|need| need.pmu);
    needs
        .chunk_by(|a, b| a.pmu == b.pmu)
        .all(|needs| fits_one_pmu(needs, taken))
}

fn fits_one_pmu(needs: &[Need], taken: &[Need]) -> bool {
    let alone = needs.iter().filter(|need| need.is_alone).count();
    let counters = needs
        .iter()
        .map(|need| match alone > usize::from(need.is_alone) {
            true => need.counters & !GENERAL,
            false => need.counters,
        });
    let taken = taken.iter().filter(|own| own.pmu == needs[0].pmu);
    if !each_gets_one(counters.chain(taken.map(|own| own.counters))) {
        return false;
    }
    let register = |need: &Need| (need.registers, need.value);
    let is_first_with_value = |&(index, need): &(usize, &Need)| {
        need.registers != 0 && !needs[..index].iter().any(|n| register(n) == register(need))
    };
    let values = needs.iter().enumerate().filter(is_first_with_value);
    each_gets_one(values.map(|(_, need)| need.registers))
}

/// Whether each mask can have a bit of its own: a bipartite matching, by augmenting paths.
fn each_gets_one(mut masks: impl Iterator<Item = u64>) -> bool {
    /// `holders` has, for each bit in `used`, the mask that holds it.
    fn place(mask: u64, holders: &mut [u64; 64], used: &mut u64, tried: &mut u64) -> bool {
        if mask & !*used != 0 {
            let bit = (mask & !*used).trailing_zeros();
            (holders[bit as usize], *used) = (mask, *used | 1 << bit);
            return true;
        }
        while mask & !*tried != 0 {
            let bit = (mask & !*tried).trailing_zeros();
            *tried |= 1 << bit;
            if place(holders[bit as usize], holders, used, tried) {
                holders[bit as usize] = mask;
                return true;
            }
        }
        false
    }
    let (mut holders, mut used) = ([0; 64], 0);
    masks.all(|mask| place(mask, &mut holders, &mut used, &mut 0))
}
