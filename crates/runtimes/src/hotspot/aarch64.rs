//! Decodes the aarch64 instructions that branch, or that build and drop a frame.

const FP: u8 = 29;
const LINK: u8 = 30;
/// As a base or an address it is sp, and as data it is zero.
const SP: u8 = 31;
pub(super) const OP_BYTES: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    /// Adds a constant to sp, perhaps in a load or a store.
    MoveSp(i64),
    /// Computes sp from this register.
    SetSp(u8),
    /// `add x29, sp, #n`.
    SetFp,
    /// `stp x29, x30`, with what it adds to sp.
    SaveRecord(i64),
    /// `ldp x29, x30`, with how far above sp the record lies.
    LoadRecord(i64),
    /// Stores zero and this register in the frame.
    SaveAfterZero(u8),
    /// With the distance to its target. A branch is conditional.
    Branch(i64),
    Jump(i64),
    Call,
    Return,
    /// A jump to a register, or a trap.
    Stop,
    Other,
}

pub(super) fn decode(code: &[u8]) -> impl Iterator<Item = Op> {
    let words = code.as_chunks().0.iter();
    words.map(|word| Op::of(u32::from_le_bytes(*word)))
}

impl Op {
    fn of(word: u32) -> Op {
        let is = |mask: u32, bits: u32| word & mask == bits;
        let signed =
            |low: u32, bits: u32| i64::from((word << (32 - low - bits)) as i32 >> (32 - bits));
        let [target, base, second] = [0, 5, 10].map(|low| (word >> low & 31) as u8);
        match () {
            _ if is(0xfc00_0000, 0x1400_0000) => Op::Jump(4 * signed(0, 26)),
            _ if is(0xfc00_0000, 0x9400_0000) || is(0xfeff_f000, 0xd63f_0000) => Op::Call,
            // `b.cond` and `cbz`, then `tbz`.
            _ if is(0xff00_0000, 0x5400_0000) || is(0x7e00_0000, 0x3400_0000) => {
                Op::Branch(4 * signed(5, 19))
            }
            _ if is(0x7e00_0000, 0x3600_0000) => Op::Branch(4 * signed(5, 14)),
            _ if is(0xffff_f000, 0xd65f_0000) => Op::Return,
            _ if is(0xfeff_f000, 0xd61f_0000)
                || is(0xff00_0000, 0xd400_0000)
                || word >> 16 == 0 =>
            {
                Op::Stop
            }
            // `add` or `sub` of a constant, of which `mov` to or from sp is a case.
            _ if is(0xbf80_0000, 0x9100_0000) => {
                let size = i64::from(word >> 10 & 0xfff) << (12 * (word >> 22 & 1));
                match (target, base) {
                    (SP, SP) => Op::MoveSp(if word >> 30 & 1 == 1 { -size } else { size }),
                    (SP, _) => Op::SetSp(base),
                    (FP, SP) => Op::SetFp,
                    _ => Op::Other,
                }
            }
            // `and` with a constant, and `add` or `sub` of a register.
            _ if target == SP && (is(0xff80_0000, 0x9200_0000) || is(0xbfe0_0000, 0x8b20_0000)) => {
                Op::SetSp(base)
            }
            _ if base != SP => Op::Other,
            // `ldp` and `stp`.
            _ if is(0x3a00_0000, 0x2800_0000) => {
                let [is_load, is_moving, is_before, is_vector] =
                    [22, 23, 24, 26].map(|bit| word >> bit & 1 == 1);
                let offset = signed(15, 7) << (2 + (word >> if is_vector { 30 } else { 31 }));
                let moved = if is_moving { offset } else { 0 };
                match (is_vector, is_load, target, second) {
                    (false, false, FP, LINK) => Op::SaveRecord(moved),
                    (false, true, FP, LINK) => Op::LoadRecord(if is_before { offset } else { 0 }),
                    _ if is_moving => Op::MoveSp(moved),
                    (false, false, SP, _) => Op::SaveAfterZero(second),
                    _ => Op::Other,
                }
            }
            // `ldr` and `str` that write their address back, then `ld1` and `st1` that do.
            _ if is(0x3b20_0400, 0x3800_0400) => Op::MoveSp(signed(12, 9)),
            _ if is(0xbe80_0000, 0x0c80_0000) => Op::SetSp(SP),
            _ => Op::Other,
        }
    }
}

#[cfg(test)]
pub(super) fn assemble(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_of_an_assembler_are_decoded() {
        for (word, text, op) in [
            (0xd101_03ff, "sub sp, sp, #64", Op::MoveSp(-64)),
            (0x9140_0bff, "add sp, sp, #2, lsl 12", Op::MoveSp(8192)),
            (0xa9bf_33e8, "stp x8, x12, [sp, #-16]!", Op::MoveSp(-16)),
            (0xacc1_07e0, "ldp q0, q1, [sp], #32", Op::MoveSp(32)),
            (0xf841_07e0, "ldr x0, [sp], #16", Op::MoveSp(16)),
            (0x9100_03bf, "mov sp, x29", Op::SetSp(29)),
            (0x927c_ee9f, "and sp, x20, #-16", Op::SetSp(20)),
            (0xcb28_63ff, "sub sp, sp, x8", Op::SetSp(31)),
            (0x4cdf_afe0, "ld1 {v0.2d, v1.2d}, [sp], #32", Op::SetSp(31)),
            (0x9101_43fd, "add x29, sp, #80", Op::SetFp),
            (
                0xa9bf_7bfd,
                "stp x29, x30, [sp, #-16]!",
                Op::SaveRecord(-16),
            ),
            (0xa903_7bfd, "stp x29, x30, [sp, #48]", Op::SaveRecord(0)),
            (0xa943_7bfd, "ldp x29, x30, [sp, #48]", Op::LoadRecord(48)),
            (0xa8c1_7bfd, "ldp x29, x30, [sp], #16", Op::LoadRecord(0)),
            (
                0xa904_37ff,
                "stp xzr, x13, [sp, #64]",
                Op::SaveAfterZero(13),
            ),
            (0x54ff_ffc8, "b.hi .-8", Op::Branch(-8)),
            (0x3500_0081, "cbnz w1, .+16", Op::Branch(16)),
            (0xb647_ffe3, "tbz x3, #40, .-4", Op::Branch(-4)),
            (0x17ff_ff9c, "b .-400", Op::Jump(-400)),
            (0x9400_0002, "bl .+8", Op::Call),
            (0xd63f_0100, "blr x8", Op::Call),
            (0xd65f_03c0, "ret", Op::Return),
            (0xd61f_0120, "br x9", Op::Stop),
            (0xd420_0000, "brk #0", Op::Stop),
            (0xeb28_63ff, "cmp sp, x8", Op::Other),
            (0xf100_041f, "cmp x0, #1", Op::Other),
            (0xf940_07e0, "ldr x0, [sp, #8]", Op::Other),
            (0xf81f_8e80, "str x0, [x20, #-8]!", Op::Other),
        ] {
            assert_eq!(Op::of(word), op, "{text}");
        }
    }
}
