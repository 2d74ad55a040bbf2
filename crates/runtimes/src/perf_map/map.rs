//! Parses `perf-PID.map`: a line for each function, with its start and size in hexadecimal.

use super::names;
use super::table::Code;

/// Gives the length of the whole lines. Those that make no sense are skipped.
pub(super) fn parse(bytes: &[u8], add: impl FnMut(Code)) -> usize {
    let used = bytes
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(0, |last| last + 1);
    String::from_utf8_lossy(&bytes[..used])
        .lines()
        .filter_map(line)
        .for_each(add);
    used
}

fn line(text: &str) -> Option<Code> {
    let (start, rest) = hexadecimal(text.trim_start_matches('\u{feff}'))?;
    let (size, name) = hexadecimal(rest)?;
    let name = Some(name.trim()).filter(|name| !name.is_empty())?;
    Code::new(start, size, names::scope(name))
}

fn hexadecimal(text: &str) -> Option<(u64, &str)> {
    let (word, rest) = text.trim_start().split_once(char::is_whitespace)?;
    let digits = word
        .strip_prefix("0x")
        .or(word.strip_prefix("0X"))
        .unwrap_or(word);
    Some((u64::from_str_radix(digits, 16).ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_line_gives_the_same_code() {
        let text = "\u{feff}10 2a a b\n0x10 0X2A a b\r\n\n  10\t2a   a b \nnonsense\n10 0 empty\n\
                    ffffffffffffffff 10 wraps\n10 2a unfin";
        let mut found = Vec::new();
        let used = parse(text.as_bytes(), |code| {
            found.push((code.range, code.scope.function))
        });
        assert_eq!(found, vec![(0x10..0x3a, "a b".into()); 3]);
        assert_eq!(&text[used..], "10 2a unfin");
    }
}
