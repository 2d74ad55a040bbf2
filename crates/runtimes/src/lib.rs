//! The frames and names of code that a language's runtime generates.
//!
//! Each folder implements [`Runtime`](runtime::Runtime), and has a line in `registry.rs`.

mod anonymous;
mod context;
mod dotnet;
mod generated;
mod go;
mod hosted;
pub mod hotspot;
mod luajit;
mod names;
mod perf_map;
mod php;
mod python;
mod registry;
mod runtime;
mod setup;
mod state;
mod v8;

pub use context::{Clock, Context};
pub use hosted::{Hosted, Views};
pub use registry::{diagnostics, prepare};
pub use runtime::{Sample, ThreadInfo, Wait};
pub use setup::{ITT_JIT, NO_RUNTIME_OPTIONS, PYTHON_FRAMES, Setup};
