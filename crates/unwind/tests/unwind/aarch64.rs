//! Walks hand-assembled aarch64 code, on any host.

use pitot_unwind::{Arch, End, Method, Snapshot, Tables, Unwinder};

use crate::modules::{Space, TestModule, debug_frame, registers, section, words};

const SP: u64 = 0x7fff_0000;
const SIGNATURE: u64 = 0x002a << 48;

// Each function takes 0x40 bytes, and has a call that returns to its offset 0x10.
const START: u64 = 0x1000;
const GCC: u64 = 0x1040;
const CLANG: u64 = 0x1080;
const LEAF: u64 = 0x10c0;
const PLT: u64 = 0x1100;
const BARE: u64 = 0x1140;
const SIGRETURN: u64 = 0x1180;
const THREAD: u64 = 0x11c0;
/// Saves x29 as `GCC` does, and never sets it.
const SPILLER: u64 = 0x1200;
const RESOLVER: u64 = 0x1240;
/// Directly after a function with unwind tables.
const START_CONTEXT: u64 = 0x1280;

fn space() -> Space {
    let mut code = [0xd503_201f_u32; 176];
    let mut put = |address: u64, instructions: &[u32]| {
        code[(address - START) as usize / 4..][..instructions.len()].copy_from_slice(instructions);
    };
    for function in [START, GCC, CLANG, BARE, THREAD, SPILLER, RESOLVER] {
        // bl; ldp x29, x30, [sp], #16; ret
        put(function + 0xc, &[0x9400_0000, 0xa8c1_7bfd, 0xd65f_03c0]);
    }
    for function in [GCC, CLANG] {
        // mov x29, sp
        put(function + 8, &[0x9100_03fd]);
    }
    // adrp x16; ldr x17, [x16]; add x16, x16, #0; br x17
    put(PLT, &[0x9000_0010, 0xf940_0211, 0x9100_0210, 0xd61f_0220]);
    // nop; mov x0, x19; cbnz x0; b
    put(START_CONTEXT + 4, &[0xaa13_03e0, 0xb500_0040, 0x1400_0001]);
    put(SIGRETURN, &[0xd280_1168, 0xd400_0001]);
    let function = |start: u64, rules: &'static [u8]| (start..start + 0x40, rules);
    let cfi = debug_frame(
        Arch::Aarch64,
        &[
            // paciasp; stp x29, x30, [sp, #-48]!: the record is at the bottom of the frame.
            function(GCC, &[0x44, 0x2d, 0x44, 0x0e, 48, 0x9d, 6, 0x9e, 5]),
            // The CFA is x29 + 16, with the record at the top.
            function(CLANG, &[0x48, 0x0c, 29, 16, 0x9d, 2, 0x9e, 1]),
            function(SPILLER, &[0x0e, 48, 0x9d, 6, 0x9e, 5]),
            // As glibc has it: the CFA is sp + 16, and the link register lies 8 bytes above that.
            // From 0x20 on it has popped that, and the CFA is sp - 16.
            function(RESOLVER, &[0x0e, 16, 0x11, 30, 0x7f, 0x60, 0x13, 2]),
            function(LEAF, &[]),
            function(THREAD, &[0x07, 30]),
        ],
    );
    let module = TestModule {
        debug_frame: Some(Tables::from_debug_frame(section(0, &cfi))),
        segments: vec![(
            START,
            code.iter().flat_map(|word| word.to_le_bytes()).collect(),
        )],
        entry_point: Some(START),
        ..TestModule::default()
    };
    Space::of(START..START + 0x2c0, module)
}

fn walk([pc, link, fp]: [u64; 3], stack: &[u64], chain: &[u64]) -> (Vec<u64>, End) {
    let snapshot = Snapshot {
        registers: &registers(Arch::Aarch64, &[(29, fp), (30, link), (31, SP), (32, pc)]),
        stack: &words(stack.iter().copied()),
        copy_was_full: true,
        chain,
        chain_was_full: false,
        precise: None,
    };
    let mut frames = Vec::new();
    let end = Unwinder::new(Arch::Aarch64, Method::Auto).walk(&snapshot, &space(), &mut frames);
    (frames.iter().map(|frame| frame.address).collect(), end)
}

/// The frames of `GCC`, called by `CLANG`, called by `root`, if they start at `sp`.
fn two_frames(sp: u64, root: u64) -> [u64; 10] {
    let signed = SIGNATURE | (CLANG + 0x10);
    [sp + 64, signed, 1, 2, 3, 4, 5, 6, 0, root + 0x10]
}

