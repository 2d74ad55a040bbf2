//! Keeps passwords and tokens out of results, which people share.
//!
//! A manifest is masked as it is written, and again as it is read, since it may be an older one.

mod inline;
mod names;
#[cfg(test)]
mod tests;
mod words;

use std::fmt;
use std::ops::Range;

use crate::{Command, OsText, Run};

const MASK: &str = "***";
/// A shorter secret may be a common word too, and is masked only where its name gives it away.
const MIN_KNOWN_LENGTH: usize = 6;
/// Each is searched for in every text, and a stranger's manifest may have millions of both.
const MAX_KNOWN: usize = 32;

/// What masking took out of a manifest. It is never stored.
#[derive(Clone, Default, PartialEq)]
pub struct Secrets {
    /// The whole command, if this process was the first to mask it.
    pub command: Option<Command>,
    values: Vec<Vec<u8>>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

impl Secrets {
    /// Those in variables such as `API_KEY`, which a shell puts among the arguments with no name.
    pub fn in_environment<'a>(variables: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in variables {
            // A path says where a secret is, and a word such as `postgres` has other uses.
            let is_word = value.len() < 16 && value.iter().all(u8::is_ascii_lowercase);
            let is_telling = value.len() >= 8 && !is_word && !value.starts_with(b"/");
            if is_telling && names::is_secret(name, value) {
                secrets.learn(value);
            }
        }
        secrets
    }

    pub fn learn_from(&mut self, other: &Self) {
        other.values.iter().for_each(|value| self.learn(value));
    }

    /// Learns the secrets in `arguments`, also those that only a mask in `masked` gives away.
    pub fn learn_from_command(&mut self, masked: &Command, arguments: &[OsText]) {
        self.mask_arguments(arguments);
        for (masked, whole) in masked.arguments.iter().zip(arguments) {
            let whole = whole.to_text();
            let secrets = behind_masks(&masked.to_text(), &whole).unwrap_or_default();
            secrets.iter().for_each(|it| self.learn(it.as_bytes()));
        }
    }

    fn learn(&mut self, value: &[u8]) {
        let is_new = !self.values.iter().any(|known| known == value);
        if is_new && value.len() >= MIN_KNOWN_LENGTH && self.values.len() < MAX_KNOWN {
            self.values.push(value.into());
        }
    }

    fn find_known(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for value in &self.values {
            // A bounded start is searched for, so that a long secret cannot make this quadratic.
            let (start, mut at) = (&value[..value.len().min(64)], 0);
            while let Some(offset) = text[at..].windows(start.len()).position(|at| at == start) {
                let same = (text[at + offset..].iter().zip(value)).take_while(|(a, b)| a == b);
                let end = at + offset + same.count();
                found.push(at + offset..end);
                at = end;
            }
        }
        found
    }

    /// Also learns the secrets, to know them in a note or an error that repeats them.
    pub fn mask_arguments(&mut self, arguments: &[OsText]) -> Vec<OsText> {
        let (mut text, mut places) = (Vec::new(), Vec::new());
        for argument in arguments {
            let start = text.len();
            text.extend(argument.as_bytes());
            places.push(start..text.len());
            text.push(0);
        }
        let mut found = self.find_known(&text);
        words::find_in_command(&text, &places, 0, &mut found);
        let hidden = cover(text.len(), &found);
        found.into_iter().for_each(|at| self.learn(&text[at]));
        let mask = |at: Range<usize>| OsText::from_bytes(&replace(&text[at.clone()], &hidden[at]));
        places.into_iter().map(mask).collect()
    }

    pub(crate) fn mask_bytes(&self, text: &[u8]) -> Vec<u8> {
        let found = [words::find_in_text(text), self.find_known(text)].concat();
        replace(text, &cover(text.len(), &found))
    }

    pub(crate) fn mask_text(&self, text: &mut String) {
        *text = String::from_utf8_lossy(&self.mask_bytes(text.as_bytes())).into();
    }

    pub(crate) fn mask_run(&self, run: &mut Run) {
        let notes = run.notes.iter_mut().flat_map(crate::Diagnostic::texts_mut);
        (notes.chain(&mut run.error)).for_each(|text| self.mask_text(text));
        // A label that merely equals a secret must still work in `--since`.
        (run.marks.iter_mut()).for_each(|mark| Self::default().mask_text(&mut mark.label));
    }
}

fn cover(length: usize, found: &[Range<usize>]) -> Vec<bool> {
    let mut hidden = vec![false; length];
    found.iter().for_each(|at| hidden[at.clone()].fill(true));
    hidden
}

/// One mask for each hidden stretch, so that not even its length shows.
fn replace(text: &[u8], hidden: &[bool]) -> Vec<u8> {
    let mut masked = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        if !hidden[at] {
            masked.push(byte);
        } else if at == 0 || !hidden[at - 1] {
            masked.extend(MASK.as_bytes());
        }
    }
    masked
}

/// What `whole` has in the place of each mask, if it is `masked` in all else.
fn behind_masks<'a>(masked: &str, whole: &'a str) -> Option<Vec<&'a str>> {
    let Some((start, rest)) = masked.split_once(MASK) else {
        return (masked == whole).then(Vec::new);
    };
    let (middle, end) = rest.rsplit_once(MASK).unwrap_or(("", rest));
    let (mut inside, mut found) = (whole.strip_prefix(start)?.strip_suffix(end)?, Vec::new());
    for part in middle.split(MASK) {
        let secret;
        (secret, inside) = inside.split_once(part)?;
        found.push(secret);
    }
    found.push(inside);
    Some(found)
}

impl Command {
    /// Whether `arguments` are these, with something in the place of each mask.
    pub fn is_masked_form_of(&self, arguments: &[OsText]) -> bool {
        let fits = |(masked, whole): (&OsText, &OsText)| {
            behind_masks(&masked.to_text(), &whole.to_text()).is_some()
        };
        self.arguments.len() == arguments.len() && self.arguments.iter().zip(arguments).all(fits)
    }
}
