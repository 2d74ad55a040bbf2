//! Finds the secrets that only an earlier word gives away, in a command and in scripts within it.

use std::ops::Range;

use super::inline::{self, is_quote};
use super::names::{self, Place};

/// As in `ssh host "sh -c 'curl -H \"…\"'"`.
const MAX_NESTING: u32 = 4;

/// `words` are the places in `text` of a command's arguments.
pub(super) fn find_in_command(
    text: &[u8],
    words: &[Range<usize>],
    depth: u32,
    found: &mut Vec<Range<usize>>,
) {
    let (mut options, mut previous) = (Vec::new(), &text[..0]);
    for place in words {
        let word = &text[place.clone()];
        if matches!(word, b";" | b"|" | b"&") && depth > 0 {
            (options, previous) = (Vec::new(), word);
            continue;
        }
        let start = secret_start(previous, word, &options);
        found.extend(start.map(|start| place.start + start..place.end));
        let is_script = matches!(
            previous,
            b"-c" | b"-lc" | b"-ec" | b"-xc" | b"-euc" | b"-exc"
        );
        let has_words = word.iter().any(|&b| b.is_ascii_whitespace() || is_quote(b));
        let shift = |inner: Range<usize>| place.start + inner.start..place.start + inner.end;
        found.extend((inline::find(word, !(is_script && has_words)).into_iter()).map(shift));
        if has_words && depth < MAX_NESTING {
            find_in_command(text, &split(text, place.clone()), depth + 1, found);
        }
        // `sshpass -p SECRET ssh -p 22`
        options.retain(|&(option, _)| start.is_none() || option != "-p");
        for option in names::options_of(word) {
            options.extend((!options.contains(&option)).then_some(option));
        }
        previous = word;
    }
}

pub(super) fn find_in_text(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = inline::find(text, false);
    find_in_command(text, &split(text, 0..text.len()), 1, &mut found);
    found
}

/// Where in `word` a secret starts that runs to its end.
fn secret_start(previous: &[u8], word: &[u8], options: &[(&str, Place)]) -> Option<usize> {
    let is_option = word.starts_with(b"--") || matches!(word, [b'-', _]);
    let is_name = |word: &[u8]| word.iter().all(|&byte| names::is_name_byte(byte));
    // A bare name counts if it is as plain as in `aws configure set aws_secret_access_key …`.
    let is_plain = previous.ends_with(b"_access_key") || previous == b"requirepass";
    if (previous.starts_with(b"-") || is_plain) && is_name(previous) && !is_option {
        let value = word.strip_prefix(b"'").unwrap_or(word);
        if names::is_secret(previous, value) {
            return Some(0);
        }
    }
    options.iter().find_map(|&(option, place)| {
        let start = match word.strip_prefix(option.as_bytes()) {
            _ if previous == option.as_bytes() && place != Place::Attached => 0,
            Some([b'=', ..]) => option.len() + 1,
            Some([_, ..]) if option.len() == 2 && !is_long_option(option, word) => 2,
            _ => return None,
        };
        match place {
            Place::After(separator) => {
                Some(start + 1 + word[start..].iter().position(|&byte| byte == separator)?)
            }
            Place::Attached | Place::Value => Some(start),
        }
    })
}

/// OpenSSL's long options have one dash, as in `-keyout`.
fn is_long_option(option: &str, word: &[u8]) -> bool {
    option == "-k" && word[2..].iter().all(u8::is_ascii_lowercase)
}

/// As a shell would, or at the commas of a list of quoted words. A word that is all in quotes
/// is given without them.
fn split(text: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
    let text = &text[..within.end];
    let (mut words, mut at) = (Vec::new(), within.start);
    while at < text.len() {
        let start = at;
        let (mut quote, mut first_closed, mut last_closed) = (None, None, None);
        while let Some(&byte) = text.get(at) {
            let opens_list = byte == b'[' && text.get(at + 1).is_some_and(|&next| is_quote(next));
            let ends_item = b",])".contains(&byte) && last_closed == Some(at);
            match quote {
                Some(open) if byte == open => {
                    (quote, last_closed) = (None, Some(at + 1));
                    first_closed.get_or_insert(at + 1);
                }
                _ if byte == b'\\' && quote != Some(b'\'') => at += 1,
                Some(_) => {}
                None if is_quote(byte) => quote = Some(byte),
                None if byte.is_ascii_whitespace() || b";|&".contains(&byte) => break,
                None if opens_list || ends_item => break,
                None => {}
            }
            at += 1;
        }
        at = at.min(text.len());
        if is_quote(text[start]) && first_closed == Some(at) {
            words.push(start + 1..at - 1);
        } else if at > start {
            words.push(start..at);
        }
        if text.get(at).is_some_and(|byte| b";|&".contains(byte)) {
            words.push(at..at + 1);
        }
        at += 1;
    }
    words
}
