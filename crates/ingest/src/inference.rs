//! Finishes stacks that are deeper than their copy.
//!
//! Outer frames change seldom, so what the thread's stack held a moment earlier, in other
//! samples, or holds a moment later, in the live process, is very likely what it held then.
//! A walk through such bytes counts only if it reaches a root, and is still a guess.

use std::cell::{LazyCell, RefCell};
use std::collections::BTreeMap;
use std::fs::File;
use std::mem;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::runtime::Clock;
use crate::{process_files, procfs};

const PAGE: usize = 4096;
const MOST_PAGES: usize = 4096;
/// What a sample showed this recently is nearer in time than the live thread is.
const FRESH_NS: u64 = 10_000_000;
/// A pipeline that is further behind would see another phase of the program, or another process.
const MOST_LAG_NS: u64 = 500_000_000;
/// A thread whose stacks have been whole for this long is no longer worth a copy of each.
const FORGOTTEN_AFTER_NS: u64 = 2_000_000_000;

/// One thread at one sample.
pub(crate) struct Moment<'a> {
    /// Its id in the log, and to the kernel.
    pub thread: u32,
    pub tid: u32,
    pub time: u64,
    pub sp: u64,
    pub copy: &'a [u8],
}

pub(crate) struct Inference {
    clock: Clock,
    threads: FxHashMap<u32, Seen>,
}

#[derive(Default)]
struct Seen {
    earlier: Pages,
    /// As read for the present batch of samples.
    live: Pages,
    last_cut: u64,
}

/// By address over [`PAGE`].
#[derive(Default)]
struct Pages(BTreeMap<u64, Page>);

struct Page {
    known: Range<usize>,
    /// Of the sample that it came from, or was read for.
    time: u64,
    bytes: Box<[u8; PAGE]>,
}

impl Default for Page {
    fn default() -> Self {
        Self {
            known: 0..0,
            time: 0,
            bytes: Box::new([0; PAGE]),
        }
    }
}

impl Page {
    fn word(&self, address: u64) -> Option<u64> {
        let offset = (address as usize % PAGE).checked_sub(self.known.start)?;
        Some(u64::from_le_bytes(
            *self.bytes[self.known.clone()]
                .get(offset..)?
                .first_chunk()?,
        ))
    }
}

impl Pages {
    fn word_since(&self, time: u64, address: u64) -> Option<u64> {
        self.0
            .get(&(address / PAGE as u64))
            .filter(|page| page.time >= time)?
            .word(address)
    }

    /// Reads each page from the process only once.
    fn read<'a>(
        &mut self,
        time: u64,
        address: u64,
        memory: impl Fn() -> Option<&'a File>,
    ) -> Option<u64> {
        let number = address / PAGE as u64;
        if !self.0.contains_key(&number) && self.0.len() < MOST_PAGES {
            let mut page = Page {
                time,
                ..Page::default()
            };
            if process_files::read_at(memory()?, number * PAGE as u64, &mut *page.bytes) {
                page.known = 0..PAGE;
            }
            self.0.insert(number, page);
        }
        self.word_since(0, address)
    }

    /// What lay below the stack pointer belonged to frames that have returned.
    fn overlay(&mut self, time: u64, mut address: u64, mut bytes: &[u8]) {
        self.0 = self.0.split_off(&(address / PAGE as u64));
        while !bytes.is_empty() {
            let (page, start) = (
                self.0.entry(address / PAGE as u64).or_default(),
                address as usize % PAGE,
            );
            let (here, rest) = bytes.split_at(bytes.len().min(PAGE - start));
            let end = start + here.len();
            page.time = time;
            page.bytes[start..end].copy_from_slice(here);
            page.known = start..if page.known.start <= end {
                page.known.end.max(end)
            } else {
                end
            };
            (address, bytes) = (address.wrapping_add(here.len() as u64), rest);
        }
    }
}

impl Inference {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            threads: FxHashMap::default(),
        }
    }

    /// For a sample whose stack needed no help.
    pub fn learn(&mut self, moment: &Moment) {
        if let Some(seen) = self.threads.get_mut(&moment.thread) {
            seen.earlier.overlay(moment.time, moment.sp, moment.copy);
        }
    }

    /// `walk` is given the words beyond the copy, and says whether they led it to a root.
    pub fn finish(
        &mut self,
        moment: &Moment,
        mut walk: impl FnMut(&dyn Fn(u64) -> Option<u64>) -> bool,
    ) -> bool {
        let seen = self.threads.entry(moment.thread).or_default();
        seen.last_cut = moment.time;
        let is_near = (self.clock)().saturating_sub(moment.time) < MOST_LAG_NS;
        let memory = LazyCell::new(|| procfs::memory(moment.tid).ok().filter(|_| is_near));
        let live = RefCell::new(&mut seen.live);
        let live = |address| {
            live.borrow_mut()
                .read(moment.time, address, || memory.as_ref())
        };
        let fresh = |address| {
            seen.earlier
                .word_since(moment.time.saturating_sub(FRESH_NS), address)
        };
        let is_finished = walk(&|address| fresh(address).or_else(|| live(address)))
            || walk(&|address| seen.earlier.word_since(0, address))
            || walk(&live);
        seen.earlier.overlay(moment.time, moment.sp, moment.copy);
        is_finished
    }

    /// `time` is that of the batch's last sample.
    pub fn end_batch(&mut self, time: u64) {
        let mut pages = 0;
        self.threads.retain(|_, seen| {
            // For when the thread has ended, or cannot be looked at in time.
            for (number, page) in mem::take(&mut seen.live.0)
                .into_iter()
                .filter(|(_, page)| !page.known.is_empty())
            {
                if seen
                    .earlier
                    .0
                    .get(&number)
                    .is_none_or(|earlier| earlier.time < page.time)
                {
                    seen.earlier.0.insert(number, Page { time: 0, ..page });
                }
            }
            pages += seen.earlier.0.len();
            pages <= MOST_PAGES && time.saturating_sub(seen.last_cut) < FORGOTTEN_AFTER_NS
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_copy_covers_an_earlier_one_and_ends_what_lay_below_it() {
        let mut pages = Pages::default();
        pages.overlay(0, 0x1ff0, &[1; 0x2020]);
        pages.overlay(0, 0x2008, &[2; 0x1000]);
        let byte = |address| pages.word_since(0, address).map(|word| word as u8);
        assert_eq!(
            [0x1ff0, 0x2000, 0x2008, 0x3000].map(byte),
            [None, None, Some(2), Some(2)]
        );
        assert_eq!([0x3008, 0x4008, 0x4010].map(byte), [Some(1), Some(1), None]);
    }
}
