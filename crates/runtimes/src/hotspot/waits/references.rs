//! Finds, in a blocked thread's Java frames, the object that it waits for.
//!
//! An interpreted frame has its locals and its monitors at fixed places. For a compiled one, the
//! debug information says where they are, but leaves out the locals that are no longer needed.

use std::rc::Rc;
use std::sync::Arc;

use pitot_unwind::{Arch, Position, Stack};

use super::cause::Cause;
use crate::hotspot::code_cache::Site;
use crate::hotspot::jvm::Jvm;
use crate::hotspot::kind::Kind;
use crate::hotspot::method::first_parameter_is_object;
use crate::hotspot::scopes::Value;
use crate::hotspot::walk::Walk;

/// Enough to get from `Unsafe.park` to the lock's own method.
const MAX_FRAMES: usize = 10;
const MAX_MONITORS: u64 = 256;
const MONITOR_BYTES: u64 = 16;
/// HotSpot numbers each half of a register.
const RBP: u32 = 2 * 5;
const X29: u32 = 2 * 29;

/// These only pass a park on.
const PARK_HELPERS: [&str; 10] = [
    "locks.LockSupport.",
    "locks.AbstractQueuedSynchronizer$ConditionNode.block",
    "locks.AbstractQueuedLongSynchronizer$ConditionNode.block",
    "ForkJoinPool.managedBlock",
    "ForkJoinPool.unmanagedBlock",
    "ForkJoinPool.compensatedBlock",
    "LinkedTransferQueue$DualNode.await",
    "LinkedTransferQueue$Node.block",
    "SynchronousQueue$TransferQueue$QNode.block",
    "SynchronousQueue$TransferStack$SNode.block",
];
/// The classes of `java.util.concurrent` whose methods give `this` as the blocker.
const OWN_BLOCKERS: [&str; 14] = [
    "locks.AbstractQueuedSynchronizer",
    "locks.AbstractQueuedSynchronizer$ConditionObject",
    "locks.AbstractQueuedLongSynchronizer",
    "locks.AbstractQueuedLongSynchronizer$ConditionObject",
    "locks.StampedLock",
    "CompletableFuture$Signaller",
    "Exchanger",
    "ForkJoinPool",
    "FutureTask",
    "LinkedTransferQueue",
    "Phaser$QNode",
    "SynchronousQueue$TransferQueue",
    "SynchronousQueue$TransferStack",
    "SynchronousQueue$Transferer",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Lock,
    /// The object is a thread, whose end is awaited.
    Join,
}

#[derive(Clone, Copy)]
pub(super) enum Reference {
    Address(u64),
    Narrow(u32),
    /// Where compiled code keeps the address.
    Constant(u64),
}

/// A call of a method, which may have been inlined.
struct Call {
    method: u64,
    name: Arc<str>,
    at: Position,
    code: Code,
}

enum Code {
    Interpreted,
    /// The compiled wrapper of a native method.
    Wrapper,
    /// With the position of its scope.
    Compiled(Rc<Site>, u32),
}

/// `at` is the innermost Java frame.
pub(super) fn find(
    jvm: &mut Jvm,
    cause: Cause,
    time: u64,
    stack: &Stack,
    at: Position,
) -> (Purpose, Option<Reference>) {
    let mut walk = Walk::new(jvm, time, stack, &|_| true);
    let mut calls = Vec::new();
    walk.list_calls(at, &mut calls);
    let reference = calls.first().and_then(|innermost| match cause {
        Cause::Monitor => walk.newest_monitor(innermost),
        Cause::Notification if is_wait(innermost) => walk.first_local(innermost),
        Cause::Park => walk.blocker(&calls[1..]),
        _ => None,
    });
    let caller = calls.iter().find(|call| !is_wait(call));
    match caller.is_some_and(|call| &*call.name == "java.lang.Thread.join") {
        true if cause == Cause::Notification => (Purpose::Join, reference),
        _ => (Purpose::Lock, reference),
    }
}

fn is_wait(call: &Call) -> bool {
    call.name.starts_with("java.lang.Object.wait")
}

impl Call {
    fn name_in_concurrent(&self) -> &str {
        (self.name.strip_prefix("java.util.concurrent.")).unwrap_or_default()
    }

    fn class_in_concurrent(&self) -> &str {
        let parts = self.name_in_concurrent().rsplit_once('.');
        parts.map_or("", |(class, _)| class)
    }
}

