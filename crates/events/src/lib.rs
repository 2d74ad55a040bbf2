//! Turns event names into encodings, for this CPU or any other. [`Catalogue`] is the way in.
//!
//! ```text
//! -e lists, files ─ syntax, resolve ─▶ lookup ─▶ Event
//!                                      │ asks, in this order
//!                                      ├─ presets  PAPI's, mem-loads and mem-stores
//!                                      ├─ kernel   generic, raw, watchpoints, tracepoints
//!                                      ├─ tables   on disk, the project's own, built in
//!                                      ├─ offcore  built from the tables' parts
//!                                      ├─ libpfm   if it is installed
//!                                      ├─ kernel   aliases in sysfs
//!                                      ├─ likwid   rewrites LIKWID's names
//!                                      └─ diagnose says why none of them knew the name
//!
//! [Event] ─ plan ─▶ groups and runs
//! ```

mod catalogue;
mod constants;
mod cpu;
mod data;
mod diagnose;
mod encoding;
mod error;
mod event;
mod events_file;
mod explain;
mod kernel;
mod libpfm;
mod lookup;
mod machine;
mod offcore;
mod plan;
mod rarity;
mod resolve;
mod search;
mod sum;
mod syntax;
mod tables;
mod work;

pub use catalogue::Catalogue;
pub use cpu::CpuModel;
pub use encoding::{Constraints, Encoding, Precision};
pub use error::EventError;
pub use event::{Event, EventKind, RunTime, Scale, Term};
pub use explain::{Coverage, Explanation};
pub use kernel::format::numbers_in;
pub use offcore::OffcorePart;
pub use plan::{Plan, PlanOptions, Proof, Run};
pub use search::Listing;
pub use sum::Sum;
pub use tables::MetricFile;
pub use tables::fetch::{Fetched, default_cache, fetch, public_home};
pub use tables::rows::TableRows;
pub use tables::server::TableServer;
pub use tables::store::{MAX_TABLE_BYTES, TableDirectory, TableStore, read_text};
pub use work::Work;
