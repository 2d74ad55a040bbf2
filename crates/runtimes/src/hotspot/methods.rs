//! Remembers methods by address, for as long as that address is sure to mean them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use super::changes::{Changes, MILLISECOND};
use super::kind::Kind;
use super::method::Method;
use super::vm::Vm;

const MAX_METHODS: usize = 1 << 17;
/// A class that has lived this long was not unloaded and loaded again between two looks.
const SETTLED: u64 = 500 * MILLISECOND;

/// Why an address has no name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Missing {
    /// What is there now may not be what was there for the sample.
    Stale,
    /// The JVM has ended.
    Unread,
    /// It is not what it was taken for.
    Invalid,
}

pub(super) struct Known {
    pub method: Method,
    first_seen: u64,
    /// Another method has had this address.
    is_in_reused_memory: bool,
    /// Samples from before this time may have been in another method.
    sure_from: Cell<u64>,
    checked_epoch: Cell<u64>,
    /// A freed method looks whole until its memory is used again, which no counter shows. So a
    /// reading lasts only if the method is known to have run since the last unloading.
    checked_until: Cell<u64>,
    /// By bytecode index.
    interpreted: RefCell<FxHashMap<u16, Frame>>,
}

#[derive(Default)]
pub(super) struct Methods(FxHashMap<u64, Rc<Known>>);

impl Methods {
    /// Whether a word that may be left over from a dead frame could be a method.
    pub fn could_be(&self, vm: &Vm, changes: &Changes, address: u64, time: u64) -> bool {
        self.0.contains_key(&address)
            || Method::read(vm, address).is_some()
            || changes.doubts_new_method(time)
            || !vm.is_alive()
    }

    /// The method that had this address, and was running, at `time`.
    pub fn get(
        &mut self,
        vm: &Vm,
        changes: &mut Changes,
        address: u64,
        time: u64,
    ) -> Result<Rc<Known>, Missing> {
        if changes.ended_unwatched(time) {
            return Err(Missing::Unread);
        }
        let is_checked = |known: &&Rc<Known>| {
            known.checked_epoch.get() == changes.class_epoch && time < known.checked_until.get()
        };
        let known = match self.0.get(&address).filter(is_checked) {
            Some(known) => known.clone(),
            None => self.read(vm, changes, address, time)?,
        };
        match time < known.sure_from.get() && changes.doubts_new_method(time) {
            true => Err(Missing::Stale),
            false => Ok(known),
        }
    }

    fn read(
        &mut self,
        vm: &Vm,
        changes: &mut Changes,
        address: u64,
        time: u64,
    ) -> Result<Rc<Known>, Missing> {
        let began = vm.memory.now();
        let method = Method::read(vm, address);
        changes.look_for_unloading(&vm.memory);
        let now = vm.memory.now();
        let Some(method) = method else {
            return match self.0.get(&address) {
                _ if changes.doubts_new_method(time) => Err(Missing::Stale),
                _ if !changes.has_ended && vm.is_alive() => Err(Missing::Invalid),
                _ if changes.has_unloaded() => Err(Missing::Unread),
                known => known.cloned().ok_or(Missing::Unread),
            };
        };
        let checked_until = if changes.doubts_new_method(time) {
            began
        } else {
            u64::MAX
        };
        let old = self.0.get(&address);
        if let Some(old) = old.filter(|old| old.method == method) {
            if old.is_in_reused_memory || now.saturating_sub(old.first_seen) < SETTLED {
                old.sure_from.set(now);
            }
            old.checked_epoch.set(changes.class_epoch);
            old.checked_until.set(checked_until);
            return Ok(old.clone());
        }
        let is_in_reused_memory = old.is_some();
        if is_in_reused_memory {
            changes.note_freed_code(now, 0);
        }
        let known = Rc::new(Known {
            method,
            first_seen: now,
            is_in_reused_memory,
            sure_from: Cell::new(now),
            checked_epoch: Cell::new(changes.class_epoch),
            checked_until: Cell::new(checked_until),
            interpreted: RefCell::default(),
        });
        if self.0.len() >= MAX_METHODS {
            self.0.clear();
        }
        self.0.insert(address, known.clone());
        Ok(known)
    }
}

impl Known {
    /// `bcp` is the address of a bytecode, or else the frame is at the method's start.
    pub fn interpreted_frame(&self, vm: &Vm, bcp: Option<u64>) -> Frame {
        let method = &self.method;
        let bci = bcp.map_or(0, |bcp| bcp.wrapping_sub(method.code.start) as u16);
        let kind = match method.is_native() {
            true => Kind::Native,
            false => Kind::Interpreted,
        };
        *(self.interpreted.borrow_mut().entry(bci))
            .or_insert_with(|| vm.memory.0.frame(kind, vec![method.scope(bci.into())]))
    }
}
