//! Turns stored machine code into text.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

pub(super) struct Decoded {
    pub address: u64,
    pub length: u64,
    pub text: String,
    /// Where a direct jump or call goes.
    pub target: Option<u64>,
}

/// `None` for an architecture that pitot cannot read. `arch` is as `uname -m` has it.
pub(super) fn disassemble(arch: &str, address: u64, bytes: &[u8]) -> Option<Vec<Decoded>> {
    match arch {
        "x86_64" => Some(x86(64, address, bytes)),
        "i386" | "i686" | "x86" => Some(x86(32, address, bytes)),
        "aarch64" | "arm64" => Some(aarch64(address, bytes)),
        _ => None,
    }
}

fn x86(bits: u32, address: u64, bytes: &[u8]) -> Vec<Decoded> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    let decode = |instruction: iced_x86::Instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        let target = Some(instruction.near_branch_target()).filter(|&target| target != 0);
        Decoded {
            address: instruction.ip(),
            length: instruction.len() as u64,
            text,
            target,
        }
    };
    Decoder::with_ip(bits, bytes, address, DecoderOptions::NONE)
        .into_iter()
        .map(decode)
        .collect()
}

fn aarch64(start: u64, bytes: &[u8]) -> Vec<Decoded> {
    let decoder = InstDecoder::default();
    let decode = |(index, word): (u64, &[u8; 4])| {
        let address = start.wrapping_add(4 * index);
        let Ok(instruction) = decoder.decode(&mut U8Reader::new(word)) else {
            return Decoded {
                address,
                length: 4,
                text: format!(".inst {:#010x}", u32::from_le_bytes(*word)),
                target: None,
            };
        };
        let base = if instruction.opcode == Opcode::ADRP {
            address & !0xfff
        } else {
            address
        };
        let target = instruction
            .operands
            .iter()
            .find_map(|operand| match operand {
                Operand::PCOffset(offset) => Some(base.wrapping_add_signed(*offset)),
                _ => None,
            });
        let mut text = instruction.to_string();
        // The decoder writes a target, always the last operand, as `$+0x10`.
        if let Some((target, at)) = target.zip(text.rfind('$')) {
            text.replace_range(at.., &format!("{target:#x}"));
        }
        Decoded {
            address,
            length: 4,
            text,
            target,
        }
    };
    (0..).zip(bytes.as_chunks::<4>().0).map(decode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(arch: &str, bytes: &[u8]) -> Vec<String> {
        disassemble(arch, 0x1000, bytes)
            .unwrap()
            .into_iter()
            .map(|decoded| decoded.text)
            .collect()
    }

    #[test]
    fn both_architectures_read_with_absolute_targets() {
        assert_eq!(
            texts("x86_64", &[0x83, 0xe8, 0x01, 0x75, 0xfb, 0xc3]),
            ["sub eax, 1", "jne 0x1000", "ret"]
        );
        let words = [
            0x7100_0400u32,
            0x54ff_ffe1,
            0xb000_0000,
            0xd65f_03c0,
            0xffff_ffff,
        ];
        assert_eq!(
            texts("aarch64", words.map(u32::to_le_bytes).as_flattened()),
            [
                "subs w0, w0, #0x1",
                "b.ne 0x1000",
                "adrp x0, 0x2000",
                "ret",
                ".inst 0xffffffff"
            ]
        );
    }

    #[test]
    fn any_bytes_decode_to_the_end() {
        let mut state = 1u64;
        let next = |_| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (state >> 56) as u8
        };
        let bytes: Vec<u8> = (0..2_000_000).map(next).collect();
        for arch in ["x86_64", "aarch64"] {
            let decoded = disassemble(arch, u64::MAX - 100, &bytes).unwrap();
            assert_eq!(
                decoded.iter().map(|decoded| decoded.length).sum::<u64>(),
                2_000_000
            );
        }
    }
}
