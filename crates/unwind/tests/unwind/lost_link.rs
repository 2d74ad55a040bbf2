//! Walks a blocked aarch64 thread, of whose registers only sp and pc are known.

use pitot_unwind::{Arch, End, Frame, Method, Snapshot, Tables, Unwinder};

use crate::modules::{Space, TestModule, debug_frame, registers, section, words};

const SP: u64 = 0x7fff_0000;

// Each function takes 0x20 bytes, and its first call returns to its offset 8.
const ROOT: u64 = 0x1000;
/// Its second call is of `PLT`.
const OUTER: u64 = 0x1020;
const CALLER: u64 = 0x1040;
const LEAF: u64 = 0x1060;
/// `OUTER` never calls it.
const FINISHED: u64 = 0x1080;
const PLT: u64 = 0x10a0;

fn space() -> Space {
    const SET_FRAME_POINTER: u32 = 0x9100_03fd;
    const RETURN: u32 = 0xd65f_03c0;
    let mut code = [RETURN; 48];
    let calls = [(ROOT + 4, OUTER), (OUTER + 4, CALLER), (OUTER + 8, PLT)];
    for (at, target) in calls
        .into_iter()
        .chain([(CALLER + 4, LEAF), (FINISHED + 4, PLT)])
    {
        code[(at - ROOT) as usize / 4] = 0x9400_0000 | ((target - at) / 4) as u32;
    }
    for function in [OUTER, CALLER, FINISHED] {
        code[(function - ROOT) as usize / 4] = SET_FRAME_POINTER;
    }
    // As gcc and clang describe their frames.
    let (at_bottom, at_top) = (
        [0x0e, 32, 0x9d, 4, 0x9e, 3],
        [0x0c, 29, 16, 0x9d, 2, 0x9e, 1],
    );
    let rules: [(u64, &[u8]); 5] = [
        (ROOT, &[0x07, 30]),
        (OUTER, &at_bottom),
        (CALLER, &at_top),
        (LEAF, &[]),
        (FINISHED, &at_top),
    ];
    let cfi = debug_frame(
        Arch::Aarch64,
        &rules.map(|(start, rules)| (start..start + 0x20, rules)),
    );
    let module = TestModule {
        debug_frame: Some(Tables::from_debug_frame(section(0, &cfi))),
        segments: vec![(
            ROOT,
            code.iter().flat_map(|word| word.to_le_bytes()).collect(),
        )],
        ..TestModule::default()
    };
    Space::of(ROOT..ROOT + 0xc0, module)
}

fn walk(locals: [u64; 2], return_address: u64) -> (Vec<u64>, End) {
    let above = [SP + 32, return_address, 0, ROOT + 8, 1, 2];
    let snapshot = Snapshot {
        registers: &registers(Arch::Aarch64, &[(31, SP), (32, LEAF + 4)]),
        stack: &words(locals.into_iter().chain(above)),
        copy_was_full: false,
        chain: &[],
        chain_was_full: false,
        precise: None,
    };
    let mut frames = Vec::new();
    let end = Unwinder::new(Arch::Aarch64, Method::Auto).walk(&snapshot, &space(), &mut frames);
    (frames.iter().map(|frame| frame.address).collect(), end)
}

#[test]
fn the_leafs_caller_is_named_by_the_call_of_it_and_old_records_are_passed() {
    let expected = (
        vec![LEAF + 4, CALLER + 7, OUTER + 7, ROOT + 7],
        End::RootByGuess,
    );
    assert_eq!(walk([3, 4], OUTER + 8), expected);
    assert_eq!(walk([SP + 16, FINISHED + 8], OUTER + 8), expected);
}

#[test]
fn one_that_was_called_through_the_plt_is_unknown() {
    let expected = vec![
        LEAF + 4,
        Frame::UNKNOWN_CALLER.address,
        OUTER + 11,
        ROOT + 7,
    ];
    assert_eq!(walk([3, 4], OUTER + 12), (expected, End::RootByGuess));
}

#[test]
fn without_a_record_the_stack_is_truncated() {
    assert_eq!(
        walk([3, 4], OUTER + 16),
        (vec![LEAF + 4], End::NoUnwindInfo)
    );
}
