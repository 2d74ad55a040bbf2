//! Short functions that end at the sampled address. Register N holds `0x1000 × (N + 1)`.

use std::ops::Range;

use pitot_unwind::{Arch, GoFrame, Module, Region, Registers, Tables};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::Kind::{Read, Update, Write};
use crate::{Finder, Kind};

const START: u64 = 0x500;
const TABLE: u64 = 0x907;
const BIAS: u64 = 0x70_0000;

struct Code(Vec<u8>);

impl Module for Code {
    fn id(&self) -> u32 {
        1
    }
    fn eh_frame(&self) -> Option<&Tables> {
        None
    }
    fn debug_frame(&self) -> Option<&Tables> {
        None
    }
    fn read_code(&self, address: u64, _: usize) -> Vec<u8> {
        match address {
            START => self.0.clone(),
            // Its one entry leads 15 bytes into the function.
            TABLE => ((START + 15).wrapping_sub(TABLE) as u32)
                .to_le_bytes()
                .into(),
            _ => Vec::new(),
        }
    }
    fn entry_point(&self) -> Option<u64> {
        None
    }
    fn is_thread_base(&self, _: Range<u64>) -> bool {
        false
    }
    fn go_frame(&self, _: u64) -> Option<GoFrame> {
        Some(GoFrame {
            function: START..START + self.0.len() as u64,
            size: 0,
            is_root: false,
        })
    }
}

type Found = Option<(u64, u32, Kind)>;

fn find(arch: Arch, code: Vec<u8>, offset: usize) -> Found {
    let pc = BIAS + START + offset as u64;
    // In perf's order, by their DWARF numbers.
    let order = match arch {
        Arch::X86_64 => [0, 3, 2, 1, 4, 5, 6, 7, 32]
            .into_iter()
            .chain(8..16)
            .collect(),
        Arch::Aarch64 => Vec::from_iter(0..33u64),
    };
    let value = |number| {
        if number == 32 {
            pc
        } else {
            0x1000 * (number + 1)
        }
    };
    let values = Vec::from_iter(order.into_iter().flat_map(|it| value(it).to_le_bytes()));
    let registers = Registers::from_perf(arch, arch.perf_register_mask(), &values).unwrap();
    let region = Region {
        start: 0,
        end: u64::MAX,
        bias: BIAS,
        module: &Code(code),
    };
    let access = Finder::new(arch).interrupted(&region, &registers)?;
    Some((access.address, access.shape.size, access.shape.kind))
}

/// The code is in hexadecimal, as objdump shows it, with `|` at the sampled address.
fn check(arch: Arch, cases: &[(&str, &str, Found)]) {
    let bytes = |text: &str| {
        let of_word = |word: &str| {
            let byte = |at| u8::from_str_radix(&word[at..at + 2], 16).unwrap();
            let mut bytes = Vec::from_iter((0..word.len()).step_by(2).map(byte));
            if arch == Arch::Aarch64 {
                bytes.reverse();
            }
            bytes
        };
        Vec::from_iter(text.split_whitespace().flat_map(of_word))
    };
    let nop = if arch == Arch::Aarch64 {
        "d503201f"
    } else {
        "90"
    };
    for (assembly, code, expected) in cases {
        let (before, after) = code.split_once('|').unwrap_or((code, nop));
        let code = [bytes(before), bytes(after)].concat();
        assert_eq!(
            find(arch, code, bytes(before).len()),
            *expected,
            "{assembly}"
        );
    }
}

