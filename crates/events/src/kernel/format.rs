//! Where a PMU keeps a field, as sysfs writes it: `config:0-7,32-35`.

use crate::Encoding;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    /// 0 for `config`, 1 for `config1`, 2 for `config2`.
    word: u8,
    mask: u64,
}

impl Field {
    pub fn parse(text: &str) -> Option<Self> {
        let (word, bits) = text.split_once(':').unwrap_or((text, "0-63"));
        let word = ["config", "config1", "config2"]
            .iter()
            .position(|name| *name == word)? as u8;
        let mask = numbers_in(bits)?
            .into_iter()
            .try_fold(0, |m, b| Some(m | 1u64.checked_shl(b)?));
        Some(Self { word, mask: mask? })
    }

    pub fn largest(&self) -> u64 {
        u64::MAX.checked_shr(self.mask.count_zeros()).unwrap_or(0)
    }

    /// Spreads `value` over the field's bits, lowest first. False if it does not fit.
    #[must_use]
    pub fn set(&self, encoding: &mut Encoding, mut value: u64) -> bool {
        let word = match self.word {
            0 => &mut encoding.config,
            1 => &mut encoding.config1,
            _ => &mut encoding.config2,
        };
        *word &= !self.mask;
        for bit in (0..64).filter(|bit| self.mask >> bit & 1 == 1) {
            *word |= (value & 1) << bit;
            value >>= 1;
        }
        value == 0
    }
}

/// Reads the kernel's lists of bits or CPUs: `0-3,8`.
pub fn numbers_in(list: &str) -> Option<Vec<u32>> {
    let mut numbers = Vec::new();
    for range in list.split(',').filter(|range| !range.is_empty()) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
        numbers.extend((first <= last).then_some(u32::from(first)..=u32::from(last))?);
        // Only repeats make more, and each would turn a few bytes into 256 KiB.
        if numbers.len() > 1 << u16::BITS {
            return None;
        }
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_has_no_more_numbers_than_there_are() {
        assert_eq!(numbers_in("0-65535").unwrap().len(), 65_536);
        assert_eq!(numbers_in(&"0-65535,".repeat(100_000)), None);
    }
}
