//! Where to look for the recorded machine's files, and what to make of the samples.

use std::path::PathBuf;

#[derive(Default, Clone)]
pub struct Options {
    /// Holds the recorded machine's binaries, under their full paths or their names alone.
    pub symfs: Option<PathBuf>,
    /// A copy of the recorded kernel's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
    /// Where perf keeps copies of the binaries that it has recorded.
    pub build_id_cache: Option<PathBuf>,
    /// Whether to decode data addresses for samples that have registers.
    pub data: bool,
}
