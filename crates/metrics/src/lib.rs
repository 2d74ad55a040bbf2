//! Formulas over events, their 95 % intervals, and the analyses that choose them.

mod bind;
mod error;
mod estimate;
mod evaluate;
mod file;
mod formula;
mod standard;

pub use error::MetricError;
pub use estimate::{Estimate, Input, mean_of};
pub use evaluate::{Evaluator, inputs_of};
pub use formula::quote;
pub use standard::{standard_metrics, with_standard_metrics};
