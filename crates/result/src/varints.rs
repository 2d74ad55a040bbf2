//! Reads postcard's numbers, for the columns that hold millions. It accepts just what postcard does.

pub(crate) struct Varints<'a>(pub &'a [u8]);

impl Varints<'_> {
    /// Takes the same steps for any length up to four bytes, since lengths cannot be predicted.
    #[inline]
    pub fn take<T: Number>(&mut self) -> Option<T> {
        if let Some(word) = self.0.first_chunk().copied().map(u32::from_le_bytes)
            && let ends @ 1.. = !word & 0x8080_8080
        {
            self.0 = &self.0[ends.trailing_zeros() as usize / 8 + 1..];
            let own = word & (ends ^ (ends - 1));
            let pairs = (own & 0x007f_007f) | (own & 0x7f00_7f00) >> 1;
            return Some(T::from_stored((pairs & 0xffff) | (pairs >> 16) << 14));
        }
        let (number, rest) = take_long(self.0)?;
        self.0 = rest;
        Some(number)
    }

    /// Reads a list into the rows. Absent unless it has a number for each.
    #[inline]
    pub fn column<Row, T: Number>(
        &mut self,
        rows: &mut [Row],
        mut set: impl FnMut(&mut Row, T),
    ) -> Option<()> {
        let mut own = Varints(self.0);
        if own.take::<u64>()? != rows.len() as u64 {
            return None;
        }
        let (bytes, rest) = own.0.split_at_checked(rows.len())?;
        if bytes.is_ascii() {
            (rows.iter_mut().zip(bytes))
                .for_each(|(row, &byte)| set(row, T::from_stored(byte.into())));
            own.0 = rest;
        } else {
            for row in rows {
                set(row, own.take()?);
            }
        }
        self.0 = own.0;
        Some(())
    }
}

#[cold]
fn take_long<T: Number>(bytes: &[u8]) -> Option<(T, &[u8])> {
    postcard::take_from_bytes(bytes).ok()
}

pub(crate) trait Number: serde::de::DeserializeOwned {
    fn from_stored(stored: u32) -> Self;
}

impl Number for u32 {
    fn from_stored(stored: u32) -> Self {
        stored
    }
}

impl Number for u64 {
    fn from_stored(stored: u32) -> Self {
        stored.into()
    }
}

impl Number for i64 {
    fn from_stored(zigzag: u32) -> Self {
        Self::from(zigzag >> 1) ^ -Self::from(zigzag & 1)
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn agrees<T: Number + Default + Clone + PartialEq + Debug>(length: u8, numbers: &[u8]) {
        let bytes = [&[length], numbers].concat();
        let (mut rows, mut varints) = (vec![T::default(); length.into()], Varints(&bytes));
        let read = varints.column(&mut rows, |row, number| *row = number);
        let expected = postcard::take_from_bytes::<Vec<T>>(&bytes).ok();
        assert_eq!(read.map(|()| (rows, varints.0)), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn any_bytes_read_as_postcard_reads_them(length in 0..8u8, numbers in prop::collection::vec(any::<u8>(), 0..24)) {
            agrees::<u32>(length, &numbers);
            agrees::<u64>(length, &numbers);
            agrees::<i64>(length, &numbers);
        }
    }
}
