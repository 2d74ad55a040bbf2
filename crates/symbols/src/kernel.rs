//! The kernel's function names, from `/proc/kallsyms`.
//!
//! The kernel is slow to print that file, so it is read only as far as needed. The core kernel
//! comes first, in order of address; modules and BPF programs follow in no order.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Error;
use crate::demangle::{base_symbol, demangle};
use crate::source::open_regular;

/// The list has no sizes. Code this far past a symbol is taken to be something unlisted.
const MAX_FUNCTION_BYTES: u64 = 128 << 10;
const MAX_LINE_BYTES: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSymbol {
    pub name: Arc<str>,
    /// A module's name or `bpf`; `None` in the core kernel.
    pub module: Option<Arc<str>>,
    pub start: u64,
}

pub struct KernelSymbols {
    /// `None` once the whole list is read.
    reader: Option<BufReader<File>>,
    /// The lines read so far, and where each is. Sorted by address between calls.
    text: Vec<u8>,
    entries: Vec<(u64, Range<usize>)>,
    base: u64,
    found: FxHashMap<u64, Option<KernelSymbol>>,
}

/// `ADDRESS KIND NAME [MODULE]`
struct Line<'a> {
    kind: &'a str,
    name: &'a str,
    module: Option<&'a str>,
}

impl KernelSymbols {
    /// Reads as far as the start of the kernel's code.
    pub fn open(path: &Path) -> Result<KernelSymbols, Error> {
        let reader = Some(BufReader::new(open_regular(path, path)?.0));
        let mut symbols = KernelSymbols {
            reader,
            text: Vec::new(),
            entries: Vec::new(),
            base: 0,
            found: FxHashMap::default(),
        };
        while let Some((address, line)) = symbols.read_entry() {
            if symbols
                .line(&line)
                .is_some_and(|line| matches!(line.name, "_text" | "_stext"))
            {
                if address == 0 {
                    return Err(Error::KernelAddressesHidden {
                        path: path.to_owned(),
                    });
                }
                symbols.base = address;
                return Ok(symbols);
            }
        }
        Err(Error::malformed(path, "it lists neither _text nor _stext"))
    }

    /// The address of `_text` or `_stext`.
    pub fn base(&self) -> u64 {
        self.base
    }

    pub fn lookup(&mut self, address: u64) -> Option<KernelSymbol> {
        self.read_past(address);
        let count = self.entries.partition_point(|(start, _)| *start <= address);
        let start = self.entries[..count].last()?.0;
        if address - start >= MAX_FUNCTION_BYTES {
            return None;
        }
        if !self.found.contains_key(&start) {
            self.found.insert(start, self.best_alias(start, count));
        }
        self.found.get(&start)?.clone()
    }

    /// The function among the symbols at `start`, which are the last of the first `count` entries.
    fn best_alias(&self, start: u64, count: usize) -> Option<KernelSymbol> {
        let aliases = self.entries[..count]
            .iter()
            .rev()
            .take_while(|(address, _)| *address == start);
        let line = aliases
            .filter_map(|(_, line)| self.line(line))
            .filter(|line| matches!(line.kind, "t" | "T" | "w" | "W") && !is_end_marker(line.name))
            .min_by_key(|line| {
                let is_marker =
                    matches!(line.name, "_text" | "_stext") || line.name.ends_with("text_start");
                let underscores = line.name.bytes().take_while(|&byte| byte == b'_').count();
                (is_marker, underscores, line.name.len(), line.name)
            })?;
        Some(KernelSymbol {
            name: demangle(base_symbol(line.name)).into(),
            module: line.module.map(Arc::from),
            start,
        })
    }

    fn read_past(&mut self, address: u64) {
        if self.reader.is_none() {
            return;
        }
        // On some machines modules lie below the core kernel.
        while address < self.base || self.entries.last().is_none_or(|(last, _)| *last <= address) {
            let previous = self.entries.last().map_or(0, |(last, _)| *last);
            match self.read_entry() {
                Some((next, line))
                    if next >= previous && !self.text[line.clone()].ends_with(b"]") => {}
                _ => {
                    while self.read_entry().is_some() {}
                    self.entries.sort_by_key(|(start, _)| *start);
                    return;
                }
            }
        }
    }

    /// Adds the next line that starts with an address.
    fn read_entry(&mut self) -> Option<(u64, Range<usize>)> {
        loop {
            let start = self.text.len();
            let read = self
                .reader
                .as_mut()?
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut self.text);
            if !matches!(read, Ok(1..)) {
                self.reader = None;
                return None;
            }
            let line = self.text[start..].trim_ascii_end();
            let digits = line.split(|&byte| byte == b' ').next().unwrap_or_default();
            match str::from_utf8(digits).map(|digits| u64::from_str_radix(digits, 16)) {
                Ok(Ok(address)) => {
                    self.entries
                        .push((address, start + digits.len()..start + line.len()));
                    return self.entries.last().cloned();
                }
                _ => self.text.truncate(start),
            }
        }
    }

    fn line(&self, range: &Range<usize>) -> Option<Line<'_>> {
        let mut fields = str::from_utf8(&self.text[range.clone()])
            .ok()?
            .split_ascii_whitespace();
        let (kind, name) = (fields.next()?, fields.next()?);
        Some(Line {
            kind,
            name,
            module: fields.next().map(|module| module.trim_matches(['[', ']'])),
        })
    }
}

fn is_end_marker(name: &str) -> bool {
    matches!(name, "_etext" | "_einittext") || name.starts_with("__") && name.ends_with("text_end")
}
