//! The little that is asked of a method's bytecodes.

/// What the rest of a wrapper may hold: a few cycles' work.
const MAX_WRAPPER_BYTES: usize = 48;

/// Whether the bytecode at `index` jumps backwards. A safepoint there is a loop's poll.
pub(super) fn closes_loop(code: &[u8], index: u64) -> bool {
    let rest = code.get(index as usize..).unwrap_or_default();
    // `if…`, `goto` and `goto_w`, each with a signed offset that starts with its high byte.
    matches!(rest, [153..=167 | 198..=200, 0x80..=0xff, ..])
}

/// Whether the method does next to nothing but the call at `index`: it makes no other, touches
/// no object, and at most counts.
pub(super) fn only_calls_at(code: &[u8], index: u64) -> bool {
    let mut at = 0;
    while let Some(&opcode) = code.get(at).filter(|_| code.len() <= MAX_WRAPPER_BYTES) {
        at += match opcode {
            // `invokeinterface` and `invokedynamic`, then the other calls.
            185 | 186 if at as u64 == index => 5,
            _ if at as u64 == index => 3,
            // Constants, locals, the operand stack, integer sums, widening, comparing, returns.
            0..=15 | 26..=45 | 59..=78 | 87..=97 | 100 | 101 | 133 | 136 | 148 | 172..=177 => 1,
            16 | 21..=25 | 54..=58 => 2,
            // `sipush`, `ldc2_w`, `iinc` and branches.
            17 | 20 | 132 | 153..=167 | 198 | 199 => 3,
            // HotSpot's own forms of `aload_0` and `iload`.
            220 => 1,
            224 | 225 => 2,
            _ => return false,
        };
    }
    at == code.len() && at > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapper_has_one_call_and_no_work_of_its_own() {
        // lload_0; invokestatic; lreturn
        assert!(only_calls_at(&[30, 184, 0, 7, 173], 1));
        // The same with a second call, and with a division.
        assert!(!only_calls_at(&[30, 184, 0, 7, 184, 0, 8, 173], 4));
        assert!(!only_calls_at(&[30, 30, 109, 184, 0, 7, 173], 3));
    }

    #[test]
    fn only_a_backward_branch_closes_a_loop() {
        let code = [167, 0, 6, 167, 0xff, 0xfd, 184, 0x80, 0];
        assert_eq!(
            [0, 3, 6].map(|at| closes_loop(&code, at)),
            [false, true, false]
        );
    }
}
