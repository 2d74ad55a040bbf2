//! How a result was recorded and how each run went, in each format.

mod data;
mod text;

pub use self::data::{to_json, write_csv};
pub use self::text::write_text;
