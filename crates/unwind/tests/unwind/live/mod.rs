//! Replays real x86-64 programs, with a sample at every instruction.

mod chain;
mod copy;
mod libc;
mod oracle;
mod precise;
mod recording;