/// rax is 0x1000, rdx 0x2000, rcx 0x3000, rbx 0x4000, rsi 0x5000, rdi 0x6000 and rsp 0x8000.
#[test]
#[rustfmt::skip]
fn x86_64_gives_the_address_from_before_the_instruction() {
    check(Arch::X86_64, &[
        ("mov rax, [rdi+8*rsi+16]", "488b44f710", Some((0x2e010, 8, Read))),
        ("mov byte ptr [rbx-1], al", "8843ff", Some((0x3fff, 1, Write))),
        ("lock inc dword ptr [rdi]", "f0 ff07", Some((0x6000, 4, Update))),
        ("vaddpd ymm0, ymm0, [rsi+rax]", "c5fd580406", Some((0x6000, 32, Read))),
        ("mov eax, [rip+0x100]", "8b0500010000", Some((BIAS + START + 0x106, 4, Read))),
        ("push rax", "50", Some((0x8000, 8, Write))),
        ("pop rbx", "5b", Some((0x7ff8, 8, Read))),
        ("nop | rep movsb", "90 | f3a4", Some((0x6000, 1, Write))),
        ("rep movsb", "f3a4", None),
        ("mov rax, [rdi] | add rax, 1; mov [rdi], rax", "488b07 | 4883c001 488907", Some((0x6000, 8, Update))),
        ("mov rax, [rdi] | add rdi, 8; mov [rdi], rax", "488b07 | 4883c708 488907", Some((0x6000, 8, Read))),
        ("mov rax, [rax]", "488b00", None),
        ("mov eax, [rdi+4*rax]", "8b0487", None),
        ("mov rbx, rax; mov rax, [rax+8]", "4889c3 488b4008", Some((0x4008, 8, Read))),
        ("lea rax, [rdi+8*rsi]; mov rax, [rax]", "488d04f7 488b00", Some((0x2e000, 8, Read))),
        ("mov rax, rdx; shr rax, 8; and eax, 0x3f; mov rax, [rdi+8*rax]", "4889d0 48c1e808 83e03f 488b04c7", Some((0x6100, 8, Read))),
        ("mov rax, rdi; add rdi, 8; mov rax, [rax]", "4889f8 4883c708 488b00", Some((0x5ff8, 8, Read))),
        ("mov rax, rdi; mov rdi, [rsi]; mov rax, [rax]", "4889f8 488b3e 488b00", None),
        ("mov rax, rdi; 1: mov rax, [rax] | jne 1b", "4889f8 488b00 | 75fb", None),
        ("mov ebx, eax; mov rax, [rax]", "89c3 488b00", None),
        ("mov rax, [rdi] | 1: dec ecx; jne 1b", "488b07 | ffc9 75fc", None),
        ("jne 1f; mov rax, [rdi] | 1: nop", "7503 488b07 | 90", None),
        ("mov rax, [rdi]; add rax, 1", "488b07 4883c001", None),
        ("call [rdi]", "ff17", None),
        ("jmp rcx; mov rax, [rdi]", "ffe1 488b07", None),
        ("jmp rcx; 1: mov rax, [rdi] | jne 1b", "ffe1 488b07 | 75fb", Some((0x6000, 8, Read))),
        ("1: jmp rcx; mov rax, [rdi] | jne 1b", "ffe1 488b07 | 75f9", None),
        ("lea rdx, [TABLE]; add rax, rdx; jmp rax; mov rax, [rdi]", "488d1500040000 4801d0 ffe0 488b07", None),
        ("the same, and again mov rax, [rdi]", "488d1500040000 4801d0 ffe0 488b07 488b07", Some((0x6000, 8, Read))),
        ("the same, with an empty table", "488d1500050000 4801d0 ffe0 488b07 488b07", None),
        ("movabs rax, 0x078b480000000000", "48b80000000000488b07", None),
        ("lea rax, [rdi]", "488d07", None),
        ("prefetcht0 [rdi]", "0f180f", None),
        ("mov rax, gs:[rdi]", "65488b07", None),
        ("bts [rdi], rsi", "480fab37", None),
        ("vgatherdps ymm0, [rdi+4*ymm1], ymm2", "c4e26d92048f", None),
    ]);
}

