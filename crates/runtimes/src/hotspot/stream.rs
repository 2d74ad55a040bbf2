//! HotSpot's compressed integers (UNSIGNED5), and the line tables that are made of them.

/// Since 20, no byte of an integer is zero.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    excluded: u8,
}

impl Encoding {
    pub fn of_version(version: u32) -> Encoding {
        Encoding {
            excluded: u8::from(version >= 20),
        }
    }
}

pub(super) struct Stream<'a> {
    bytes: &'a [u8],
    encoding: Encoding,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8], encoding: Encoding) -> Self {
        Stream { bytes, encoding }
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    /// Up to five bytes, each worth 64 times the last. One of the top 64 values means "more".
    pub fn unsigned(&mut self) -> Option<u32> {
        let mut sum = 0u32;
        for position in 0..5 {
            let byte = self.byte()?;
            let digit = u32::from(byte.checked_sub(self.encoding.excluded)?);
            sum = sum.wrapping_add(digit << (6 * position));
            if byte < 192 {
                break;
            }
        }
        Some(sum)
    }

    fn signed(&mut self) -> Option<i32> {
        let value = self.unsigned()?;
        Some((value >> 1) as i32 ^ -((value & 1) as i32))
    }

    /// A method's pairs of bytecode index and line, sorted. Each is stored as a step from the last.
    pub fn line_table(mut self) -> Vec<(u16, u16)> {
        let (mut bci, mut line) = (0i32, 0i32);
        let entry = || {
            let (bci_step, line_step) = match self.byte()? {
                0 => return None,
                0xff => (self.signed()?, self.signed()?),
                both => (i32::from(both >> 3), i32::from(both & 7)),
            };
            (bci, line) = (bci.checked_add(bci_step)?, line.checked_add(line_step)?);
            Some((bci.try_into().ok()?, line.try_into().ok()?))
        };
        let mut table: Vec<(u16, u16)> = std::iter::from_fn(entry).collect();
        table.sort_by_key(|&(bci, _)| bci);
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_encodings_give_the_numbers_that_hotspot_means() {
        let read =
            |version, bytes: &[u8]| Stream::new(bytes, Encoding::of_version(version)).unsigned();
        assert_eq!(read(17, &[191]), Some(191));
        assert_eq!(read(17, &[192, 1]), Some(256));
        assert_eq!(read(21, &[191]), Some(190));
        assert_eq!(read(21, &[192, 1]), Some(191));
        assert_eq!(read(21, &[0]), None);
        assert_eq!(read(17, &[200]), None);
    }

    #[test]
    fn a_line_table_may_step_backwards() {
        let bytes = [0xff, 0, 80, 4 << 3 | 2, 0xff, 6, 3, 0, 9];
        let table = Stream::new(&bytes, Encoding::of_version(17)).line_table();
        assert_eq!(table, [(0, 40), (4, 42), (7, 40)]);
    }
}
