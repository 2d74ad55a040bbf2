//! Hand-made code whose answers are known. What compilers make is tested in `pitot/tests/import`.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::*;

const START: u64 = 0x1000;
const BLOCK_BYTES: usize = 11;

fn function(arch: Arch, bytes: &[u8], exits: Option<&Exits>) -> Function {
    let (address, bytes) = (START, bytes.into());
    Function::new(arch, &[Part { address, bytes }], exits)
}

fn address(block: usize) -> u64 {
    START + (block * BLOCK_BYTES) as u64
}

/// Each block is a `jne` and a `jmp`. One past the last is a `ret`.
fn assemble(successors: &[[usize; 2]]) -> Function {
    let mut bytes = Vec::new();
    for targets in successors {
        for (opcode, target) in [&[0x0f, 0x85][..], &[0xe9]].into_iter().zip(targets) {
            bytes.extend(opcode);
            bytes.extend(((target * BLOCK_BYTES) as i32 - bytes.len() as i32 - 4).to_le_bytes());
        }
    }
    bytes.push(0xc3);
    function(Arch::X86_64, &bytes, Some(&Exits::new()))
}

fn depth(function: &Function, address: u64) -> Option<u32> {
    match function.nesting(address) {
        Nesting::In(own) => function.loops()[own].depth,
        Nesting::Outside => Some(0),
        Nesting::Unknown => None,
    }
}

/// Along `edges` from `start`, without passing `barrier`.
fn reach(
    edges: &BTreeSet<(usize, usize)>,
    start: usize,
    barrier: Option<usize>,
) -> BTreeSet<usize> {
    let (mut seen, mut to_visit) = (BTreeSet::new(), vec![start]);
    while let Some(own) = to_visit.pop() {
        if Some(own) != barrier && seen.insert(own) {
            to_visit.extend(edges.iter().filter(|it| it.0 == own).map(|it| it.1));
        }
    }
    seen
}

#[test]
fn loops_with_one_header_are_the_natural_loops_of_the_textbook() {
    let (mut random, mut nests) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let count = random.usize(4..9);
        let successors = Vec::from_iter(
            (0..count).map(|own| [random.usize(..=count), random.usize(own + 1..=count)]),
        );
        let edges =
            BTreeSet::from_iter((0..count).flat_map(|own| successors[own].map(|to| (own, to))));
        let reached = reach(&edges, 0, None);
        let edges = BTreeSet::from_iter(edges.into_iter().filter(|it| reached.contains(&it.0)));
        let is_back = |&(from, to): &(usize, usize)| !reach(&edges, 0, Some(to)).contains(&from);
        let (back, forward): (BTreeSet<_>, BTreeSet<_>) = edges.iter().copied().partition(is_back);
        let is_reducible = !forward
            .iter()
            .any(|it| reach(&forward, it.1, None).contains(&it.0));
        let reversed = BTreeSet::from_iter(edges.iter().map(|it| (it.1, it.0)));
        let function = assemble(&successors);
        for &block in reached.iter().filter(|&&block| block < count) {
            let holds = |it: &&(usize, usize)| {
                block == it.1 || reach(&reversed, it.0, Some(it.1)).contains(&block)
            };
            let headers = BTreeSet::from_iter(back.iter().filter(holds).map(|it| it.1));
            let found = depth(&function, address(block)).unwrap();
            let is_in_cycle = successors[block]
                .iter()
                .any(|&to| reach(&edges, to, None).contains(&block));
            assert_eq!(found > 0, is_in_cycle, "{block} of {successors:?}");
            if is_reducible {
                assert_eq!(found as usize, headers.len(), "{block} of {successors:?}");
                nests += usize::from(found > 2);
            }
        }
    }
    assert!(nests > 20, "{nests}");
}

#[test]
fn a_jump_backwards_that_closes_no_cycle_is_no_loop_and_one_with_two_entries_is_one() {
    assert!(assemble(&[[2, 2], [3, 3], [1, 1]]).loops().is_empty());
    let two_entries = assemble(&[[1, 2], [2, 2], [1, 3]]);
    assert_eq!(
        [0, 1, 2].map(|at| depth(&two_entries, address(at))),
        [0, 1, 1].map(Some)
    );
}

#[test]
fn what_an_unknown_jump_or_call_hides_is_unknown() {
    // 0: jmp rax; 2: jmp 0
    let table = [0xff, 0xe0, 0xeb, 0xfc];
    let with = |bytes: &[u8], exits: Option<Exits>| {
        depth(&function(Arch::X86_64, bytes, exits.as_ref()), START)
    };
    assert_eq!(
        with(&table, Some([(START, vec![START + 2])].into())),
        Some(1)
    );
    assert_eq!(with(&table, Some(Exits::new())), None);
    assert_eq!(with(&table[..2], Some(Exits::new())), Some(0));
    // 0: jne 5; 2: call rax; 4: ret; 5: call rax; 7: jmp 0
    let call = [0x75, 3, 0xff, 0xd0, 0xc3, 0xff, 0xd0, 0xeb, 0xf7];
    assert_eq!(with(&call, Some(Exits::new())), Some(1));
    assert_eq!(with(&call, Some([(START + 5, vec![])].into())), Some(0));
}

