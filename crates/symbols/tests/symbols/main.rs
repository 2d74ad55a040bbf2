//! Compiles small programs and checks the names that the crate gives their code.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic)]

mod allocations;
mod changing_files;
mod corruption;
mod debug_files;
mod dwarf;
mod folding;
mod globals;
mod go;
mod kernel;
mod languages;
mod layout;
mod namesakes;
mod symbol_tables;
mod thread_base;
mod workshop;
