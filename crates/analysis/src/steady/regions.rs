//! Cuts the call tree into regions of some weight each. Phases that spend their time in the same
//! leaves, such as `memcpy`, still differ in their callers, and so in their regions.

use pitot_result::Caller;

use crate::Profile;
use crate::call_tree::{Set, intern};

/// A region has at least this share of the samples, which bounds their number.
const LEAST_SHARE: f64 = 1.0 / 48.0;

#[derive(PartialEq, Eq, Hash)]
enum Step {
    /// Above the roots in one module, where many cold or truncated stacks add up to a region.
    Module(u32),
    /// A caller's step, a function, and the kind of frame: compiling a method is warm-up too.
    Call(u32, u32, &'static str),
}

/// Each node's region, and how many there are. Region 0 has whatever is left over.
pub(super) fn of_nodes(profile: &Profile) -> (Vec<u32>, usize) {
    let (tree, mut steps) = (&profile.tree, Set::default());
    let mut step_of_node: Vec<u32> = Vec::with_capacity(tree.node_count());
    for node in tree.nodes() {
        let site = tree.site(node.site);
        let caller = match node.caller {
            Caller::Stack(caller) => step_of_node[caller as usize],
            Caller::End(_) => intern(
                &mut steps,
                Step::Module(tree.function(site.function).module),
            ),
        };
        step_of_node.push(intern(
            &mut steps,
            Step::Call(caller, site.function, site.kind()),
        ));
    }
    let caller = |step: usize| match steps[step] {
        Step::Module(_) => None,
        Step::Call(caller, ..) => Some(caller as usize),
    };

    let mut unclaimed = vec![0u64; steps.len()];
    for cell in &profile.cells {
        unclaimed[step_of_node[cell.node as usize] as usize] += cell.weight.samples;
    }
    let least = (unclaimed.iter().sum::<u64>() as f64 * LEAST_SHARE).max(1.0);
    let (mut region_of_step, mut regions) = (vec![0u32; steps.len()], 1);
    for step in (0..steps.len()).rev() {
        if unclaimed[step] as f64 >= least {
            region_of_step[step] = regions;
            regions += 1;
        } else if let Some(caller) = caller(step) {
            unclaimed[caller] += unclaimed[step];
        }
    }
    for step in 0..steps.len() {
        if let (0, Some(caller)) = (region_of_step[step], caller(step)) {
            region_of_step[step] = region_of_step[caller];
        }
    }
    let region = |step: u32| region_of_step[step as usize];
    (
        step_of_node.into_iter().map(region).collect(),
        regions as usize,
    )
}
