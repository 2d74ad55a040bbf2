//! Keeps names from a profiled program from being taken for anything but text.

use std::borrow::Cow;

/// Escapes what a terminal would obey: control characters, and those that reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) {
            escaped.extend(c.escape_default())
        } else {
            escaped.push(c)
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_active_characters_are_escaped() {
        assert_eq!(printable("größe<'a, \"b\">"), "größe<'a, \"b\">");
        assert_eq!(printable("a\x1b[2J\n\u{202e}"), r"a\u{1b}[2J\n\u{202e}");
    }
}
