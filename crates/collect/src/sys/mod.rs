//! What safe Rust cannot say: some system calls, and exact instructions. All of the crate's `unsafe` is in these modules.
#![allow(unsafe_code)]

pub mod heap;
pub mod loops;
pub mod numa;
pub mod own_session;
pub mod perf;
pub mod process;
pub mod ring;
mod stack;
pub mod terminal;
pub mod thread;
