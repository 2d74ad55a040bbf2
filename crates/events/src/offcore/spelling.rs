//! The ways to write an offcore event, brought to one form.

use crate::syntax::strip_prefix_ignoring_case;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Spelling {
    /// `_1` was given, after `OFFCORE_RESPONSE` or at the very end.
    pub second_register: bool,
    /// Colons divided the parts, so that libpfm4's meaning of a name comes before Intel's.
    pub is_bit_by_bit: bool,
    /// `REQUEST.RESPONSE` or `BIT.BIT.BIT`, in capitals. Empty if there are no parts.
    pub parts: String,
}

impl Spelling {
    pub fn parse(name: &str) -> Option<Spelling> {
        let prefixes = ["OFFCORE_RESPONSE", "OCR"];
        let rest = prefixes
            .iter()
            .find_map(|prefix| strip_prefix_ignoring_case(name, prefix))?;
        let mut second_register = rest.starts_with("_1");
        let rest = rest
            .strip_prefix("_0")
            .or(rest.strip_prefix("_1"))
            .unwrap_or(rest);
        if !rest.is_empty() && !rest.starts_with(['.', ':']) {
            return None;
        }
        let mut words: Vec<String> = rest
            .get(1..)
            .unwrap_or("")
            .split(':')
            .map(|w| w.trim().to_ascii_uppercase())
            .collect();
        let has_keys = words
            .iter()
            .any(|word| word.starts_with("REQUEST=") || word.starts_with("RESPONSE="));
        words.sort_by_key(|word| word.starts_with("RESPONSE="));
        let mut parts = words
            .join(".")
            .replace("REQUEST=", "")
            .replace("RESPONSE=", "");
        if parts.ends_with("_0") || parts.ends_with("_1") {
            second_register |= parts.ends_with("_1");
            parts.truncate(parts.len() - 2);
        }
        Some(Spelling {
            second_register,
            is_bit_by_bit: rest.starts_with(':') && !has_keys,
            parts,
        })
    }

    pub fn request_and_response(&self) -> (&str, &str) {
        self.parts.split_once('.').unwrap_or((&self.parts, ""))
    }
}
