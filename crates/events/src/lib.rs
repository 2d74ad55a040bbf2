//! Turns event names into encodings. [`Catalogue`] is the way in.

mod catalogue;
mod error;
mod event;
mod kernel;
mod syntax;

pub use catalogue::Catalogue;
pub use error::EventError;
pub use event::{Encoding, Event, EventKind, Scale};
