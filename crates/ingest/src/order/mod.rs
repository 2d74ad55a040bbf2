//! The second stage: puts records in time order, and follows the processes that they describe.

pub(crate) mod address_space;
pub(crate) mod command_lines;
pub(crate) mod data;
pub(crate) mod heap;
pub(crate) mod itt_spans;
pub(crate) mod module_table;
pub(crate) mod oversampling;
pub(crate) mod periods;
pub(crate) mod processes;
mod procfs;
mod queue;
mod remapped;
pub(crate) mod resident;
pub(crate) mod sequencer;
pub(crate) mod waits;
