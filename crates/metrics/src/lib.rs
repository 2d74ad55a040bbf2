//! Formulas over events, their 95 % intervals, and the analyses that choose them.
//!
//! ```text
//! data/*.toml, a user's file ─ file ───┐
//!                                      ├▶ Section ─ choose ─▶ events and metrics for one machine
//! a vendor's JSON ──────────── vendor ─┘              │ `bind` writes definitions out
//!                                                     └ `resolver` says which events are at hand
//! a stored metric ─ evaluate ─▶ Estimate
//! ```

mod analysis;
mod bind;
mod choose;
mod core_types;
mod error;
mod estimate;
mod evaluate;
mod file;
mod formula;
mod refusal;
mod resolver;
mod standard;
mod topdown;
mod vendor;

pub use analysis::{AnalysisInfo, built_in_analyses, built_in_text, vendor_groups};
pub use choose::{Chooser, Chosen};
pub use core_types::split_core_type;
pub use error::MetricError;
pub use estimate::{Estimate, Input, mean_of, students_t};
pub use evaluate::{Evaluator, inputs_of};
pub use formula::quote;
pub use standard::{standard_metrics, with_standard_metrics};
