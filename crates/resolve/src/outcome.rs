//! What was named, and what is still missing.

use std::path::PathBuf;

use pitot_result::{Diagnostic, Module, ModuleKind, diagnostic};

pub struct Resolved {
    pub path: PathBuf,
    /// Those with most samples first.
    pub(crate) modules: Vec<ModuleOutcome>,
    pub warnings: Vec<Diagnostic>,
}

/// The counts are of distinct addresses, as they stand afterwards.
pub(crate) struct ModuleOutcome {
    pub module: Module,
    pub samples: u64,
    pub addresses: u64,
    pub named: u64,
    pub with_lines: u64,
    pub changed: u64,
    /// The file that the changes came from.
    pub source: Option<PathBuf>,
}

/// What the search for a module's files came to.
pub(crate) enum Found {
    /// At most the stripped binary.
    Nothing,
    /// A file that has the module's name.
    OtherBuild(PathBuf),
    /// For a module whose frames are offsets in the binary.
    OnlyDebugFile(PathBuf),
    Symbols,
}

impl ModuleOutcome {
    /// Says why some of its code has no names.
    pub fn shortfall(&self, found: &Found, has_asked: bool) -> Option<Diagnostic> {
        let module = &self.module;
        let id = hex::encode(&module.build_id);
        let (cause, help) = match found {
            _ if self.named == self.addresses => return None,
            _ if module.kind == ModuleKind::Kernel => (
                "the kernel's are read only while recording".into(),
                "record as root, or give `pitot import` a copy of /proc/kallsyms",
            ),
            Found::Symbols => (
                "its symbols do not cover them".into(),
                "they may be stubs or assembly; `pitot report --callers` shows what runs them",
            ),
            _ if id.is_empty() => (
                "it has no build id by which to know its debug file".into(),
                "link it with -Wl,--build-id, and record again",
            ),
            Found::OnlyDebugFile(file) => (
                format!(
                    "the binary was not there when the result was made, and {} cannot stand in for it",
                    file.display()
                ),
                "put the binary, stripped or not, in a --debug-dir too",
            ),
            Found::OtherBuild(file) => (
                format!("{} is from another build than {id}", file.display()),
                "bring the file that was made with the recorded build; `readelf -n` shows a file's id",
            ),
            Found::Nothing => (
                format!("no debug file has its build id, {id}"),
                match has_asked {
                    true => "give --debug-dir the directory of its debug file or unstripped binary",
                    false => {
                        "give --debug-dir the directory of its debug file or unstripped binary, or set DEBUGINFOD_URLS"
                    }
                },
            ),
        };
        let warning = diagnostic!(
            UnnamedCode,
            "{unnamed} of the {addresses} addresses in {module} have no name: {cause}",
            unnamed = self.addresses - self.named,
            addresses = self.addresses,
            module = module.path_text(),
            cause
        );
        Some(warning.with_help(help))
    }
}
