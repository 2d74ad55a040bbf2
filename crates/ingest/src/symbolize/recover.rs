//! Finds the names that a killed or still running recorder had not yet written.

use std::sync::Arc;

use pitot_process::file_version;
use pitot_process::procfs::path_from_bytes;
use pitot_result::{Module, ModuleKind, Tables};
use pitot_symbols::{Binary, Symbolizer};
use rustc_hash::FxHashMap;

use super::namer::frame_name;

/// Uses only files that are provably the ones recorded, so a rebuilt binary lends no names.
pub fn recover_names(tables: &mut Tables) {
    let mut symbolizers = FxHashMap::default();
    for (frame, name) in tables
        .frames
        .iter()
        .zip(&mut tables.names)
        .filter(|(_, name)| name.is_none())
    {
        let symbolizer = symbolizers
            .entry(frame.module)
            .or_insert_with(|| reopen(&tables.modules[frame.module as usize]));
        *name = symbolizer
            .as_mut()
            .map(|symbolizer| frame_name(symbolizer.lookup(frame.address)));
    }
}

/// Whether another file now stands where the module's was.
pub fn was_replaced(module: &Module) -> bool {
    is_file(module) && path_from_bytes(&module.path).exists() && reopen(module).is_none()
}

fn is_file(module: &Module) -> bool {
    // On Windows, a stranger's path could name a machine on the network.
    cfg!(unix) && module.kind == ModuleKind::Binary && module.path.starts_with(b"/")
}

fn reopen(module: &Module) -> Option<Symbolizer> {
    if !is_file(module) {
        return None;
    }
    let binary = Binary::open(&path_from_bytes(&module.path)).ok()?;
    let is_same = match binary.build_id() {
        Some(build_id) => build_id == module.build_id,
        None => module.build_id.is_empty() && file_version(&binary) == module.version,
    };
    is_same.then(|| Symbolizer::new(Arc::new(binary)))
}
