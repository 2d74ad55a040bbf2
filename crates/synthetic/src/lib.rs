//! Writes results that no program produced, through the real writer. They give tests exact
//! answers, and benchmarks sizes that would take hours to record.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod data;
mod large;
mod part;
mod stacks;

pub use data::write_shared_data;
pub use large::Large;
pub use part::{MILLION, NewPart, NewRun, event, wait_columns};
