//! The kernel's function names, from `/proc/kallsyms`.
//!
//! The kernel is slow to print that file, so it is read only as far as needed, unless the cache
//! has it. The core kernel comes first, in order of address; modules and BPF programs follow in no
//! order, and are never kept.

mod cached;
mod lines;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use rustc_hash::FxHashMap;

use self::cached::Cached;
pub use self::lines::KernelSymbol;
use self::lines::{Line, Lines, is_in_module};
use crate::source::open_regular;
use crate::{Cache, Error};

/// The list has no sizes. Code this far past a symbol is taken to be something unlisted.
const MAX_FUNCTION_BYTES: u64 = 128 << 10;
const MAX_LINE_BYTES: u64 = 4096;

pub struct KernelSymbols {
    /// `None` once the whole list is read.
    reader: Option<BufReader<File>>,
    line: Vec<u8>,
    /// Those read so far. Sorted between calls.
    lines: Lines,
    base: u64,
    /// A lookup has had to read the list.
    was_needed: bool,
    store: Option<(Cache, String)>,
    cached: Option<Cached>,
    found: FxHashMap<u64, Option<KernelSymbol>>,
}

impl KernelSymbols {
    pub fn of_this_machine() -> Result<KernelSymbols, Error> {
        let symbols = Self::open(Path::new("/proc/kallsyms"))?;
        // The notes hold the build id.
        let [notes, version] = ["/sys/kernel/notes", "/proc/version"].map(|path| {
            let bytes = fs::read(path).ok().filter(|bytes| !bytes.is_empty())?;
            Some(crc32fast::hash(&bytes))
        });
        Ok(match (Cache::of_user(), notes, version) {
            (Some(cache), Some(notes), Some(version)) => {
                symbols.with_cache(cache.clone(), &format!("{notes:08x}{version:08x}"))
            }
            _ => symbols,
        })
    }

    /// Reads as far as the start of the kernel's code.
    pub fn open(path: &Path) -> Result<KernelSymbols, Error> {
        let mut symbols = KernelSymbols {
            reader: Some(BufReader::new(open_regular(path, path)?.0)),
            line: Vec::new(),
            lines: Lines::default(),
            base: 0,
            was_needed: false,
            store: None,
            cached: None,
            found: FxHashMap::default(),
        };
        while let Some((address, rest)) = symbols.read_line() {
            if Line::parse(rest).is_some_and(|line| line.starts_text()) {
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

    /// `build` tells this kernel from all others.
    pub fn with_cache(mut self, cache: Cache, build: &str) -> Self {
        let key = format!("{build}-kernel");
        self.cached = (cache.get(&key)).and_then(|entry| Cached::open(entry, self.base));
        self.store = Some((cache, key));
        self
    }

    /// The address of `_text` or `_stext`.
    pub fn base(&self) -> u64 {
        self.base
    }

    pub fn lookup(&mut self, address: u64) -> Option<KernelSymbol> {
        if let Some(cached) = &mut self.cached {
            if let Some(lines) = cached.lines_around(address) {
                return find(lines, &mut self.found, address);
            }
            let is_damaged = cached.covers(address);
            self.cached.take_if(|_| is_damaged);
        }
        self.read_past(address);
        find(&self.lines, &mut self.found, address)
    }

    fn read_past(&mut self, address: u64) {
        if self.reader.is_none() {
            return;
        }
        let mut last = self.lines.iter().next_back().map_or(0, |(last, _)| last);
        // On some machines modules lie below the core kernel.
        while address < self.base || last <= address {
            match self.read_line() {
                Some((next, rest)) if next >= last && !is_in_module(rest) => last = next,
                _ => {
                    while self.read_line().is_some() {}
                    self.lines.sort();
                    break;
                }
            }
        }
        self.was_needed = true;
    }

    /// Adds the next line that starts with an address.
    fn read_line(&mut self) -> Option<(u64, &[u8])> {
        loop {
            self.line.clear();
            let mut limited = self.reader.as_mut()?.take(MAX_LINE_BYTES);
            if !matches!(limited.read_until(b'\n', &mut self.line), Ok(1..)) {
                self.reader = None;
                return None;
            }
            if let Some((address, rest)) = split_address(&self.line) {
                self.lines.push(address, rest);
                return self.lines.iter().next_back();
            }
        }
    }
}

impl Drop for KernelSymbols {
    fn drop(&mut self) {
        if self.was_needed
            && self.cached.is_none()
            && let Some((cache, key)) = self.store.take()
        {
            cache.offer(&key, || {
                self.read_past(u64::MAX);
                cached::encode(&self.lines, self.base)
            });
        }
    }
}

fn find(
    lines: &Lines,
    found: &mut FxHashMap<u64, Option<KernelSymbol>>,
    address: u64,
) -> Option<KernelSymbol> {
    let start = lines.start_before(address)?;
    (address - start < MAX_FUNCTION_BYTES).then_some(())?;
    (found
        .entry(start)
        .or_insert_with(|| lines.function_at(start)))
    .clone()
}

/// Quicker than making text of it first, which counts for a hundred thousand lines.
fn split_address(line: &[u8]) -> Option<(u64, &[u8])> {
    let length = (line.iter().take(17).position(|&byte| byte == b' ')).filter(|&it| it > 0)?;
    let add = |sum: u64, &digit| Some(sum << 4 | u64::from(char::from(digit).to_digit(16)?));
    let address = line[..length].iter().try_fold(0, add)?;
    Some((address, line[length..].trim_ascii()))
}
