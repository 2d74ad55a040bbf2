//! Cuts the call tree into regions of some weight each. Phases that spend their time in the same
//! leaves, such as `memcpy`, still differ in their callers, and so in their regions.

use pitot_result::{Caller, TierLevel};

use crate::Profile;
use crate::call_tree::{Set, intern};

/// A region has at least this share of the samples, which bounds their number.
const MIN_SHARE: f64 = 1.0 / 48.0;

#[derive(PartialEq, Eq, Hash)]
enum Step {
    /// Above the roots in one module, where many cold or truncated stacks add up to a region.
    Module(u32),
    /// A caller's step and a function.
    Call(u32, u32),
}

/// How far a runtime has compiled the innermost function of a stack. Compiling that one is warm-up,
/// whereas an outer loop may be compiled at any time and change nothing.
#[derive(Clone, Copy)]
enum Tier {
    Interpreted,
    Quick,
    /// Also all that has no tier.
    Optimised,
}

const TIERS: usize = 3;

fn tier(stored: &pitot_result::Tier) -> Option<Tier> {
    match stored.level {
        TierLevel::Interpreted => Some(Tier::Interpreted),
        TierLevel::Baseline => Some(Tier::Quick),
        TierLevel::Optimized => Some(Tier::Optimised),
        TierLevel::Stub | TierLevel::Other => None,
    }
}

/// Each node's region, and how many there are. Each tier has one for whatever is left over.
pub(super) fn of_nodes(profile: &Profile) -> (Vec<u32>, usize) {
    let (tree, mut steps) = (&profile.tree, Set::default());
    let mut places: Vec<(u32, Tier)> = Vec::with_capacity(tree.node_count());
    for node in tree.nodes() {
        let site = tree.site(node.site);
        let (caller, callers_tier) = match node.caller {
            Caller::Stack(caller) => places[caller as usize],
            Caller::End(_) => {
                let module = Step::Module(tree.function(site.function).module);
                (intern(&mut steps, module), Tier::Optimised)
            }
        };
        places.push((
            intern(&mut steps, Step::Call(caller, site.function)),
            tree.tier(site).and_then(tier).unwrap_or(callers_tier),
        ));
    }
    let index = |(step, tier): (u32, Tier)| step as usize * TIERS + tier as usize;
    let caller = |index: usize| match steps[index / TIERS] {
        Step::Module(_) => None,
        Step::Call(caller, _) => Some(caller as usize * TIERS + index % TIERS),
    };

    let mut unclaimed = vec![0u64; steps.len() * TIERS];
    for cell in &profile.cells {
        unclaimed[index(places[cell.node as usize])] += cell.weight.samples;
    }
    let least = (unclaimed.iter().sum::<u64>() as f64 * MIN_SHARE).max(1.0);
    let mut region_at = Vec::from_iter((0..unclaimed.len()).map(|at| (at % TIERS) as u32));
    let mut regions = TIERS;
    for at in (0..unclaimed.len()).rev() {
        if unclaimed[at] as f64 >= least {
            region_at[at] = regions as u32;
            regions += 1;
        } else if let Some(caller) = caller(at) {
            unclaimed[caller] += unclaimed[at];
        }
    }
    for at in 0..region_at.len() {
        if let Some(caller) = caller(at).filter(|_| region_at[at] < TIERS as u32) {
            region_at[at] = region_at[caller];
        }
    }
    let region = |place| region_at[index(place)];
    (places.into_iter().map(region).collect(), regions)
}
