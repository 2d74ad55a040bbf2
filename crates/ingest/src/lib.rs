//! Perf records to a result: processes, mappings, unwinding, interning and names.
//!
//! ```text
//! Feed ─┐                 ┌─ worker ─┐
//! Feed ─┼─▶ sequencer ──▶ ┼─ worker ─┼──▶ writer ──▶ log
//! Feed ─┘                 └─ worker ─┘     ▲  │
//!                                          └ namer
//! ```
//!
//! A [`Feed`] copies what matters out of a ring. The sequencer puts records in time order and
//! gives each sample the mappings of its moment. Workers unwind, the writer interns, and the
//! namer looks up each distinct address once. Nothing downstream can stall a feed.

mod address_space;
mod backlog;
mod concurrency;
mod decoder;
mod driver;
mod feed;
mod fields;
mod file_feed;
mod hot_code;
mod imported;
mod inference;
mod interner;
mod kernel_chain;
mod layout;
mod message;
mod module_table;
mod namer;
mod oversampling;
mod periods;
mod pipeline;
mod processes;
mod procfs;
pub mod record;
mod recorded_chain;
mod recover;
mod repeats;
mod sequencer;
mod thread_names;
mod worker;
mod writer;

pub use concurrency::{CPUS_PER_FEED, Concurrency};
pub use decoder::{Decoded, Decoder, UNKNOWN_CPU, record_kind};
pub use driver::{Driver, Opened, Quirks, Source, times_throttled};
pub use feed::Feed;
pub use fields::Fields;
pub use file_feed::FileFeed;
pub use imported::{FindFile, FoundFile, Imported};
pub use layout::{Dialect, Layout, ReadFormat, sample_field};
pub use oversampling::{ExtraEvents, NotOpened, OversampledEvent, Oversampling};
pub use pipeline::{Config, Ingest, Ingested};
pub use pitot_unwind::Arch;
pub use recover::{recover_names, was_replaced};
pub use sequencer::OnExit;
