//! Finds, explains and fetches events.

mod details;
mod encode;
mod encoding;
mod fetch;
mod search;

pub use encode::encode;
pub use fetch::fetch;
pub use search::search;