/// Of a loop around `body`.
fn vectors(arch: Arch, body: &[&[u8]]) -> (Option<Width>, u32) {
    let mut bytes = body.concat();
    let back = -(bytes.len() as i32);
    match arch {
        Arch::X86_64 => bytes.extend([0xeb, (back - 2) as u8]),
        Arch::Aarch64 => bytes.extend((0x1400_0000 | (back / 4) & 0x03ff_ffff).to_le_bytes()),
    }
    let Vectors { width, share } = function(arch, &bytes, None).loops()[0].vectors;
    (width, (100.0 * share).round() as u32)
}

#[test]
fn scalar_arithmetic_in_vector_registers_is_scalar() {
    const MOVSD_LOAD: &[u8] = &[0xf2, 0x0f, 0x10, 0x07];
    const ADDSD: &[u8] = &[0xf2, 0x0f, 0x58, 0xc1];
    const ANDPD: &[u8] = &[0x66, 0x0f, 0x54, 0xc1];
    const MOVAPD_COPY: &[u8] = &[0x66, 0x0f, 0x28, 0xc8];
    const MOVAPS_SPILL: &[u8] = &[0x0f, 0x29, 0x04, 0x24];
    const PXOR_ZERO: &[u8] = &[0x66, 0x0f, 0xef, 0xc0];
    const CVTSI2SD: &[u8] = &[0xf2, 0x0f, 0x2a, 0xc0];
    const MOVUPS_LOAD: &[u8] = &[0x0f, 0x10, 0x07];
    const VADDPD_256: &[u8] = &[0xc5, 0xfd, 0x58, 0xc1];
    const VADDPS_512: &[u8] = &[0x62, 0xf1, 0x7c, 0x48, 0x58, 0xc1];
    const VGATHERDPD_256: &[u8] = &[0xc4, 0xe2, 0xed, 0x92, 0x04, 0xcf];
    let of = |body: &[&[u8]]| vectors(Arch::X86_64, body);
    let bits = |bits| Some(Width::Bits(bits));
    let scalar = [
        MOVSD_LOAD,
        ADDSD,
        ANDPD,
        MOVAPD_COPY,
        MOVAPS_SPILL,
        PXOR_ZERO,
        CVTSI2SD,
    ];
    assert_eq!(of(&scalar), (None, 0));
    assert_eq!(of(&[MOVAPS_SPILL, PXOR_ZERO, ANDPD]), (None, 0));
    assert_eq!(of(&[MOVUPS_LOAD, ADDSD]), (None, 0));
    assert_eq!(of(&[MOVUPS_LOAD, MOVAPD_COPY]), (bits(128), 100));
    assert_eq!(of(&[VADDPD_256, ADDSD, ADDSD, ADDSD]), (bits(256), 25));
    let in_order = [MOVUPS_LOAD, VADDPD_256, ADDSD, ANDPD, ADDSD, ANDPD, ADDSD];
    assert_eq!(of(&in_order), (bits(256), 25));
    assert_eq!(of(&[VADDPS_512, VADDPS_512, VADDPD_256]), (bits(512), 100));
    assert_eq!(of(&[VGATHERDPD_256, MOVSD_LOAD]), (bits(256), 50));
}

#[test]
fn neon_and_sve_go_by_their_lanes() {
    let of = |body: &[u32]| {
        let bytes = Vec::from_iter(body.iter().flat_map(|word| word.to_le_bytes()));
        vectors(Arch::Aarch64, &[&bytes])
    };
    // ldr d0, [x0]; fadd d0, d0, d1; mov v1.16b, v0.16b; str q0, [sp]; fmul d0, d0, v1.d[1]
    assert_eq!(
        of(&[
            0xfd40_0000,
            0x1e61_2800,
            0x4ea0_1c01,
            0x3d80_03e0,
            0x5fc1_9800
        ]),
        (None, 0)
    );
    // ldr q0, [x0]; fadd v0.2d, v0.2d, v1.2d; ldr x1, [x2]
    assert_eq!(
        of(&[0x3dc0_0000, 0x4e61_d400, 0xf940_0041]),
        (Some(Width::Bits(128)), 67)
    );
    // fadd v0.2s, v0.2s, v1.2s
    assert_eq!(of(&[0x0e21_d400]), (Some(Width::Bits(64)), 100));
    // incd x0; whilelo p0.d, x0, x1
    let control = [0x04f0_e3e0, 0x25e1_1c00];
    assert_eq!(of(&control), (None, 0));
    // fadd z0.d, z0.d, z1.d
    assert_eq!(
        of(&[0x65c1_0000, control[0], control[1]]),
        (Some(Width::Scalable), 100)
    );
}

