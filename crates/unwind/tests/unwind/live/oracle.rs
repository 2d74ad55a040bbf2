//! Checks single steps from the instructions of libc against its CFI.

use pitot_unwind::{Arch, Method, Snapshot, Unwinder};

use super::libc::{instructions, libc};
use crate::modules::{Mapping, Space, TestModule, registers, words};

const STACK: u64 = 0x7000_0000_0000;
/// Code that no file backs, where any address passes for a return address.
const CALLERS: u64 = 0x6000_0000_0000;
const WORDS: u64 = 1024;

/// Counts the right, wrong and missing callers. Every word of the stack is a valid return
/// address, so nothing catches a wrong rule.
fn score(module: TestModule, instructions: &[(u64, u64)]) -> [usize; 3] {
    let mut space = Space::of(0..1 << 32, module);
    space.0.push(Mapping {
        range: CALLERS..CALLERS + WORDS,
        bias: CALLERS,
        module: TestModule {
            id: 1,
            ..TestModule::default()
        },
    });
    let stack = words((1..=WORDS).map(|index| CALLERS + index));
    let mut unwinder = Unwinder::new(Arch::X86_64, Method::Dwarf);
    let (mut right, mut wrong, mut none) = (0, 0, 0);
    for &(pc, expected) in instructions {
        let snapshot = Snapshot {
            registers: &registers(Arch::X86_64, &[(7, STACK), (8, pc)]),
            stack: &stack,
            copy_was_full: false,
            chain: &[],
            chain_was_full: false,
            precise: None,
        };
        let mut frames = Vec::new();
        unwinder.walk(&snapshot, &space, &mut frames);
        match frames.get(1) {
            Some(caller) if caller.address == expected => right += 1,
            Some(_) => wrong += 1,
            None => none += 1,
        }
    }
    [right, wrong, none]
}

#[test]
fn derived_rules_agree_with_cfi() {
    let file = libc();
    let module = TestModule {
        eh_frame: None,
        entry_point: None,
        ..TestModule::from_elf(0, &file)
    };
    let some: Vec<_> = instructions(&file, &module)
        .into_iter()
        .step_by(7)
        .collect();
    let [right, wrong, none] = score(module, &some);
    println!("{right} right, {wrong} wrong, {none} without a rule");
    assert!(right * 100 > some.len() * 95 && wrong * 100 < some.len());
}

/// A libc with sp-based frames has more instructions than the cache holds.
#[test]
fn cached_rules_agree_with_cfi() {
    let file = libc();
    let module = TestModule::from_elf(0, &file);
    let mut all = instructions(&file, &module);
    // The first word may instead be a root's or vfork's, which have no return address there.
    all.retain(|&(_, index)| index > 0);
    let twice = all.repeat(2);
    assert_eq!(score(module, &twice), [twice.len(), 0, 0]);
}
