//! `mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]`.

use super::TYPE_BREAKPOINT;
use crate::syntax::number;
use crate::{Encoding, EventError};

const READ: u32 = 1;
const WRITE: u32 = 2;
pub(crate) const EXECUTE: u32 = 4;

/// Reads what follows `mem:`, and returns the modifiers that are left.
pub(crate) fn parse<'a>(
    text: &'a str,
    typed: &str,
    is_x86: bool,
) -> Result<(Encoding, &'a str), EventError> {
    let wrong = |cause: String| {
        EventError::new(format!("{typed} is not a valid watchpoint"))
            .note(cause)
            .help("write mem:ADDRESS[/LENGTH][:r|w|rw|x], as in mem:0x404060/8:w")
    };
    let (place, rest) = text.split_once(':').unwrap_or((text, ""));
    let (address, length) = place
        .split_once('/')
        .map_or((place, None), |(a, l)| (a, Some(l)));
    // `nm` prints hexadecimal with leading zeros and no `0x`; as decimal it is another address.
    let is_padded = address.len() > 1 && address.starts_with('0') && !address.contains(['x', 'X']);
    let address = number(address).filter(|_| !is_padded).ok_or_else(|| {
        wrong(format!(
            "`{address}` is not an address; hexadecimal needs `0x`"
        ))
    })?;

    let (first, others) = rest.split_once(':').unwrap_or((rest, ""));
    let (access, modifiers) = access(first).map_or((READ | WRITE, rest), |bits| (bits, others));
    if access & EXECUTE != 0 && access != EXECUTE {
        return Err(wrong("`x` cannot be combined with `r` or `w`".into()));
    }
    if is_x86 && access == READ {
        return Err(wrong(
            "x86 cannot watch reads alone; `rw` counts reads and writes".into(),
        ));
    }
    let length = match length {
        Some(text) => number(text)
            .filter(|length| [1, 2, 4, 8].contains(length))
            .ok_or_else(|| wrong(format!("the length is 1, 2, 4 or 8 bytes, not `{text}`")))?,
        // x86 insists on the size of a long for an instruction, and Arm on 4.
        None if access == EXECUTE && is_x86 => 8,
        None if access == EXECUTE => 4,
        None => 1 << address.trailing_zeros().min(2),
    };
    if is_x86 && access != EXECUTE && address % length != 0 {
        return Err(wrong(format!(
            "{address:#x} is not a multiple of the length, {length}"
        )));
    }
    let encoding = Encoding {
        pmu: "breakpoint".into(),
        perf_type: Some(TYPE_BREAKPOINT),
        config1: address,
        config2: length,
        breakpoint_type: access,
        ..Encoding::default()
    };
    Ok((encoding, modifiers))
}

fn access(letters: &str) -> Option<u32> {
    let bits = letters
        .chars()
        .try_fold(0, |bits, letter| match letter.to_ascii_lowercase() {
            'r' => Some(bits | READ),
            'w' => Some(bits | WRITE),
            'x' => Some(bits | EXECUTE),
            _ => None,
        });
    bits.filter(|bits| *bits != 0)
}
