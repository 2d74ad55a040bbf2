//! Lines of the kernel's list of symbols, and the function that they give an address.

use std::ops::Range;
use std::sync::Arc;

use crate::demangle::{base_symbol, demangle};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSymbol {
    pub name: Arc<str>,
    /// A module's name or `bpf`; `None` in the core kernel.
    pub module: Option<Arc<str>>,
    pub start: u64,
}

#[derive(Default)]
pub(super) struct Lines {
    text: Vec<u8>,
    /// Each line's address, and where the rest of it is.
    entries: Vec<(u64, Range<u32>)>,
}

/// `KIND NAME [MODULE]`
pub(super) struct Line<'a> {
    kind: &'a str,
    pub name: &'a str,
    module: Option<&'a str>,
}

impl Lines {
    pub fn push(&mut self, address: u64, rest: &[u8]) {
        let start = self.text.len();
        if let Ok(end) = u32::try_from(start + rest.len()) {
            self.text.extend_from_slice(rest);
            self.entries.push((address, start as u32..end));
        }
    }

    pub fn sort(&mut self) {
        self.entries.sort_by_key(|(address, _)| *address);
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (u64, &[u8])> {
        self.entries.iter().map(|entry| self.expand(entry))
    }

    fn expand(&self, (address, rest): &(u64, Range<u32>)) -> (u64, &[u8]) {
        (*address, &self.text[rest.start as usize..rest.end as usize])
    }

    /// The last address in the list that is not above `address`. It must be sorted.
    pub fn start_before(&self, address: u64) -> Option<u64> {
        Some(self.up_to(address).last()?.0)
    }

    fn up_to(&self, address: u64) -> &[(u64, Range<u32>)] {
        &self.entries[..self.entries.partition_point(|(start, _)| *start <= address)]
    }

    /// The function among the symbols at `start`.
    pub fn function_at(&self, start: u64) -> Option<KernelSymbol> {
        let earlier = self.up_to(start).iter().rev().map(|it| self.expand(it));
        let line = (earlier.take_while(|(address, _)| *address == start))
            .filter_map(|(_, rest)| Line::parse(rest))
            .filter(|line| matches!(line.kind, "t" | "T" | "w" | "W") && !is_end_marker(line.name))
            .min_by_key(|line| {
                let is_marker = line.starts_text() || line.name.ends_with("text_start");
                let underscores = line.name.bytes().take_while(|&byte| byte == b'_').count();
                (is_marker, underscores, line.name.len(), line.name)
            })?;
        Some(KernelSymbol {
            name: demangle(base_symbol(line.name)).into(),
            module: line.module.map(Arc::from),
            start,
        })
    }
}

impl<'a> Line<'a> {
    pub fn parse(rest: &'a [u8]) -> Option<Self> {
        let mut fields = str::from_utf8(rest).ok()?.split_ascii_whitespace();
        Some(Line {
            kind: fields.next()?,
            name: fields.next()?,
            module: fields.next().map(|module| module.trim_matches(['[', ']'])),
        })
    }

    pub fn starts_text(&self) -> bool {
        matches!(self.name, "_text" | "_stext")
    }
}

pub(super) fn is_in_module(rest: &[u8]) -> bool {
    rest.ends_with(b"]")
}

fn is_end_marker(name: &str) -> bool {
    matches!(name, "_etext" | "_einittext") || name.starts_with("__") && name.ends_with("text_end")
}
