//! Queries over a result. [`Profile::load`] streams every run of every part into one merged
//! model, and each output reads that. [`Samples`] is for those that need each sample.

mod annotate;
mod call_tree;
mod cpu_time;
mod data;
mod diff;
mod dimensions;
mod error;
mod filter;
mod findings;
mod glob;
mod imbalance;
mod inclusive;
mod kept_code;
mod load;
mod lookup;
mod metric_tables;
mod metrics;
mod names;
mod open;
mod order;
mod outliers;
mod overview;
mod parallel;
mod profile;
mod query;
mod rank_counts;
mod ranks;
mod rows;
mod samples;
mod share;
mod spans;
mod steady;
mod summary;
#[cfg(test)]
mod tests;
mod text;
mod time_point;
mod tree_view;
mod wait_findings;
mod warnings;
mod weight;

pub use annotate::{
    AnnotatedLoop, Annotation, Instruction, SourceFile, SourceLine, SourceState, near_samples,
};
pub use call_tree::{Activity, CallTree, Function, Node, Parent, Site, TRUNCATED};
pub use cpu_time::{Cause, OffCpu, TimeAccount};
pub use data::{AddressSources, RunData};
pub use diff::{
    Change, Diff, DiffNode, DiffRow, DiffTree, LossCause, LostTime, Quantity, Scaling, ScalingKind,
    ScalingSide, Total, Verdict, load_sides,
};
pub use dimensions::{
    Decimal, Field, FieldReader, Key, Origin, Place, Read, SampleColumn, Source, Task, Value,
    ValueType, is_module,
};
pub use error::{QueryError, UnknownEvent};
pub use filter::{Condition, Filter, Subset};
pub use findings::{Finding, NextStep};
pub use imbalance::{Imbalance, Imbalances, Spread};
pub use kept_code::{Executed, ExecutedFunction, Loop, LoopRef};
pub use metric_tables::MetricTable;
pub use metrics::BoundMetric;
pub use names::{is_function, is_task, without_file};
pub use order::{Column, Order};
pub use outliers::{Outliers, RankBalance, RankTotals};
pub use overview::{EventOverview, Overview, RunOverview, StackCounts, Status};
pub use parallel::{MpiCall, Parallel, Region};
pub use pitot_code::Nesting;
pub use pitot_metrics::{Estimate, split_core_type};
pub use profile::Profile;
pub use query::Query;
pub use rank_counts::RankCounts;
pub use ranks::Ranks;
pub use rows::Row;
pub use samples::{RunThread, Sample, Samples};
pub use share::{percent, percentage, share, share_in_prose};
pub use spans::NamedSpan;
pub use steady::SteadyState;
pub use summary::{Bound, Gain, Sheet, Summary, seconds};
pub use text::{file_and_line, numbered};
pub use time_point::{TimePoint, parse_time, parse_time_point};
pub use tree_view::{Branch, Direction};
pub use weight::{Cell, Figures, Weight};