#[test]
fn trips_are_rounds_over_exits_and_impossible_runs_are_left_out() {
    let function = assemble(&[[1, 1], [1, 2], [0, 3]]);
    let run = |block, is_taken: bool, target, count| Run {
        start: address(block),
        branch: address(block) + if is_taken { 0 } else { 6 },
        target: Some(address(target)),
        count,
    };
    let mut runs = vec![
        run(0, true, 1, 50),
        run(1, true, 1, 300),
        run(1, false, 2, 50),
        run(2, true, 0, 40),
    ];
    let trips = |runs: &[Run]| function.executions(runs.iter().copied()).trips;
    assert_eq!(trips(&runs), [None, Some(7.0)]);
    runs.push(run(2, false, 3, 10));
    runs.push(Run {
        start: address(0),
        ..run(1, true, 1, 1000)
    });
    assert_eq!(trips(&runs), [Some(5.0), Some(7.0)]);
}

struct Noise(Vec<u8>);

impl Image for Noise {
    fn read(&self, address: u64, length: usize) -> Vec<u8> {
        let rest = &self.0[address as usize % self.0.len()..];
        rest[..length.min(rest.len())].into()
    }

    fn function_at(&self, address: u64) -> Option<Range<u64>> {
        Some(address & !0xff..(address | 0xff).wrapping_add(1))
    }

    fn name_at(&self, _: u64) -> Option<String> {
        None
    }

    fn relocation_at(&self, _: u64) -> Option<Pointer> {
        None
    }
}

#[test]
fn any_bytes_give_loops_that_nest() {
    let mut random = fastrand::Rng::with_seed(2);
    let noise = Noise(Vec::from_iter((0..1 << 16).map(|_| random.u8(..))));
    for case in 0..200 {
        let arch = [Arch::X86_64, Arch::Aarch64][case % 2];
        let address =
            [4 * random.u64(..1 << 13), u64::MAX - random.u64(..600)][usize::from(case % 10 == 0)];
        let bytes = noise.read(address, 512);
        let survey = Surveyor::new(arch).survey(&noise, Part { address, bytes });
        let function = Function::new(arch, &survey.parts, Some(&survey.exits));
        for (id, own) in function.loops().iter().enumerate() {
            assert!(own.parent < Some(id));
            assert_eq!(function.nesting(own.address), Nesting::In(id));
        }
    }
}

#[test]
fn a_loop_follows_pointers_if_every_round_loads_the_next_ones_address() {
    let x86 = |body: &[u8]| [body, &[0x75, 0xfe - body.len() as u8, 0xc3]].concat();
    let arm = |body: &[u32]| {
        let back = 0x5400_0001 | (0x8_0000 - body.len() as u32) << 5;
        let words = body.iter().copied().chain([back, 0xd65f_03c0]);
        Vec::from_iter(words.flat_map(u32::to_le_bytes))
    };
    for (what, arch, bytes, expected) in [
        ("p = *p", Arch::X86_64, x86(&[0x48, 0x8b, 0x00]), true),
        (
            "i = a[2 * i]",
            Arch::X86_64,
            x86(&[0x48, 0xd1, 0xe0, 0x48, 0x63, 0x04, 0x87]),
            true,
        ),
        (
            "q = *p, p = q",
            Arch::X86_64,
            x86(&[0x48, 0x8b, 0x10, 0x48, 0x89, 0xd0]),
            true,
        ),
        (
            "sum += **p++",
            Arch::X86_64,
            x86(&[0x48, 0x8b, 0x10, 0x48, 0x03, 0x0a, 0x48, 0x83, 0xc0, 0x08]),
            false,
        ),
        (
            "if (c) p = *p",
            Arch::X86_64,
            x86(&[0x74, 0x03, 0x48, 0x8b, 0x00]),
            false,
        ),
        ("pop, lodsb", Arch::X86_64, x86(&[0x58, 0xac]), false),
        ("p = *p", Arch::Aarch64, arm(&[0xf940_0000]), true),
        (
            "sum += *p++",
            Arch::Aarch64,
            arm(&[0xf840_8401, 0x8b01_0042]),
            false,
        ),
    ] {
        let function = function(arch, &bytes, Some(&Exits::new()));
        assert_eq!(
            function.loops()[0].follows_pointers,
            expected,
            "{what} on {arch:?}"
        );
    }
}
