//! VTune's command lines, as a translation onto pitot's own.

pub mod amplxe;
mod call;
mod claim;
mod console;
pub mod controller;
mod links;
mod machine;
mod recorder;
mod runner;
mod search_dirs;
mod sheet;
mod tools;
mod values;
pub mod vtl;

pub use call::Call;
pub use console::Console;
pub use links::make_links;
pub use runner::{Prepared, Runner};
pub use tools::shield;