#[test]
fn leaves_return_through_the_link_register() {
    for leaf in [LEAF + 8, PLT, PLT + 12] {
        for root in [START, THREAD] {
            let expected = vec![leaf, GCC + 0xf, CLANG + 0xf, root + 0xf];
            let found = walk([leaf, GCC + 0x10, SP], &two_frames(SP, root), &[]);
            assert_eq!(found, (expected, End::Root));
        }
    }
}

#[test]
fn a_fiber_ends_where_makecontext_made_it_return() {
    let found = walk([LEAF, START_CONTEXT, SP], &two_frames(SP, START), &[]);
    assert_eq!(found, (vec![LEAF, START_CONTEXT], End::Root));
}

#[test]
fn a_return_address_that_was_popped_is_in_the_link_register() {
    let found = walk(
        [RESOLVER + 0x20, GCC + 0x10, SP],
        &two_frames(SP, START),
        &[],
    );
    let expected = vec![RESOLVER + 0x20, GCC + 0xf, CLANG + 0xf, START + 0xf];
    assert_eq!(found, (expected, End::Root));
}

#[test]
fn a_signed_link_register_is_stripped() {
    let state = [GCC + 4, SIGNATURE | (CLANG + 0x10), SP];
    let expected = vec![GCC + 4, CLANG + 0xf, THREAD + 0xf];
    assert_eq!(walk(state, &[0, THREAD + 0x10], &[]), (expected, End::Root));
}

#[test]
fn a_caller_cannot_use_the_link_register() {
    let found = walk([LEAF, LEAF + 0x10, SP], &[0; 8], &[]);
    assert_eq!(found, (vec![LEAF, LEAF + 0xf], End::NoUnwindInfo));
}

#[test]
fn a_guessed_record_need_not_be_at_the_top_of_its_frame() {
    let stack = [
        &[SP + 32, GCC + 0x10, 7, 7][..],
        &two_frames(SP + 32, START),
    ]
    .concat();
    let expected = vec![BARE + 8, GCC + 0xf, CLANG + 0xf, START + 0xf];
    assert_eq!(
        walk([BARE + 8, 0, SP], &stack, &[]),
        (expected, End::RootByGuess)
    );
}

#[test]
fn a_signal_frame_restores_the_interrupted_leaf() {
    let mut stack = vec![0; 100];
    // x29, x30, sp and pc, after the siginfo, the head of the ucontext and the fault address.
    stack[39 + 29..][..4].copy_from_slice(&[SP + 800, GCC + 0x10, SP + 800, LEAF]);
    stack.extend(two_frames(SP + 800, START));
    let expected = vec![
        LEAF + 4,
        SIGRETURN,
        LEAF,
        GCC + 0xf,
        CLANG + 0xf,
        START + 0xf,
    ];
    assert_eq!(
        walk([LEAF + 4, SIGRETURN, 0], &stack, &[]),
        (expected, End::Root)
    );
}

#[test]
fn the_chain_finishes_a_cut_stack() {
    let chain = [LEAF, CLANG + 0x10, THREAD + 0x10];
    for copied in [0, 2, 8] {
        let found = walk(
            [LEAF, GCC + 0x10, SP],
            &two_frames(SP, THREAD)[..copied],
            &chain,
        );
        assert_eq!(
            found,
            (vec![LEAF, GCC + 0xf, CLANG + 0xf, THREAD + 0xf], End::Root)
        );
    }
}

#[test]
fn the_chain_is_not_trusted_past_a_function_that_only_saves_the_frame_pointer() {
    let found = walk(
        [LEAF, SPILLER + 0x10, SP + 4096],
        &[],
        &[LEAF, THREAD + 0x10],
    );
    assert_eq!(found, (vec![LEAF, SPILLER + 0xf], End::CopyExhausted));
}

#[test]
fn lazy_binding_has_a_frame_that_is_larger_than_its_cfi_says() {
    let stack = [&[7, 7, 7, GCC + 0x10][..], &two_frames(SP + 32, START)].concat();
    let expected = vec![LEAF, RESOLVER + 0xf, GCC + 0xf, CLANG + 0xf, START + 0xf];
    assert_eq!(
        walk([LEAF, RESOLVER + 0x10, SP + 32], &stack, &[]),
        (expected, End::Root)
    );
}
