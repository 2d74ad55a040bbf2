//! Machine code as control flow, for x86-64 and aarch64.
//!
//! ```text
//! while recording   an Image ─ survey ─▶ parts and exits, which the result keeps
//! while reading     parts and exits ─ decode ─ graph ─ loops ─▶ Function ─ executions
//! ```

mod chase;
mod decode;
mod executions;
mod function;
mod graph;
mod loops;
mod survey;
#[cfg(test)]
mod tests;
mod vectors;

pub use decode::{Arch, Callee, Flow, Instruction, Width};
pub use executions::{Executions, Run};
pub use function::{Function, Nesting};
pub use graph::{Block, Exits, Part};
pub use loops::Loop;
pub use survey::{Image, Pointer, Survey, Surveyor};
pub use vectors::Vectors;
