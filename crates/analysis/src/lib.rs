//! Queries over a result. [`Profile::load`] streams every run of every part into one merged
//! model, and each output reads that. [`Samples`] is for those that need each sample.

mod annotate;
mod call_tree;
mod caveats;
mod cpu_time;
mod diff;
mod dimensions;
mod error;
mod filter;
mod findings;
mod load;
mod lookup;
mod metric_tables;
mod metrics;
mod moment;
mod names;
mod order;
mod outline;
mod overview;
mod profile;
mod prose;
mod rank_counts;
mod ranks;
mod rows;
mod samples;
mod share;
mod steady;
mod tally;
#[cfg(test)]
mod tests;

pub use annotate::{Annotation, Instruction, SourceFile, SourceLine, SourceState, near_samples};
pub use call_tree::{CallTree, Function, Node, Parent, Site, TRUNCATED};
pub use cpu_time::{Cause, TimeAccount};
pub use diff::{Change, Diff, DiffRow, Quantity, Total, Verdict, load_sides};
pub use dimensions::{
    Field, FieldReader, Key, Origin, Place, Read, SampleColumn, Source, Task, Value, ValueType,
};
pub use error::{QueryError, UnknownEvent};
pub use filter::{Condition, Filter, Subset};
pub use findings::{Finding, Next};
pub use load::Query;
pub use metric_tables::MetricTable;
pub use metrics::BoundMetric;
pub use moment::{Moment, parse_moment, parse_time};
pub use order::{Column, Order};
pub use outline::{Branch, Direction};
pub use overview::{EventOverview, Overview, RunOverview, StackCounts, Status};
pub use pitot_metrics::{Estimate, split_core_type};
pub use profile::{Cell, Profile, Weight};
pub use prose::numbered;
pub use rank_counts::RankCounts;
pub use ranks::{Imbalance, Imbalances, Ranks, Spread};
pub use rows::{Figures, Row};
pub use samples::{RunThread, Sample, Samples};
pub use share::{percent, percentage, share, share_in_prose};
pub use steady::SteadyState;
