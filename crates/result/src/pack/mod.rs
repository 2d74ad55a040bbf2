//! Packs: results in one ordinary zip, each a top-level folder with the layout that it has on disk.

mod gather;
mod mask;
mod transfer;
mod unpack;
mod write;

pub use gather::PackOptions;
pub use transfer::{Arrival, Transfer};
pub use unpack::{copy, unpack};
pub use write::pack;
