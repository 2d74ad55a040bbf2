//! Finds the secrets that show within one piece of text. Each search is one pass.

use std::ops::Range;

use super::names::{self, is_name_byte};

/// A user's name in a URL that is this long is a token in its place.
const LONG_USER: usize = 20;

/// With `is_one_word`, a value that the text starts with runs to its end, whatever it holds.
pub(super) fn find(text: &[u8], is_one_word: bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    named_values(text, is_one_word, &mut found);
    urls(text, &mut found);
    tokens(text, &mut found);
    found.extend(private_key(text));
    found.extend(login(text).filter(|_| is_one_word));
    found
}

fn until(text: &[u8], start: usize, ends: impl Fn(u8) -> bool) -> usize {
    let length = text[start..].iter().position(|&byte| ends(byte));
    length.map_or(text.len(), |length| start + length)
}

fn position(text: &[u8], start: usize, part: &[u8]) -> Option<usize> {
    let found = text[start..].windows(part.len()).position(|at| at == part);
    found.map(|offset| start + offset)
}

pub(super) fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'')
}

/// What lies within the quotes that open at `start`, which may themselves be escaped.
fn quoted(text: &[u8], start: usize) -> Option<Range<usize>> {
    match text[start..] {
        [b'\\', quote, ..] if is_quote(quote) => {
            Some(start + 2..position(text, start + 2, &[b'\\', quote]).unwrap_or(text.len()))
        }
        [quote, ..] if is_quote(quote) => {
            let mut end = start + 1;
            while end < text.len() && text[end] != quote {
                end += 1 + usize::from(text[end] == b'\\');
            }
            Some(start + 1..end.min(text.len()))
        }
        _ => None,
    }
}

/// `name=value`, `Name: value` and `"name": "value"`.
fn named_values(text: &[u8], is_one_word: bool, found: &mut Vec<Range<usize>>) {
    let is_separator = |byte| matches!(byte, b'=' | b':');
    let first = until(text, 0, is_separator);
    let mut next = first;
    while next < text.len() {
        let at = next;
        let back = |end: usize, fits: fn(u8) -> bool| {
            let run = text[..end].iter().rev().take_while(|&&byte| fits(byte));
            end - run.count()
        };
        let name_end = back(at, |byte| is_quote(byte) || matches!(byte, b' ' | b'\\'));
        let name_start = back(name_end, is_name_byte);
        let before = name_start.checked_sub(1).map(|at| text[at]);
        // As in `--env=TOKEN=a b`.
        let leads = name_start == 0 || (text[0] == b'-' && name_start == first + 1);
        let leads = leads && is_one_word && name_end == at;
        let start = match text[at] == b':' || name_end < at {
            true => until(text, at + 1, |byte| byte != b' '),
            false => at + 1,
        };
        // `/etc/passwd: not found`, `token::parse` and `secret://host` name nothing.
        let is_path = text[at] == b':'
            && (before == Some(b'/') || matches!(text[at + 1..], [b':', ..] | [b'/', b'/', ..]));
        let (name, quote) = (&text[name_start..name_end], text.get(start).copied());
        let value = &text[start + usize::from(quote.is_some_and(is_quote))..];
        if is_path || !names::is_secret(name, value) {
            next = until(text, at + 1, is_separator);
            continue;
        }
        let value = match (quoted(text, start), before) {
            _ if leads => start..text.len(),
            (Some(inside), _) => inside,
            (_, Some(quote)) if is_quote(quote) && name_end == at => {
                start..until(text, start, |byte| byte == quote)
            }
            (_, Some(b'?' | b'&')) => start..until(text, start, |byte| b"& \n\"'".contains(&byte)),
            (_, Some(b';')) if quote == Some(b'{') => start..until(text, start, |b| b == b'}'),
            (_, Some(b';')) => start..until(text, start, |byte| b";\n\"".contains(&byte)),
            _ => start..until(text, start, |byte| byte.is_ascii_whitespace()),
        };
        next = until(text, value.end, is_separator);
        found.push(value);
    }
}

