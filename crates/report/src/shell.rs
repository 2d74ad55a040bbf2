//! Words that are safe to paste into a shell.

use std::path::Path;

use pitot_export::printable;
use pitot_result::Command;

pub(crate) fn path_argument(path: &Path) -> String {
    let path = path.to_string_lossy();
    quoted(&format!(
        "{}{path}",
        if path.starts_with('-') { "./" } else { "" }
    ))
}

pub fn command_line(command: &Command) -> String {
    command
        .arguments
        .iter()
        .map(|argument| quoted(&argument.to_text()))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn quoted(word: &str) -> String {
    if printable(word) == word {
        // The only refusal is of NUL, which is not printable.
        return shlex::try_quote(word).map(Into::into).unwrap_or_default();
    }
    // A shell without this kind of quote would take \' for its end.
    let escaped = word.as_bytes().escape_ascii().to_string();
    format!("$'{}'", escaped.replace(r"\'", r"\x27"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_control_character_is_quoted_as_a_shell_reads_it() {
        assert_eq!(quoted("a b"), "'a b'");
        assert_eq!(quoted("a\n\\'\x1b"), r"$'a\n\\\x27\x1b'");
    }
}
