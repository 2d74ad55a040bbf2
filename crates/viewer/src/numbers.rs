//! The form of everything that is too big for JSON: unsigned numbers in LEB128.

use pitot_analysis::Weight;

#[derive(Default)]
pub(crate) struct Writer(pub Vec<u8>);

impl Writer {
    #[inline]
    pub fn put(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
    }

    pub fn put_length(&mut self, length: usize) {
        self.put(length as u64);
    }

    /// No samples have no count.
    pub fn put_weight(&mut self, weight: Weight) {
        self.put(weight.samples);
        if weight.samples > 0 {
            self.put(weight.count);
        }
    }
}

pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self) -> Option<u64> {
        let length = 1 + self.0.iter().take(10).position(|&byte| byte < 0x80)?;
        let (digits, rest) = self.0.split_at(length);
        self.0 = rest;
        let append = |number: u64, digit: &u8| number << 7 | u64::from(digit & 0x7f);
        Some(digits.iter().rev().fold(0, append))
    }

    /// A length, and then so many plain bytes.
    pub fn take_bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.take()?.try_into().ok()?;
        let (bytes, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn numbers_of_every_size_come_back(all: Vec<(u64, u8)>) {
            let all = Vec::from_iter(all.iter().map(|(number, shift)| number >> (shift % 64)));
            let mut writer = Writer::default();
            all.iter().for_each(|&number| writer.put(number));
            let mut reader = Reader(&writer.0);
            prop_assert_eq!(Vec::from_iter(std::iter::from_fn(|| reader.take())), all);
        }

        #[test]
        fn no_length_reaches_past_the_end(bytes: Vec<u8>) {
            prop_assert!(Reader(&bytes).take_bytes().is_none_or(|taken| taken.len() < bytes.len()));
        }
    }
}
