//! The words of a formula.

use super::{INFIX, Operator, SyntaxError};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// `cache-misses` is one name, as users type it after `-e`.
    Pitot,
    /// `-` always subtracts; perf's files write `cache\-misses`.
    Vendor,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Number(f64),
    /// Bare, so it may be a keyword or a function.
    Word(String),
    Quoted(String),
    Constant(String),
    Infix(Operator, u8),
    Open,
    Close,
    Comma,
    End,
}

/// The token at or after `from`, with where it starts and ends.
pub(super) fn next(
    text: &str,
    from: usize,
    dialect: Dialect,
) -> Result<(Token, usize, usize), SyntaxError> {
    let rest = text[from..].trim_start();
    let offset = text.len() - rest.len();
    let token = match rest.chars().next() {
        None => Ok((Token::End, 0)),
        Some('(') => Ok((Token::Open, 1)),
        Some(')') => Ok((Token::Close, 1)),
        Some(',') => Ok((Token::Comma, 1)),
        Some(quote @ ('"' | '\'')) => quoted(rest, quote),
        Some('#') => match word(&rest[1..], Dialect::Vendor) {
            (_, 0) => Err("`#` must be followed by a constant's name".into()),
            (name, length) => Ok((Token::Constant(name.to_ascii_lowercase()), length + 1)),
        },
        Some('0'..='9' | '.') => number(rest),
        Some('a'..='z' | 'A'..='Z' | '_') => {
            let (name, length) = word(rest, dialect);
            Ok((Token::Word(name), length))
        }
        Some(other) => infix(rest).ok_or_else(|| {
            format!("{other:?} has no meaning in a formula; put quotes around a name that holds it")
        }),
    };
    let (token, length) = token.map_err(|cause| SyntaxError { offset, cause })?;
    Ok((token, offset, offset + length))
}

fn infix(text: &str) -> Option<(Token, usize)> {
    // Intel's files have these spellings too.
    let others = [("&&", "&"), ("||", "|"), ("> =", ">="), ("< =", "<=")];
    let other = others.iter().find(|(other, _)| text.starts_with(other));
    let meant = other.map_or(text, |(_, meant)| meant);
    let (symbol, operator, binding) = INFIX
        .iter()
        .find(|(symbol, ..)| meant.starts_with(symbol))?;
    Some((
        Token::Infix(*operator, *binding),
        other.map_or(symbol.len(), |(other, _)| other.len()),
    ))
}

fn quoted(text: &str, quote: char) -> Result<(Token, usize), String> {
    let mut name = String::new();
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => name.extend(characters.next().map(|(_, escaped)| escaped)),
            _ if character == quote => return Ok((Token::Quoted(name), at + 1)),
            _ => name.push(character),
        }
    }
    Err(format!("this {quote} is never closed"))
}

fn number(text: &str) -> Result<(Token, usize), String> {
    let is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let ends = |&(at, c): &(usize, char)| {
        let is_exponent_sign =
            "+-".contains(c) && !is_hexadecimal && text[..at].ends_with(['e', 'E']);
        !(c.is_ascii_alphanumeric() || c == '.' || c == '_' || is_exponent_sign)
    };
    let digits = &text[..text
        .char_indices()
        .find(ends)
        .map_or(text.len(), |(at, _)| at)];
    let value = if is_hexadecimal {
        u64::from_str_radix(&digits[2..], 16)
            .ok()
            .map(|value| value as f64)
    } else {
        digits.parse().ok().filter(|value: &f64| value.is_finite())
    };
    value
        .map(|value| (Token::Number(value), digits.len()))
        .ok_or_else(|| {
            format!("`{digits}` is not a number; put quotes around a name that starts with a digit")
        })
}

/// A bare name and its length in `text`. perf writes `cpu@a\,b@` for `cpu/a,b/`.
pub(super) fn word(text: &str, dialect: Dialect) -> (String, usize) {
    let mut name = String::new();
    let mut has_modifier = false;
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        let following = characters.peek().map_or(' ', |(_, next)| *next);
        match character {
            '\\' => name.extend(characters.next().map(|(_, escaped)| escaped)),
            '@' => name.push('/'),
            '-' if dialect == Dialect::Pitot && following.is_ascii_alphabetic() => name.push('-'),
            '=' if has_modifier && following.is_ascii_alphanumeric() => name.push('='),
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '.' | ':' => name.push(character),
            _ => return (name, at),
        }
        has_modifier |= character == ':';
    }
    (name, text.len())
}
