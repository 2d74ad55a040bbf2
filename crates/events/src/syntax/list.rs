//! Splits `a,{b,c}:u,cpu/event=1,umask=2/` into its events.

use super::strip_prefix_ignoring_case;
use crate::EventError;

/// The longest real names, Cascade Lake's offcore events, have about 120 bytes.
const MAX_EVENT_BYTES: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Item {
    /// The event, followed by its group's modifiers.
    pub text: String,
    pub group: Option<usize>,
}

/// Groups are numbered on from `groups`, the count of those seen so far.
pub(crate) fn split(list: &str, groups: &mut usize) -> Result<Vec<Item>, EventError> {
    let malformed = |cause: &str| {
        EventError::new(format!("cannot read the event list `{}`", shortened(list)))
            .note(cause)
            .help("a list looks like `cycles:u,{branches,branch-misses},cpu/event=0xc0,umask=0/`")
    };
    let mut items = Vec::new();
    let mut rest = list.trim_start_matches(is_separator);
    while !rest.is_empty() {
        if let Some(inside) = rest.strip_prefix('{') {
            let (mut members, after) = inside
                .split_once('}')
                .ok_or_else(|| malformed("a `{` has no `}`"))?;
            let (suffix, after) = first_event(after).map_err(malformed)?;
            if !suffix.is_empty() && !suffix.starts_with(':') {
                return Err(malformed("a comma or `:MODIFIERS` must follow `}`"));
            }
            members = members.trim_start_matches(is_separator);
            if members.is_empty() {
                return Err(malformed("a group is empty"));
            }
            while !members.is_empty() {
                let (member, others) = first_event(members).map_err(malformed)?;
                items.push(Item {
                    text: format!("{member}{suffix}"),
                    group: Some(*groups),
                });
                members = others;
            }
            *groups += 1;
            rest = after;
        } else {
            let (event, after) = first_event(rest).map_err(malformed)?;
            items.push(Item {
                text: event.to_owned(),
                group: None,
            });
            rest = after;
        }
    }
    if items.is_empty() {
        return Err(malformed("it names no event"));
    }
    Ok(items)
}

fn is_separator(c: char) -> bool {
    c == ',' || c.is_whitespace()
}

/// The text up to the first comma outside `pmu/…/`, and what follows it.
fn first_event(text: &str) -> Result<(&str, &str), &'static str> {
    // A watchpoint's one slash introduces its length.
    let slashes_pair = strip_prefix_ignoring_case(text, "mem:").is_none();
    let mut in_terms = false;
    let mut end = text.len();
    for (at, c) in text.char_indices() {
        match c {
            _ if at > MAX_EVENT_BYTES => return Err("an event is longer than 1024 bytes"),
            '/' if slashes_pair => in_terms = !in_terms,
            '{' => return Err("a `{` stands inside a group or a name"),
            '}' => return Err("a `}` has no `{`"),
            ',' if !in_terms => {
                end = at;
                break;
            }
            _ => {}
        }
    }
    if in_terms {
        return Err("a `pmu/…` lacks its closing `/`");
    }
    let (event, rest) = text.split_at(end);
    let is_wrapping = |c: char| c.is_whitespace() || "'\"‘’“”".contains(c);
    Ok((
        event.trim_matches(is_wrapping),
        rest.trim_start_matches(is_separator),
    ))
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.to_owned(),
    }
}
