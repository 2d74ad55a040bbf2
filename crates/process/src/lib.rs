//! A profiled process from outside: its modules, memory and files.

mod container;
pub mod files;
mod memory;
mod module;
pub mod procfs;

pub use container::Containers;
pub use memory::Memory;
pub use module::{Mapping, Module, file_version};
pub use procfs::Task;
