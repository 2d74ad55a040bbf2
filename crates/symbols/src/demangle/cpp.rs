//! C++ symbols: what the demangler needs done before and after it, and what a symbol shows.

use std::fmt;

/// Deep enough for expression templates, shallow enough for a thread's default stack.
const RECURSION_LIMIT: u32 = 512;
/// Back references let a short symbol expand without bound.
const MAX_NAME_BYTES: usize = 1 << 20;
const CAST: &str = "dynamic_cast<";

pub(super) fn demangle(symbol: &str) -> Option<String> {
    if !symbol.starts_with("_Z") {
        return None;
    }
    let name = spell(symbol).or_else(|| casts_as_scopes(spell(&scopes_as_casts(symbol)?)?))?;
    Some(without_empty_packs(name))
}

fn spell(symbol: &str) -> Option<String> {
    let parsing = cpp_demangle::ParseOptions::default().recursion_limit(RECURSION_LIMIT);
    // Only templates have their return type in the symbol; leaving it out starts every row with
    // the function's name.
    let printing = cpp_demangle::DemangleOptions::new()
        .no_return_type()
        .recursion_limit(RECURSION_LIMIT);
    let mut name = BoundedName(String::new());
    let parsed = cpp_demangle::Symbol::new_with_options(symbol, &parsing).ok()?;
    parsed.structured_demangle(&mut name, &printing).ok()?;
    Some(name.0)
}

/// gcc mangles `Trait<T>::value` as `sr`, any type and a name, where the ABI and the demangler
/// allow only a few types. `dc` takes any type and a name too, and no signature has one of its own.
fn scopes_as_casts(symbol: &str) -> Option<String> {
    let (mut mended, mut rest) = (String::new(), symbol);
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at_checked(token_length(rest.as_bytes()))?;
        mended += if token == "sr" { "dc" } else { token };
    }
    (mended != symbol).then_some(mended)
}

/// Splits just well enough to pass over identifiers, and over the numbers that start none.
fn token_length(text: &[u8]) -> usize {
    let run = |from: usize, fits: fn(&u8) -> bool| {
        from + text[from..].iter().take_while(|byte| fits(byte)).count()
    };
    let closed_by = |end: usize, last: u8| (text.get(end) == Some(&last)).then_some(end + 1);
    let length = match text {
        [b's', b'r', b'S' | b'N' | b'0'..=b'9', ..] => Some(2),
        [b'S', b'a'..=b'z', ..] | [b'C' | b'D', b'0'..=b'5', ..] => Some(2),
        [b'S' | b'T' | b'A', ..] => closed_by(
            run(1, |byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()),
            b'_',
        ),
        [b'f', b'p', ..] | [b'U', b't', ..] => closed_by(run(2, u8::is_ascii_digit), b'_'),
        [b'L', b'a'..=b'z', ..] => {
            closed_by(run(2, |byte| byte.is_ascii_digit() || *byte == b'n'), b'E')
        }
        _ => identifier_length(text),
    };
    length.unwrap_or(1)
}

/// Of an identifier together with the length before it.
fn identifier_length(text: &[u8]) -> Option<usize> {
    let digits = text
        .iter()
        .take(6)
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let length: usize = str::from_utf8(&text[..digits]).ok()?.parse().ok()?;
    Some(digits + length).filter(|&end| end <= text.len())
}

/// `dynamic_cast<Trait<T> >(value)` is `Trait<T>::value`.
fn casts_as_scopes(mut name: String) -> Option<String> {
    const MAX_CASTS: usize = 256;
    let closing = |text: &str, open: char, close: char| {
        let mut depth = 1;
        let closes = |c: char| {
            depth += i32::from(c == open) - i32::from(c == close);
            depth == 0
        };
        text.find(closes)
    };
    for _ in 0..MAX_CASTS {
        let Some((before, after)) = name.rsplit_once(CAST) else {
            return Some(name);
        };
        let (scope, after) = after.split_at(closing(after, '<', '>')?);
        let after = after.strip_prefix(">(")?;
        let (member, after) = after.split_at(closing(after, '(', ')')?);
        name = format!("{before}{}::{member}{}", scope.trim_end(), &after[1..]);
    }
    None
}

/// The coroutine that `symbol` is the body or the clean-up of.
///
/// gcc names those after their parameter, a pointer to the type `SYMBOL.Frame`.
pub(super) fn coroutine(symbol: &str) -> Option<&str> {
    const FRAME: &str = ".Frame";
    let (own, kind) = symbol
        .rsplit_once('.')
        .filter(|_| symbol.starts_with("_Z"))?;
    if !["actor", "resume", "destroy", "cleanup"].contains(&kind) {
        return None;
    }
    let Some(head) = own.strip_suffix(FRAME) else {
        return Some(own);
    };
    let mut starts = head.rmatch_indices('E').map(|(at, _)| &own[at + 1..]);
    let frame = starts.find(|rest| identifier_length(rest.as_bytes()) == Some(rest.len()))?;
    frame
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .strip_suffix(FRAME)
}

/// Whether the symbol shows that only its own file can call the function. gcc does not mark a
/// static template.
pub(crate) fn has_internal_linkage(symbol: &str) -> bool {
    let name = symbol.trim_start_matches(['_', 'Z']);
    let mut name = name.trim_start_matches(['N', 'K', 'V']).as_bytes();
    while let Some(length) = identifier_length(name) {
        name = &name[length..];
    }
    name.starts_with(b"L") || symbol.contains("_GLOBAL__N") || symbol.contains("$_")
}

/// The demangler leaves a comma behind for a parameter pack with nothing in it.
fn without_empty_packs(mut name: String) -> String {
    const LEFTOVERS: [(&str, &str); 6] = [
        (", , ", ", "),
        ("<, ", "<"),
        ("(, ", "("),
        (">, >", "> >"),
        (", >", ">"),
        (", )", ")"),
    ];
    while let Some((leftover, mended)) = LEFTOVERS
        .iter()
        .find(|(leftover, _)| name.contains(leftover))
    {
        name = name.replace(leftover, mended);
    }
    name
}

struct BoundedName(String);

impl fmt::Write for BoundedName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}
