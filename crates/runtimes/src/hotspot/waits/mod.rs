//! Tells what a blocked thread waits for. To the kernel, each such wait is on the thread's own futex.
//!
//! The look's copy of the stack gives the cause, by the JVM's functions in it, and the address of
//! the Java object. Only that object's class is read from the live JVM, and only if the collector
//! cannot have put another object in its place.

mod cause;
mod pauses;
mod references;

use pitot_unwind::{Position, Stack};
use rustc_hash::FxHashMap;

pub(super) use self::cause::{Cause, Causes};
use self::pauses::Pauses;
use self::references::{Purpose, Reference};
use super::jvm::Jvm;
use crate::runtime::Wait;

const COLLECTION: &str = "[garbage collection]";
const SAFEPOINT: &str = "[safepoint]";
const MAX_OBJECTS: usize = 1 << 16;
/// Holds the JVM's frames, and the innermost Java ones.
const MAX_LIVE_STACK_BYTES: usize = 16 << 10;

/// A look at a thread that is blocked in the JVM's own code.
pub(super) struct Look<'a> {
    /// As the JVM knows it.
    pub tid: u32,
    pub time: u64,
    pub stack: &'a [u8],
}

/// Where a walk first met Java.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// The address of the stack's copy.
    pub start: u64,
    pub at: Position,
}

/// What all workers have learnt from the waits in one JVM.
#[derive(Default)]
pub(super) struct Waits {
    pauses: Pauses,
    /// What was last found at each address, and since when.
    objects: FxHashMap<u64, (String, u64)>,
}

impl Waits {
    /// `jvm` has just walked the look's stack, unless it cannot be read.
    pub fn describe(&mut self, cause: Cause, look: &Look, mut jvm: Option<&mut Jvm>) -> Wait {
        if let Some(jvm) = &mut jvm {
            self.pauses.catch_up(&jvm.vm, look.time);
        }
        match cause {
            Cause::Collection => Wait::Stopped(COLLECTION),
            Cause::Safepoint | Cause::Allocation if self.pauses.was_collection(look.time) => {
                Wait::Stopped(COLLECTION)
            }
            Cause::Safepoint => Wait::Stopped(SAFEPOINT),
            Cause::Allocation | Cause::Other => Wait::Internal,
            Cause::Sleep => Wait::Sleep,
            Cause::Monitor | Cause::Notification | Cause::Park => {
                let wait = jvm.and_then(|jvm| self.on_object(cause, look, jvm));
                wait.unwrap_or(Wait::Lock(None))
            }
        }
    }

    fn on_object(&mut self, cause: Cause, look: &Look, jvm: &mut Jvm) -> Option<Wait> {
        let entry = jvm.entry?;
        let stack = Stack::new(entry.start, look.stack, false);
        let (purpose, reference) = references::find(jvm, cause, look.time, &stack, entry.at);
        let name = reference.and_then(|it| self.name(jvm, purpose, it, look.time));
        let name = name.or_else(|| self.name_if_still_waiting(cause, purpose, look, jvm));
        Some(match purpose {
            Purpose::Lock => Wait::Lock(name),
            Purpose::Join => Wait::Child(name),
        })
    }

    /// A long wait has only one look, which a collection may have outdated. But the collector
    /// keeps the live stack up to date. glibc's frames number a thread's waits, so they are equal
    /// only in the same one.
    fn name_if_still_waiting(
        &mut self,
        cause: Cause,
        purpose: Purpose,
        look: &Look,
        jvm: &mut Jvm,
    ) -> Option<String> {
        let (Entry { start, at }, now) = (jvm.entry?, jvm.vm.memory.now());
        let native = look.stack.get(..at.sp.checked_sub(start)? as usize)?;
        let length = look.stack.len().min(MAX_LIVE_STACK_BYTES) as u64;
        let read = |jvm: &Jvm| {
            let live = jvm.vm.memory.bytes(start, length);
            live.filter(|live| live.starts_with(native))
        };
        let live = read(jvm)?;
        let reference = match cause {
            Cause::Park => Reference::Address(jvm.threads.blocker(&jvm.vm, look.tid)?),
            _ => references::find(jvm, cause, look.time, &Stack::new(start, &live, false), at).1?,
        };
        read(jvm)?;
        self.name(jvm, purpose, reference, now)
    }

    /// `time` is when the reference was read.
    fn name(
        &mut self,
        jvm: &mut Jvm,
        purpose: Purpose,
        reference: Reference,
        time: u64,
    ) -> Option<String> {
        let moves_at_any_time = jvm.has_stale_references();
        let (vm, objects) = (&jvm.vm, jvm.threads.objects(&jvm.vm)?);
        let (address, time) = match reference {
            Reference::Address(address) => (address, time),
            Reference::Narrow(narrow) => (objects.widen(narrow.into())?, time),
            Reference::Constant(slot) => {
                let now = vm.memory.now();
                (objects.in_slot(&vm.memory, slot)?, now)
            }
        };
        let name = match purpose {
            Purpose::Lock => objects.class_name(vm, address)?,
            Purpose::Join => objects.name_of_thread(&vm.memory, address)?,
        };
        if self.objects.len() >= MAX_OBJECTS {
            self.objects.clear();
        }
        // What was there both before and after the look was there at the look.
        let known = self.objects.get(&address).filter(|(old, _)| *old == name);
        match known {
            Some(&(_, since)) if since <= time => return Some(name),
            Some(_) => {}
            None => drop(
                self.objects
                    .insert(address, (name.clone(), vm.memory.now())),
            ),
        }
        let is_sure = match moves_at_any_time {
            true => self.pauses.has_never_collected(vm),
            false => self.pauses.has_not_collected_since(vm, time),
        };
        is_sure.then_some(name)
    }
}