impl Walk<'_> {
    /// Innermost first, up to the first that is in doubt.
    fn list_calls(&mut self, mut at: Position, calls: &mut Vec<Call>) -> Option<()> {
        for _ in 0..MAX_FRAMES {
            (self.jvm.owns(at.pc) && !self.guessed).then_some(())?;
            let (methods, caller) = match self.jvm.interpreter.code.contains(&at.pc) {
                true => (
                    vec![(self.method_slot(at).ok()?, Code::Interpreted)],
                    self.caller_of_whole(at),
                ),
                false => (self.methods_in_blob(at)?, self.step_blob(at, None).caller),
            };
            for (method, code) in methods {
                let jvm = &mut *self.jvm;
                let known = (jvm.methods).get(&jvm.vm, &mut jvm.changes, method, self.time);
                calls.push(Call {
                    method,
                    name: known.ok()?.method.scope(0).function,
                    at,
                    code,
                });
            }
            at = caller.ok()?;
        }
        Some(())
    }

    fn methods_in_blob(&mut self, at: Position) -> Option<Vec<(u64, Code)>> {
        let site = (self.return_site(at).ok()).filter(|site| !self.doubts(&site.blob))?;
        Some(match site.blob.nmethod() {
            None => Vec::new(),
            Some(nmethod) if nmethod.kind == Kind::Native => vec![(nmethod.method, Code::Wrapper)],
            Some(_) => {
                let info = site.blob.debug_info(&self.jvm.vm)?;
                let scopes = info.scopes_of_call(site.pc.checked_sub(site.blob.code_start)?)?;
                let compiled = |(method, scope)| (method, Code::Compiled(site.clone(), scope));
                scopes.into_iter().map(compiled).collect()
            }
        })
    }

    /// `calls` start with the caller of `Unsafe.park`.
    fn blocker(&self, calls: &[Call]) -> Option<Reference> {
        let park = calls.first()?;
        if park.class_in_concurrent() == "locks.LockSupport"
            && first_parameter_is_object(&self.jvm.vm, park.method)
            && let Some(blocker) = self.first_local(park)
        {
            return Some(blocker);
        }
        let is_helper = |call: &&Call| {
            (PARK_HELPERS.iter()).any(|start| call.name_in_concurrent().starts_with(start))
        };
        let mut callers = calls.iter().skip_while(is_helper).peekable();
        let class = callers.peek()?.class_in_concurrent();
        OWN_BLOCKERS.contains(&class).then_some(())?;
        // A method that has no more use for `this` was called by one of the same object.
        (callers.take_while(|call| call.class_in_concurrent() == class))
            .find_map(|call| self.first_local(call))
    }

    /// `this`, or the first argument of a static method.
    fn first_local(&self, call: &Call) -> Option<Reference> {
        let address = match &call.code {
            Code::Interpreted => self.pointer_in_frame(call.at, self.bcp_slot(call.at) + 8)?,
            Code::Wrapper => call.at.sp,
            Code::Compiled(site, scope) => {
                let value = site.blob.debug_info(&self.jvm.vm)?.first_local(*scope)?;
                return self.locate(value, site, call.at);
            }
        };
        self.address_at(address)
    }

    /// A frame lists a monitor from before it has the lock.
    fn newest_monitor(&self, call: &Call) -> Option<Reference> {
        match &call.code {
            Code::Interpreted => {
                let bottom = self.bcp_slot(call.at).wrapping_sub(8);
                let top = self.pointer_in_frame(call.at, bottom)?;
                let count = Some(bottom.checked_sub(top)? / MONITOR_BYTES);
                let monitors = 0..count.filter(|&count| count <= MAX_MONITORS)?;
                // A free one has no object.
                (monitors.map(|index| top.wrapping_add(index * MONITOR_BYTES + 8)))
                    .find_map(|object| self.address_at(object))
            }
            Code::Wrapper => None,
            Code::Compiled(site, scope) => {
                let value = site.blob.debug_info(&self.jvm.vm)?.last_monitor(*scope)?;
                self.locate(value, site, call.at)
            }
        }
    }

    /// The pointer to the locals lies just above it, and that to the newest monitor just below.
    fn bcp_slot(&self, at: Position) -> u64 {
        (at.fp).saturating_sub(self.jvm.vm.layout.interpreter.bcp_slot)
    }

    /// Later releases keep these as a count of words from the frame pointer.
    fn pointer_in_frame(&self, at: Position, slot: u64) -> Option<u64> {
        let word = self.stack.read(slot).ok()?;
        Some(match (word as i64).unsigned_abs() < 1 << 20 {
            true => at.fp.wrapping_add(word.wrapping_mul(8)),
            false => word,
        })
    }

    fn address_at(&self, slot: u64) -> Option<Reference> {
        let address = self.stack.read(slot).ok().filter(|&address| address != 0)?;
        Some(Reference::Address(address))
    }

    /// `value`'s place is as `location.hpp` packs it. A call keeps only the frame pointer.
    fn locate(&self, value: Value, site: &Site, at: Position) -> Option<Reference> {
        const WIDE: u32 = 2;
        let location = match value {
            Value::At(location) => location,
            Value::Constant(index) => {
                let offset = 8 * u64::from(index.checked_sub(1)?);
                return Some(Reference::Constant(
                    site.blob.nmethod()?.constants?.checked_add(offset)?,
                ));
            }
            Value::Eliminated => return None,
        };
        let (kind, is_in_register, number) = (location & 0xf, location & 0x10 != 0, location >> 5);
        let frame_pointer = match self.arch() {
            Arch::X86_64 => RBP,
            Arch::Aarch64 => X29,
        };
        let word = match is_in_register {
            true => (number == frame_pointer).then_some(at.fp)?,
            false => (self.stack.read(at.sp.wrapping_add(4 * u64::from(number)))).ok()?,
        };
        let is_narrow = Some(kind.into()) == self.jvm.vm.layout.nmethod.narrow_location;
        match kind {
            WIDE => Some(Reference::Address(word)),
            _ => is_narrow.then_some(Reference::Narrow(word as u32)),
        }
    }
}
