//! Perf records to a result: processes, mappings, unwinding, interning and names.
//!
//! ```text
//! read      order          unwind        write
//!
//! Feed ─┐                 ┌─ worker ─┐
//! Feed ─┼─▶ sequencer ──▶ ┼─ worker ─┼──▶ writer ──▶ log
//! Feed ─┘                 └─ worker ─┘     ▲  │
//!                                          └ namer       symbolize
//! ```
//!
//! A [`Feed`] copies what matters out of a ring. The sequencer puts records in time order and
//! gives each sample the mappings of its moment. Workers unwind, the writer interns, and the
//! namer looks up each distinct address once. Nothing downstream can stall a feed.

mod concurrency;
mod decode;
mod imported;
mod message;
mod order;
mod pipeline;
mod read;
mod symbolize;
mod unwind;
mod write;

pub use concurrency::{CPUS_PER_FEED, Concurrency};
pub use decode::branches::{Branch, BranchEvents, branches};
pub use decode::decoder::{Decoded, Decoder, UNKNOWN_CPU, record_kind, wakee};
pub use decode::driver::{Driver, Opened, Quirks, Source, times_throttled};
pub use decode::fields::Fields;
pub use decode::heap::{Allocation, HeapRecord};
pub use decode::layout::{Dialect, Layout, ReadFormat, sample_field};
pub use decode::memory::{AddressSource, MemoryFields, latency_event};
pub use decode::record;
pub use decode::scheduling::{
    BlockedStack, Look, OfWait, Scheduling, ThreadState, WaitKind, WaitObject,
};
pub use imported::{FindFile, FoundFile, Imported};
pub use order::data::FindRobustList;
pub use order::oversampling::{ExtraEvents, NotOpened, OversampledEvent, Oversampling};
pub use order::sequencer::OnExit;
pub use order::waits::WaitEvents;
pub use pipeline::{Config, Ingest, Ingested};
pub use pitot_unwind::Arch;
pub use read::allocations::AllocationRing;
pub use read::feed::Feed;
pub use read::file_feed::FileFeed;
pub use read::itt_ring::IttRing;
pub use symbolize::late::{SampledAddress, SampledBuild, name_late};
pub use symbolize::recover::{recover_names, was_replaced};
pub use unwind::data::FindNode;
pub use write::allocations::AllocationEvents;
