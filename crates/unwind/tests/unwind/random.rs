//! Random stacks, registers, code and tables never make a walk panic, loop or leave mapped code.

use pitot_unwind::{
    Arch, End, Frame, Method, Precise, Registers, RegistersOf, Snapshot, Tables, Unwinder,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::modules::{Space, TestModule, debug_frame, registers, section, words};

const CODE: u64 = 0x1000;
const CODE_END: u64 = CODE + 0x100;
const STACK: u64 = 0x8000;

/// Mostly addresses of code and of the stack, so that walks get somewhere.
fn word() -> impl Strategy<Value = u64> {
    prop_oneof![
        4 => CODE..CODE_END,
        4 => (0..64u64).prop_map(|index| STACK + 8 * index),
        1 => select(&[0, 1, 1 << 63, u64::MAX - 7, u64::MAX][..]),
        1 => any::<u64>(),
    ]
}

/// Valid pieces, with noise between them.
fn mixture(pieces: &'static [&'static [u8]], count: usize) -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![8 => select(pieces).prop_map(Vec::from), 1 => vec(any::<u8>(), 1..12)];
    vec(piece, 0..count).prop_map(|pieces| pieces.concat())
}

const CFI: &[&[u8]] = &[
    b"\x44",
    b"\x0e\x10",
    b"\x0e\x00",
    b"\x0c\x06\x10\x86\x02",
    b"\x0c\x1d\x10\x9d\x02\x9e\x01",
    b"\x09\x10\x03",
    b"\x09\x07\x06",
    b"\x0a",
    b"\x0b",
    b"\x2d",
    b"\x0f\x03\x77\x08\x06",
    // An expression that jumps to itself, and one that divides the least number by -1.
    b"\x0f\x03\x2f\xfd\xff",
    b"\x0f\x07\x31\x08\x3f\x24\x09\xff\x1b",
    b"\x10\x06\x02\x76\x00",
    b"\x11\x03\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f",
];

const INSTRUCTIONS: &[&[u8]] = &[
    b"\x55",
    b"\x5d",
    b"\x5c",
    b"\xc3",
    b"\xc9",
    b"\x74\xf0",
    b"\x75\x08",
    b"\xeb\xfe",
    b"\xff\xe0",
    b"\xff\xd0",
    b"\x48\x89\xe5",
    b"\x48\x94",
    b"\x48\x83\xe4\xf0",
    b"\x48\x81\xec\x00\x00\x00\x80",
    b"\x48\x8b\x24\x24",
    b"\xb8\x0f\x00\x00\x00\x0f\x05",
    b"\x68\x11\x80\xd2\x01\x00\x00\xd4",
];

/// A `.eh_frame` with one entry, for the first half of the code, and its header. Both are at 0.
fn eh_frame(rules: &[u8], is_signal: bool) -> [Vec<u8>; 2] {
    let augmentation = if is_signal { b"zRS" } else { b"zR\0" };
    let mut common = [
        &[0, 0, 0, 0, 1][..],
        augmentation,
        &[0][..usize::from(is_signal)],
    ]
    .concat();
    common.extend([1, 0x78, 16, 1, 0x03, 0x0c, 7, 8, 0x90, 1]);
    let numbers = |values: &[usize]| -> Vec<u8> {
        values
            .iter()
            .flat_map(|&n| (n as u32).to_le_bytes())
            .collect()
    };
    let at = 4 + common.len();
    let entry = numbers(&[13 + rules.len(), at + 4, CODE as usize, 0x80]);
    [
        [&numbers(&[common.len()])[..], &common, &entry, &[0], rules].concat(),
        [vec![1, 3, 3, 3], numbers(&[0, 1, CODE as usize, at])].concat(),
    ]
}

