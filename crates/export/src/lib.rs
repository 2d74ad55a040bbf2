//! Other tools' formats. `docs/exports.md` says what each holds.

mod differential;
mod firefox;
mod flame_graph;
mod folded;
mod interner;
mod llvm;
mod name_tree;
mod parquet;
mod pprof;
mod script;
mod text;

pub use differential::{write_differential_flame_graph, write_differential_folded};
pub use firefox::write_firefox;
pub use flame_graph::{escape as escape_markup, write_flame_graph};
pub use folded::write_folded;
pub use llvm::LlvmProfile;
pub use parquet::write_parquet;
pub use pprof::{PPROF_KEYS, write_pprof};
pub use script::{Script, ScriptField};
pub use text::printable;
