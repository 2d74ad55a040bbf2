//! Times walks of 150-frame stacks made from the CFI of this machine's x86-64 libc.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

#[path = "../tests/unwind/live/libc.rs"]
mod libc;
#[allow(dead_code)]
#[path = "../tests/unwind/modules.rs"]
mod modules;

use std::time::Instant;

use modules::{Space, TestModule, registers, words};
use pitot_unwind::{Arch, Method, Registers, Snapshot, Unwinder};

const DEPTH: usize = 150;
const STACKS: usize = 140;

/// A sample with these frames, each a pc and the number of words below its return address.
fn sample(frames: &[(u64, u64)]) -> (Registers, Vec<u8>) {
    let stack = frames.windows(2).flat_map(|pair| {
        let locals = std::iter::repeat_n(0, pair[0].1 as usize);
        locals.chain([pair[1].0 + 1])
    });
    let leaf = registers(Arch::X86_64, &[(7, 1 << 40), (8, frames[0].0)]);
    (leaf, words(stack))
}

/// Prints the best time for a frame, among passes over `samples`.
fn time(name: &str, samples: &[(Registers, Vec<u8>)], space: &Space, keep_cache: bool) {
    let mut unwinder = Unwinder::new(Arch::X86_64, Method::Dwarf);
    let mut frames = Vec::new();
    let mut best = f64::MAX;
    for _ in 0..if keep_cache { 500 } else { 10 } {
        if !keep_cache {
            unwinder = Unwinder::new(Arch::X86_64, Method::Dwarf);
        }
        let (start, mut count) = (Instant::now(), 0);
        for (registers, stack) in samples {
            let snapshot = Snapshot {
                registers,
                stack,
                copy_was_full: true,
                chain: &[],
                chain_was_full: false,
                precise: None,
            };
            frames.clear();
            unwinder.walk(&snapshot, space, &mut frames);
            count += frames.len();
        }
        best = best.min(start.elapsed().as_nanos() as f64 / count as f64);
    }
    println!("{name}: {best:.1} ns a frame, {} deep", frames.len());
}

fn main() {
    let file = libc::libc();
    let mut space = Space::of(0..1 << 32, TestModule::from_elf(0, &file));
    let mut sites = libc::instructions(&file, &space.0[0].module);
    // Frames of a usual size, in a scattered order. The roots have none.
    sites.retain(|&(_, size)| (1..32).contains(&size));
    sites.sort_by_key(|&(pc, _)| pc.wrapping_mul(0x9e37_79b9_7f4a_7c15));

    let recursive = vec![sample(&[sites[0]; DEPTH]); STACKS];
    time("recursion", &recursive, &space, true);
    let varied: Vec<_> = sites.chunks(DEPTH).take(STACKS).map(sample).collect();
    time("21,000 addresses", &varied, &space, true);
    time("21,000 addresses, first sight", &varied, &space, false);
    // The worst case: no frame tells anything of its caller.
    let mut state = 1u64;
    let mut any_site = || {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        sites[(state >> 33) as usize % 2000]
    };
    let mut shuffled = Vec::new();
    shuffled.resize_with(STACKS, || sample(&[(); DEPTH].map(|()| any_site())));
    time("2,000 addresses in random order", &shuffled, &space, true);

    space.0[0].module.eh_frame = None;
    let leaves: Vec<_> = sites[..1000].iter().map(|&site| sample(&[site])).collect();
    time("no CFI", &leaves, &space, true);
    time("no CFI, first sight", &leaves, &space, false);
}
