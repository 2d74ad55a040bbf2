//! Decodes a code object's table of lines, which has had three formats.

use super::layout::UNIT;

/// Each stretch of bytecode, by the offset at which it ends.
pub(super) struct Lines(Vec<(u64, Option<u32>)>);

impl Lines {
    pub fn decode(minor: u8, first_line: u32, table: &[u8]) -> Self {
        let (mut lines, mut end, mut line) = (Self(Vec::new()), 0, i64::from(first_line));
        let pairs = table.as_chunks().0.iter();
        let pairs = pairs.map(|&[bytes, change]| (u64::from(bytes), change as i8));
        match minor {
            // A pair leads to the start of the next line.
            9 => {
                for (bytes, change) in pairs {
                    end += bytes;
                    lines.push(end, Some(line));
                    line += i64::from(change);
                }
                lines.push(u64::MAX, Some(line));
            }
            10 => {
                for (bytes, change) in pairs {
                    let change = (change != i8::MIN).then_some(i64::from(change));
                    (end, line) = (end + bytes, line + change.unwrap_or(0));
                    lines.push(end, change.map(|_| line));
                }
            }
            // Only an entry's first byte has the top bit.
            _ => {
                for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
                    let change = match entry[0] >> 3 & 0xf {
                        form @ 10..=12 => Some(i64::from(form) - 10),
                        13 | 14 => Some(signed_varint(&entry[1..])),
                        15 => None,
                        _ => Some(0),
                    };
                    end += UNIT * u64::from((entry[0] & 7) + 1);
                    line = line.saturating_add(change.unwrap_or(0));
                    lines.push(end, change.map(|_| line));
                }
            }
        }
        lines
    }

    fn push(&mut self, end: u64, line: Option<i64>) {
        let line = line.and_then(|line| u32::try_from(line).ok().filter(|&line| line > 0));
        self.0.pop_if(|last| last.1 == line);
        self.0.push((end, line));
    }

    /// Bytecode without a line, such as a loop's jump back, counts to the line before it.
    pub fn at(&self, offset: u64) -> Option<u32> {
        let index = self.0.partition_point(|&(end, _)| end <= offset);
        let stretches = self.0.get(..=index)?;
        stretches.iter().rev().find_map(|(_, line)| *line)
    }
}

fn signed_varint(bytes: &[u8]) -> i64 {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(6).enumerate() {
        value |= i64::from(byte & 0x3f) << (6 * index);
        if byte & 0x40 == 0 {
            break;
        }
    }
    if value & 1 == 1 {
        -(value >> 1)
    } else {
        value >> 1
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each table is Python's own, for a function at line 1 with a loop at line 2, whose body is
    /// at line 303.
    #[test]
    fn each_format_gives_the_lines_that_python_gives() {
        type Case = (u8, &'static [u8], &'static [(u64, u32)]);
        let cases: [Case; 3] = [
            (
                9,
                &[0, 1, 4, 127, 0, 127, 0, 47, 10, 1],
                &[(0, 2), (4, 303), (14, 304)],
            ),
            (
                10,
                &[
                    4, 1, 0, 127, 0, 127, 8, 47, 0, 129, 0, 129, 4, 209, 0, 127, 0, 127, 4, 48,
                ],
                &[(0, 2), (4, 303), (12, 2), (16, 304)],
            ),
            (
                11,
                &[
                    128, 0, 216, 7, 8, 240, 0, 109, 4, 2, 9, 240, 90, 9, 0, 3, 4, 128, 113, 129,
                    38, 128, 33, 240, 91, 9, 0, 8, 9, 240, 0, 109, 4, 2, 9, 240, 92, 9, 0, 9, 10,
                    128, 24,
                ],
                &[(0, 1), (2, 2), (6, 303), (16, 2), (20, 304)],
            ),
        ];
        for (minor, table, starts) in cases {
            let lines = Lines::decode(minor, 1, table);
            for (index, &(offset, line)) in starts.iter().enumerate() {
                assert_eq!(lines.at(offset), Some(line), "3.{minor} at {offset}");
                if let Some((_, before)) = starts[..index].last() {
                    assert_eq!(
                        lines.at(offset - UNIT),
                        Some(*before),
                        "3.{minor} before {offset}"
                    );
                }
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_table_gives_no_line_zero(minor in 9..12u8, first: u32, table: Vec<u8>, offset: u8) {
            prop_assert_ne!(Lines::decode(minor, first, &table).at(offset.into()), Some(0));
        }
    }
}
