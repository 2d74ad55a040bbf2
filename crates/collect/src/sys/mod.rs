//! The system calls that have no safe wrapper. All of the crate's `unsafe` is in these modules.
#![allow(unsafe_code)]

pub mod perf;
pub mod process;
pub mod ring;
pub mod thread;
