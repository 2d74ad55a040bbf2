//! Walks the frames of a HotSpot JVM on x86-64 or aarch64, from outside it.
//!
//! The frames are in the sample's stack copy. What they mean is in the JVM's memory, which is read
//! a little later, may have changed by then, and is never trusted: every read is bounded, and
//! `changes.rs` decides whether what was read can speak for the moment of the sample.

mod aarch64;
mod blob;
mod bytecodes;
mod changes;
mod code_cache;
mod counters;
mod diagnostics;
mod flags;
mod inlining;
mod interpreter;
mod jvm;
mod kind;
mod layout;
mod loops;
mod memory;
mod method;
mod methods;
mod objects;
mod prologue;
mod runtime;
mod schedule;
mod scopes;
mod stream;
mod threads;
mod vm;
mod waits;
mod walk;

pub(crate) use self::runtime::HotSpot;
// For the tests that walk a JVM through memory that lies.
pub use self::{jvm::Jvm, kind::Kind, memory::Process, walk::JvmWalker};
