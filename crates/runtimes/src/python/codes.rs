//! The code objects of a process, and when each was known to be at its address.
//!
//! Most live as long as the process, so one that is read a moment after a sample was there at the
//! sample. A program that makes and frees code all the time breaks that rule. It shows by code that
//! takes the place of other code, which the allocator does with objects of one size, or by
//! one function that is made again and again.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::objects::{Code, Identity, Objects};

const MAX_CODES: usize = 1 << 16;
const SIZE_CLASS_BYTES: u64 = 16;
/// This many replacements in a row, each this soon after the last, put a size class in doubt.
const MIN_REPLACEMENTS: u32 = 3;
const RECENT_NS: u64 = 200_000_000;
/// Code in doubt counts only while it was seen, only if it was seen this many times, and not soon
/// after it replaced other code.
const MIN_SIGHTINGS: u32 = 8;
/// With this many copies of one function, its file's code counts only from when it was seen.
const MIN_COPIES: u32 = 3;
const MAX_UNCHECKED_NS: u64 = 50_000_000;

#[derive(Clone, Default)]
pub(super) struct Codes {
    /// By the object's address.
    known: BTreeMap<u64, Known>,
    /// By size class.
    replacements: FxHashMap<u64, Replacements>,
    /// By a hash of the function, its file and its line.
    copies: FxHashMap<u64, u32>,
    remade_files: FxHashSet<String>,
}

#[derive(Clone, Default)]
struct Replacements {
    last: u64,
    in_a_row: u32,
    /// A sample may be unwound long after its row has ended.
    in_doubt_until: u64,
}

#[derive(Clone)]
struct Known {
    code: Arc<Code>,
    first_seen: u64,
    last_seen: u64,
    sightings: u32,
    /// Up to this time, the code that it replaced may have been at its address.
    predecessor_until: u64,
    /// When it was last found to be freed, or its process to have ended.
    missed: u64,
}

impl Codes {
    /// The code object that is at an address now. The longer it has lived, the less often it is
    /// checked.
    pub fn present(&mut self, objects: &Objects, address: u64, now: u64) -> Option<Arc<Code>> {
        let is_fresh = |known: &&Known| {
            let trusted = ((known.last_seen - known.first_seen) / 8).min(MAX_UNCHECKED_NS);
            now.saturating_sub(known.last_seen) <= trusted && known.missed < known.last_seen
        };
        match self.known.get(&address).filter(is_fresh) {
            Some(known) => Some(known.code.clone()),
            None => Some(self.check(objects, address, now)?.code.clone()),
        }
    }

    /// The code object that was at an address at the time of a sample.
    pub fn at(
        &mut self,
        objects: &Objects,
        address: u64,
        time: u64,
        now: u64,
    ) -> Option<Arc<Code>> {
        let known = self.known.get(&address);
        if known.is_none_or(|known| known.last_seen.max(known.missed) < time) {
            self.check(objects, address, now);
        }
        let known = self.known.get(&address)?;
        let replacements = self.replacements.get(&size_class(&known.code));
        let is_in_doubt = replacements.is_some_and(|it| time < it.in_doubt_until);
        let was_there = match is_in_doubt {
            true => {
                known.sightings >= MIN_SIGHTINGS
                    && time >= known.predecessor_until
                    && (known.first_seen..=known.last_seen).contains(&time)
            }
            false if self.remade_files.contains(&known.code.identity.file) => {
                (known.first_seen..=known.last_seen).contains(&time)
            }
            false => time >= known.first_seen || time >= known.predecessor_until,
        };
        was_there.then(|| known.code.clone())
    }

    /// The same, by a unit of its bytecode. One that is not yet known is looked for if `is_sure`.
    pub fn around(
        &mut self,
        objects: &Objects,
        (instruction, is_sure): (u64, bool),
        time: u64,
        now: u64,
    ) -> Option<Arc<Code>> {
        let holder = |codes: &Self| {
            let (&address, known) = codes.known.range(..=instruction).next_back()?;
            (known.code.holds(instruction)).then_some((address, known.missed >= known.last_seen))
        };
        // Freed code may now be in the middle of larger code.
        if is_sure
            && holder(self).is_none_or(|(_, is_freed)| is_freed)
            && let Some(address) = objects.code_before(instruction)
        {
            self.check(objects, address, now);
        }
        (self.at(objects, holder(self)?.0, time, now)).filter(|code| code.holds(instruction))
    }

    fn check(&mut self, objects: &Objects, address: u64, now: u64) -> Option<&Known> {
        match (objects.identity(address), self.known.get_mut(&address)) {
            (None, known) => {
                known?.missed = now;
                return None;
            }
            (Some(identity), Some(known))
                if identity == known.code.identity && known.missed < known.last_seen =>
            {
                known.last_seen = known.last_seen.max(now);
                known.sightings = known.sightings.saturating_add(1);
            }
            (Some(identity), _) => {
                let end = match objects.layout.inlines_calls() {
                    true => identity.bytecode.end,
                    false => address.saturating_add(1),
                };
                self.insert(address..end, objects.code(identity)?, now);
            }
        }
        self.known.get(&address)
    }

    fn insert(&mut self, object: Range<u64>, code: Code, now: u64) {
        let replaced = self.known.extract_if(object.clone(), |_, _| true);
        let last_seen = replaced.map(|(_, known)| known.last_seen).max();
        if last_seen.is_some() {
            let row = self.replacements.entry(size_class(&code)).or_default();
            if now.saturating_sub(row.last) >= RECENT_NS {
                row.in_a_row = 0;
            }
            (row.last, row.in_a_row) = (now, row.in_a_row.saturating_add(1));
            if row.in_a_row >= MIN_REPLACEMENTS {
                row.in_doubt_until = now.saturating_add(RECENT_NS);
            }
        }
        if self.known.len().max(self.copies.len()) >= MAX_CODES {
            self.known.clear();
            self.copies.clear();
            self.remade_files.clear();
        }
        let Identity {
            function,
            file,
            first_line,
            ..
        } = &code.identity;
        let copies = self
            .copies
            .entry(FxBuildHasher.hash_one((function, file, first_line)))
            .or_default();
        *copies = copies.saturating_add(1);
        if *copies == MIN_COPIES {
            self.remade_files.insert(file.clone());
        }
        let known = Known {
            code: Arc::new(code),
            first_seen: now,
            last_seen: now,
            sightings: 1,
            predecessor_until: last_seen.map_or(0, |seen| seen.saturating_add(RECENT_NS)),
            missed: 0,
        };
        self.known.insert(object.start, known);
    }
}

fn size_class(code: &Code) -> u64 {
    let bytecode = &code.identity.bytecode;
    (bytecode.end - bytecode.start) / SIZE_CLASS_BYTES
}
