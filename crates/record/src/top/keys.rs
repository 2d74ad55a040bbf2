//! The keys that a terminal sends.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Key {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Home,
    End,
    Escape,
    /// A control character too, such as `\n` for Enter.
    Char(char),
}

/// Sequences that are not known are left out whole.
pub fn parse(text: &str) -> Vec<Key> {
    let (mut keys, mut chars) = (Vec::new(), text.chars());
    while let Some(c) = chars.next() {
        let sequence = chars.as_str().strip_prefix(['[', 'O']);
        let Some(sequence) = sequence.filter(|_| c == '\x1b') else {
            keys.push(match c {
                '\x1b' => Key::Escape,
                '\r' => Key::Char('\n'),
                '\x08' => Key::Char('\x7f'),
                _ => Key::Char(c),
            });
            continue;
        };
        let end = sequence.find(|c| ('@'..='~').contains(&c));
        let (sequence, rest) = sequence.split_at(end.map_or(sequence.len(), |end| end + 1));
        chars = rest.chars();
        keys.extend(match sequence {
            "A" => Some(Key::Up),
            "B" => Some(Key::Down),
            "C" => Some(Key::Right),
            "D" => Some(Key::Left),
            "5~" => Some(Key::PageUp),
            "6~" => Some(Key::PageDown),
            "H" | "1~" | "7~" => Some(Key::Home),
            "F" | "4~" | "8~" => Some(Key::End),
            _ => None,
        });
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::Key::*;
    use super::*;

    #[test]
    fn keys_that_come_at_once_are_told_apart() {
        assert_eq!(
            parse("\x1b[A\x1bOBö\x1b[15;2~\r\x1b[6~\x1b\x1b[1;é"),
            [Up, Down, Char('ö'), Char('\n'), PageDown, Escape]
        );
    }

    #[test]
    fn no_short_input_gives_more_keys_than_characters() {
        let alphabet = ['\x1b', '[', 'O', 'A', '~', '5', 'é'];
        for number in 0..7usize.pow(5) {
            let text = String::from_iter((0..5).map(|at| alphabet[number / 7usize.pow(at) % 7]));
            assert!(parse(&text).len() <= 5, "{text:?}");
        }
    }
}
