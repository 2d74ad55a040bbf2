//! Other tools' formats.

mod folded;
mod text;

pub use folded::write_folded;
pub use text::printable;
