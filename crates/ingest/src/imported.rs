//! What stands in for the live system when records come from another time or machine.
//! Nothing under `/proc` says anything of their processes.

use pitot_process::Module;
use pitot_result::{Diagnostic, ModuleKind};
use pitot_symbols::{Binary, KernelSymbols};

use crate::decode::record::Identity;

pub struct Imported {
    /// Where the recorded kernel's text started.
    pub kernel_base: Option<u64>,
    /// The same kernel's names, wherever it lies now.
    pub kernel_symbols: Result<KernelSymbols, Diagnostic>,
    pub find_file: FindFile,
}

/// Is given a mapped file's recorded path, and its build id if the mapping has one.
pub type FindFile = Box<dyn Fn(&[u8], Option<&[u8]>) -> FoundFile + Send>;

pub struct FoundFile {
    pub binary: Option<Binary>,
    /// As recorded; empty if there is none.
    pub build_id: Vec<u8>,
    /// Shown if a sample needs the file.
    pub doubt: Option<Diagnostic>,
}

pub(crate) fn module(find_file: &FindFile, id: u32, path: &[u8], identity: &Identity) -> Module {
    let build_id = match identity {
        Identity::BuildId(build_id) => Some(&build_id[..]),
        Identity::Inode { .. } => None,
    };
    let FoundFile {
        binary,
        build_id,
        doubt,
    } = find_file(path, build_id);
    let Some(binary) = binary else {
        let stored = pitot_result::Module {
            kind: ModuleKind::Unreadable,
            tier: None,
            path: path.to_vec(),
            build_id,
            version: None,
        };
        return Module::without_binary(id, stored, doubt);
    };
    let mut module = Module::with_binary(id, path, binary);
    module.problem = doubt;
    module
}
