//! OCaml's symbols: `camlGrid__relax_271`, with `.` or `$` in place of `__` since version 5.1.

/// `Grid.relax`, and the serial number that tells it from the module's other functions of that name.
pub(super) fn demangle(symbol: &str) -> Option<(String, Option<&str>)> {
    let path = (symbol.strip_prefix("caml")).filter(|path| path.starts_with(char::is_uppercase))?;
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (path, serial) = match path.rsplit_once('_') {
        Some((path, serial)) if is_number(serial) => (path, Some(serial)),
        _ => (path, None),
    };
    let mut rest = path;
    let mut name = String::new();
    while rest.starts_with(char::is_uppercase) {
        let underscores = rest.find("__").map(|at| (at, 2));
        let mark = rest.find(['.', '$']).map(|at| (at, 1));
        let Some((end, width)) = underscores.into_iter().chain(mark).min() else {
            break;
        };
        name.extend([&rest[..end], "."]);
        rest = &rest[end + width..];
    }
    (!name.is_empty() && !rest.is_empty()).then(|| (name + &unescaped(rest), serial))
}

/// An operator's characters and a prime are written in hexadecimal, after `$` or `$$`.
fn unescaped(name: &str) -> String {
    let mut pieces = name.split('$');
    let mut text = String::from_iter(pieces.next());
    for piece in pieces {
        let byte = piece
            .get(..2)
            .and_then(|digits| u8::from_str_radix(digits, 16).ok());
        match byte.filter(u8::is_ascii_punctuation) {
            Some(byte) => text.extend([char::from(byte)].into_iter().chain(piece[2..].chars())),
            None => text += piece,
        }
    }
    text
}