prop_compose! {
    fn module(arch: Arch)(
        rules in [mixture(CFI, 6), mixture(CFI, 6)],
        code in mixture(INSTRUCTIONS, 120),
        damage in vec((0..6usize, any::<Index>(), any::<u8>()), 0..3),
        is_signal: bool,
        has_header: bool,
        entry_point in word(),
    ) -> ([Vec<u8>; 3], Vec<u8>, bool, u64) {
        let [frame, header] = eh_frame(&rules[0], is_signal);
        let debug = debug_frame(arch, &[(CODE + 0x80..CODE + 0xc0, &rules[1])]);
        let mut sections = [frame, header, debug];
        for (which, index, byte) in damage {
            if let Some(bytes) = sections.get_mut(which) {
                *index.get_mut(bytes) = byte;
            }
        }
        (sections, code, has_header, entry_point)
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn walks_end_and_stay_in_mapped_code(
        (arch, (sections, code, has_header, entry_point)) in
            select(&[Arch::X86_64, Arch::Aarch64][..]).prop_flat_map(|a| (Just(a), module(a))),
        method in select(&[Method::Auto, Method::FramePointers, Method::Dwarf][..]),
        mut values in vec(word(), 33),
        is_sane in prop::bool::weighted(0.9),
        pc in CODE..CODE_END,
        stack in vec(word(), 0..100),
        mut chain in vec(word(), 1..10),
        was_full: [bool; 2],
        is_exact: bool,
        moment in select(&[RegistersOf::Instruction, RegistersOf::Interrupt, RegistersOf::Either][..]),
        interrupt in CODE..CODE_END,
    ) {
        let [frame, header, debug] = sections.map(|bytes| section(0, &bytes));
        let space = Space::of(CODE..CODE_END, TestModule {
            eh_frame: Some(Tables::from_eh_frame(frame, has_header.then_some(header))),
            debug_frame: Some(Tables::from_debug_frame(debug)),
            segments: vec![(CODE, code)],
            entry_point: Some(entry_point),
            ..TestModule::default()
        });
        if is_sane {
            let sp = if arch == Arch::X86_64 { 7 } else { 31 };
            (values[sp], values[sp + 1], chain[0]) = (STACK, pc, pc);
        }
        let snapshot = Snapshot {
            registers: &Registers::from_perf(arch, arch.perf_register_mask(), &words(values)).unwrap(),
            stack: &words(stack),
            copy_was_full: was_full[0],
            chain: &chain,
            chain_was_full: was_full[1],
            precise: None,
        };
        let mut unwinder = Unwinder::new(arch, method);
        let (mut cold, mut warm, mut chained) = (Vec::new(), Vec::new(), Vec::new());
        let end = unwinder.walk(&snapshot, &space, &mut cold);
        unwinder.walk_chain(&chain, was_full[1], &space, &mut chained);
        prop_assert_eq!((unwinder.walk(&snapshot, &space, &mut warm), &warm), (end, &cold));
        prop_assert!(cold.len() < 150);
        let (precise, late) = (Precise { is_exact, registers: moment }, [&[interrupt], &chain[1..]].concat());
        let (mut rewound, mut rechained) = (Vec::new(), Vec::new());
        unwinder.walk(&Snapshot { precise: Some(precise), chain: &late, ..snapshot }, &space, &mut rewound);
        unwinder.walk_precise_chain((pc, precise), &late, was_full[1], &space, &mut rechained);
        prop_assert_eq!(rewound[0].module, cold[0].module);
        for frame in [cold, chained, rewound, rechained].iter().flat_map(|frames| &frames[1..]) {
            let is_skipped = (frame.module, frame.address) == (pitot_unwind::Frame::UNMAPPED, 0);
            prop_assert!(is_skipped || (CODE..=CODE_END).contains(&frame.address));
        }
    }

    #[test]
    fn registers_need_a_pc_and_a_stack_pointer(mask: u64, bytes in vec(any::<u8>(), 0..100)) {
        let has_both = mask >> 7 & 3 == 3 && 8 * (mask & 0x1ff).count_ones() as usize <= bytes.len();
        prop_assert_eq!(Registers::from_perf(Arch::X86_64, mask, &bytes).is_some(), has_both);
    }
}

fn walk_one_function(rules: &[u8], pc: u64, stack: &[u64]) -> (Vec<Frame>, End) {
    let [frame, header] = eh_frame(rules, false).map(|bytes| section(0, &bytes));
    let module = TestModule {
        eh_frame: Some(Tables::from_eh_frame(frame, Some(header))),
        ..TestModule::default()
    };
    let snapshot = Snapshot {
        registers: &registers(Arch::X86_64, &[(1, CODE + 8), (7, STACK), (8, pc)]),
        stack: &words(stack.iter().copied()),
        copy_was_full: false,
        chain: &[],
        chain_was_full: false,
        precise: None,
    };
    let (space, mut frames) = (Space::of(CODE..CODE_END, module), Vec::new());
    let end = Unwinder::new(Arch::X86_64, Method::Auto).walk(&snapshot, &space, &mut frames);
    (frames, end)
}

#[test]
fn each_broken_stack_has_its_end() {
    let end = |rules, stack| walk_one_function(rules, CODE + 4, stack).1;
    let one_push = b"\x41\x0e\x10";
    assert_eq!(end(one_push, &[1, 0]), End::Root);
    assert_eq!(end(one_push, &[1, 2]), End::BadFrame);
    assert_eq!(end(one_push, &[1]), End::StackUnreadable);
    // Blank CFI proves nothing by a zero.
    assert_eq!(end(b"", &[0]), End::BadFrame);
    // The return address is in rbx, for ever.
    assert_eq!(end(b"\x09\x10\x03", &[]), End::BadFrame);
}

#[test]
fn an_unmapped_leaf_keeps_its_address() {
    let leaf = Frame {
        module: Frame::UNMAPPED,
        address: 0x42,
    };
    assert_eq!(
        walk_one_function(b"", 0x42, &[]),
        (vec![leaf], End::NoUnwindInfo)
    );
}
