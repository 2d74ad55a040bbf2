//! The grammar of event lists, apart from what the names mean.

pub(crate) mod list;
pub(crate) mod modifiers;

/// Reads a decimal or `0x` number, with blanks around it allowed.
pub(crate) fn number(text: &str) -> Option<u64> {
    let text = text.trim();
    match strip_prefix_ignoring_case(text, "0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

pub(crate) fn strip_prefix_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Up to three of `names` that `typed` may be a slip for, nearest first.
pub(crate) fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let typed = typed.to_ascii_uppercase();
    let limit = (typed.len() / 4).clamp(1, 4);
    let mut near: Vec<(usize, &str)> = names
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= limit)
        .map(|name| {
            (
                strsim::osa_distance(&typed, &name.to_ascii_uppercase()),
                name,
            )
        })
        .filter(|(distance, _)| *distance <= limit)
        .collect();
    near.sort_unstable();
    near.dedup();
    let best = near.first().map_or(0, |(distance, _)| *distance);
    let close = near
        .into_iter()
        .take_while(|(distance, _)| *distance <= best + 1);
    close.take(3).map(|(_, name)| name.to_owned()).collect()
}

/// `a, b and c`.
pub(crate) fn in_words(items: &[&str]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// A case-blind pattern for a whole name, in which `*` and `?` are wild. `None` if it has neither.
pub(crate) fn wildcard(text: &str) -> Option<regex_lite::Regex> {
    let pattern = regex_lite::escape(text)
        .replace(r"\*", ".*")
        .replace(r"\?", ".");
    regex_lite::Regex::new(&format!("(?i)^{pattern}$"))
        .ok()
        .filter(|_| text.contains(['*', '?']))
}
