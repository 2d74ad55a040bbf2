//! Queries over a result. [`Profile::load`] streams every run of every part into one merged
//! model, and each output reads that.

mod call_tree;
mod caveats;
mod context;
mod error;
mod filter;
mod load;
mod overview;
mod profile;
mod prose;
mod rows;
mod samples;

pub use call_tree::{CallTree, Function, Node, Site};
pub use context::{Context, Task};
pub use error::{QueryError, UnknownEvent};
pub use filter::{Filter, Moment};
pub use load::Query;
pub use overview::{EventOverview, Overview, RunOverview, StackCounts, Status};
pub use profile::{Cell, Profile, Weight};
pub use rows::{Figures, Key, Row};
pub use samples::{RunThread, Sample, Samples};