/// `scheme://user:password@host`, and a webhook's path.
fn urls(text: &[u8], found: &mut Vec<Range<usize>>) {
    let mut next = position(text, 0, b"://");
    while let Some(start) = next.map(|at| at + 3) {
        next = position(text, start, b"://");
        let text = &text[..next.unwrap_or(text.len())];
        let text = &text[..until(text, start, |byte| byte.is_ascii_whitespace())];
        for hook in ["hooks.slack.com/services/", "discord.com/api/webhooks/"] {
            if text[start..].starts_with(hook.as_bytes()) {
                found.push(start + hook.len()..until(text, start, is_quote));
            }
        }
        let ends_host = |byte| b"/?#".contains(&byte);
        let (host_end, first_at) = (
            until(text, start, ends_host),
            until(text, start, |byte| byte == b'@'),
        );
        if first_at == text.len() || text[start] == b'[' {
            continue;
        }
        // People leave `@` and `/` in a password as they are.
        let rest = &text[first_at..until(text, first_at, ends_host)];
        let at = first_at + rest.iter().rposition(|&byte| byte == b'@').unwrap_or(0);
        let colon = until(&text[..at], start, |byte| byte == b':');
        let is_in_path = host_end < first_at
            && (colon >= host_end || text[colon + 1..host_end].iter().all(u8::is_ascii_digit))
            && colon + 1 != host_end;
        if !is_in_path {
            found.extend((colon < at).then_some(colon + 1..at));
            found.extend((colon - start >= LONG_USER).then_some(start..colon));
        }
    }
}

/// A URL without its scheme, as in `user:password@tcp(host)/db`, and Oracle's `user/password@db`.
fn login(word: &[u8]) -> Option<Range<usize>> {
    let at = word.iter().rposition(|&byte| byte == b'@')?;
    let (start, separator) = match position(word, 0, b"oracle:thin:") {
        Some(driver) => (driver + 12, b'/'),
        None if word[0] == b'-' => (position(word, 0, b"=")? + 1, b':'),
        None => (0, b':'),
    };
    let end = until(word, start, |byte| !is_name_byte(byte));
    let host = &word[at + 1..];
    // An image has a digest there, and a package a version.
    let is_host = separator == b'/'
        || (!host.starts_with(b"sha256:")
            && (host.first().is_some_and(u8::is_ascii_alphabetic)
                || host.iter().filter(|&&byte| byte == b'.').count() == 3));
    let is_login = start < end && end < at && word[end] == separator;
    (is_login && is_host && !word[end..].starts_with(b"://")).then_some(end + 1..at)
}

/// A well-known issuer's token, and what follows `Bearer` or SQL's `PASSWORD` and `IDENTIFIED BY`.
fn tokens(text: &[u8], found: &mut Vec<Range<usize>>) {
    let (mut end, mut previous) = (0, &text[..0]);
    while end < text.len() {
        let start = until(text, end, is_name_byte);
        end = until(text, start, |byte| !is_name_byte(byte));
        let word = &text[start..end];
        found.extend(names::token_prefix(word).map(|prefix| start + prefix..end));
        let is = |word: &[u8], known: &str| word.eq_ignore_ascii_case(known.as_bytes());
        let is_sql = is(word, "password") || (is(previous, "identified") && is(word, "by"));
        let value = match text.get(end) {
            Some(b' ') if is_sql => quoted(text, end + 1),
            Some(b' ') if is(word, "bearer") || word == b"Basic" => {
                let is_token = |byte| is_name_byte(byte) || b"+/=~".contains(&byte);
                Some(end + 1..until(text, end + 1, |byte| !is_token(byte)))
                    .filter(|value| value.len() >= 12)
            }
            _ => None,
        };
        end = value.as_ref().map_or(end, |value| value.end);
        found.extend(value);
        previous = word;
    }
}

fn private_key(text: &[u8]) -> Option<Range<usize>> {
    const BEGINNING: &[u8] = b"PRIVATE KEY-----";
    let start = position(text, 0, BEGINNING)? + BEGINNING.len();
    let end = text[start..].windows(8).rposition(|at| at == b"-----END");
    Some(start..end.map_or(text.len(), |end| start + end))
}
