//! Some pages of a thread's live stack, at one moment.

use std::fs::File;
use std::sync::Arc;

use pitot_process::files;

const PAGE: usize = 4096;
/// Of one thread. Only those that hold return addresses count.
pub(super) const MAX_PAGES: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Snapshot {
    /// When it was meant to be taken, and when it was.
    pub due: u64,
    pub time: u64,
    /// In the order of their numbers.
    pages: Vec<(u64, Arc<[u8; PAGE]>)>,
    /// How many of them it does not share with the snapshot before.
    pub changed_pages: usize,
}

pub(super) fn page_of(address: u64) -> u64 {
    address / PAGE as u64
}

impl Snapshot {
    pub fn at(due: u64, time: u64) -> Self {
        Self {
            due,
            time,
            ..Self::default()
        }
    }

    fn find(&self, number: u64) -> Result<usize, usize> {
        self.pages.binary_search_by_key(&number, |page| page.0)
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        let (_, page) = &self.pages[self.find(page_of(address)).ok()?];
        let bytes = page[address as usize % PAGE..].first_chunk()?;
        Some(u64::from_le_bytes(*bytes))
    }

    /// Adds a page, unless it has it or cannot read it.
    pub fn read(&mut self, memory: &File, number: u64, before: &Snapshot) {
        let mut bytes = [0; PAGE];
        if let Err(index) = self.find(number)
            && self.pages.len() < MAX_PAGES
            && files::read_at(memory, number * PAGE as u64, &mut bytes)
        {
            let old = before.find(number).ok().map(|at| &before.pages[at].1);
            let same = old.filter(|old| ***old == bytes).cloned();
            self.changed_pages += usize::from(same.is_none());
            let page = same.unwrap_or_else(|| Arc::new(bytes));
            self.pages.insert(index, (number, page));
        }
    }
}

pub(super) const MS: u64 = 1_000_000;
