//! Names a finished result from debug files that arrive later: `pitot resolve`.
//!
//! ```text
//! survey ─▶ search, debuginfod ─▶ resolver ─▶ names/ in the result, or in its copy ─▶ print
//! ```

mod copy;
mod debuginfod;
mod outcome;
pub mod print;
mod resolver;
mod search;
mod survey;

pub use copy::resolve_into;
pub use outcome::Resolved;
pub use resolver::{Resolver, check_debug_dirs};