/// xN is 0x1000 × (N + 1), and sp is 0x20000.
#[test]
#[rustfmt::skip]
fn aarch64_gives_the_address_from_before_the_instruction() {
    check(Arch::Aarch64, &[
        ("ldr x0, [x1, #16]", "f9400820", Some((0x2010, 8, Read))),
        ("ldrb w0, [x1, x2]", "38626820", Some((0x5000, 1, Read))),
        ("ldr w0, [x1, w2, sxtw #2]", "b862d820", Some((0xe000, 4, Read))),
        ("ldr d0, [x1, x2, lsl #3]", "fc627820", Some((0x1a000, 8, Read))),
        ("ldrsw x0, [x1]", "b9800020", Some((0x2000, 4, Read))),
        ("ldrsh x0, [x1, #2]", "79800420", Some((0x2002, 2, Read))),
        ("sturh w0, [x1, #-3]", "781fd020", Some((0x1ffd, 2, Write))),
        ("ldr q0, [x1], #16", "3cc10420", Some((0x1ff0, 16, Read))),
        ("str x0, [x1, #8]!", "f8008c20", Some((0x2000, 8, Write))),
        ("stp x29, x30, [sp, #-32]!", "a9be7bfd", Some((0x20000, 16, Write))),
        ("ldp q0, q1, [x2, #32]", "ad410440", Some((0x3020, 32, Read))),
        ("ldp w0, w1, [x2], #8", "28c10440", Some((0x2ff8, 8, Read))),
        ("ld2 {v0.4s, v1.4s}, [x1], #32", "4cdf8820", Some((0x1fe0, 32, Read))),
        ("ld1r {v0.4s}, [x1]", "4d40c820", Some((0x2000, 4, Read))),
        ("st1 {v0.s}[1], [x1]", "0d009020", Some((0x2000, 4, Write))),
        ("ldr w0, #64", "18000200", Some((BIAS + START + 64, 4, Read))),
        ("ldaddal x0, x0, [x1]", "f8e00020", Some((0x2000, 8, Update))),
        ("stadd w0, [x1]", "b820003f", Some((0x2000, 4, Update))),
        ("casb w0, w2, [x1]", "08a07c22", Some((0x2000, 1, Update))),
        ("stlxr w2, x0, [x1]", "c802fc20", Some((0x2000, 8, Write))),
        ("ldar w0, [x1]", "88dffc20", Some((0x2000, 4, Read))),
        ("ldxr x0, [x1] | add x0, x0, #1; stxr w2, x0, [x1]", "c85f7c20 | 91000400 c8027c20", Some((0x2000, 8, Update))),
        ("ldr x0, [x0]", "f9400000", None),
        ("ldp x0, x1, [x1]", "a9400420", None),
        ("ld1 {v0.4s}, [x1], x2", "4cc27820", None),
        ("adrp x0, #4096; ldr x0, [x0, #8]", "b0000000 f9400400", Some((BIAS + 0x1008, 8, Read))),
        ("add x0, x1, x2, lsl #3; ldr x0, [x0]", "8b020c20 f9400000", Some((0x1a000, 8, Read))),
        ("add x0, x1, #1, lsl #12; sub x0, x0, #8; ldr x0, [x0]", "91400420 d1002000 f9400000", Some((0x2ff8, 8, Read))),
        ("mov x3, x0; ldr x0, [x0]", "aa0003e3 f9400000", Some((0x4000, 8, Read))),
        ("mov x0, x3; autiasp; mul x3, x1, x2; ldr x0, [x0]", "aa0303e0 d50323bf 9b027c23 f9400000", None),
        ("and x0, x2, #0x1000; ldr x0, [x1, x0]", "92740040 f8606820", Some((0x3000, 8, Read))),
        ("ldr x0, [x1] | 1: cbnz x2, 1b", "f9400020 | b5000002", None),
        ("br x2; ldr x0, [x1]", "d61f0040 f9400020", None),
        ("prfm pldl1keep, [x1]", "f9800020", None),
        ("ld1d {z0.d}, p0/z, [x1]", "a5e0a020", None),
    ]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_give_an_access_of_some_size_or_none(
        code in prop::collection::vec(any::<u8>(), 1..48),
        offset in 0..48usize,
    ) {
        for (arch, offset) in [(Arch::X86_64, offset), (Arch::Aarch64, offset / 4 * 4)] {
            prop_assert!(find(arch, code.clone(), offset).is_none_or(|(_, size, _)| size > 0));
        }
    }
}
