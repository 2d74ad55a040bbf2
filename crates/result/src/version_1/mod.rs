//! Turns what format version 1 stored into today's model. Nothing else knows that version.
//!
//! Its chunks are told by their kinds, and its JSON by what is missing, since a result that was
//! retried has logs of both versions.

mod chunks;
mod events;
mod notes;

pub(crate) use chunks::upgrade_chunk;
pub(crate) use events::events;
pub(crate) use notes::notes;
