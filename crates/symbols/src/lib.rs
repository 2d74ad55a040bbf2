//! Opens a module's files and turns addresses into functions, lines and inline chains.
//!
//! A [`Binary`] is cheap to open and serves the unwinder. A [`Symbolizer`] on top of it loads
//! symbols and DWARF as addresses ask for them. [`KernelSymbols`] does the same for the kernel.
//!
//! Files are held open and never mapped, so one that is deleted still reads, and one that is
//! overwritten neither crashes the reader nor lends its new names to old addresses.

mod archive;
mod binary;
mod cache;
mod debug_files;
mod debuginfod;
mod demangle;
mod dwarf;
mod elf;
mod error;
mod exports;
mod folding;
mod globals;
mod go;
mod kernel;
mod late_files;
mod libgomp;
mod location;
mod plt;
mod problems;
mod range_map;
mod root;
mod source;
mod symbol_files;
mod symbol_table;
mod symbolizer;
mod thread_base;
mod unwind_entries;
mod variables;

pub use binary::{Binary, Section};
pub use cache::Cache;
pub use debuginfod::debuginfod_cache;
pub use dwarf::ThroughPointer;
pub use error::Error;
pub use globals::{Global, Globals};
pub use go::{GoFunction, GoTable};
pub use kernel::{KernelSymbol, KernelSymbols};
pub use late_files::DebugLevel;
pub use location::{LineRow, Location, Relocated, Scope, SourceFrame};
pub use root::Root;
pub use source::FileStamp;
pub use symbolizer::Symbolizer;
