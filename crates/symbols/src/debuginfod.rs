//! The cache that gdb and the other clients of debuginfod share.

use std::path::PathBuf;

use crate::cache::user_caches;

/// The cache's directory, as elfutils chooses it. It may not exist yet.
pub fn debuginfod_cache() -> Option<PathBuf> {
    let chosen = std::env::var_os("DEBUGINFOD_CACHE_PATH").filter(|it| !it.is_empty());
    let older = std::env::home_dir().map(|home| home.join(".debuginfod_client_cache"));
    (chosen.map(PathBuf::from))
        .or(older.filter(|older| older.is_dir()))
        .or(user_caches().map(|caches| caches.join("debuginfod_client")))
}

/// The cached files with this build id, in hexadecimal. An empty one records that no server had it.
pub(crate) fn cached_files(build_id: &str) -> impl Iterator<Item = PathBuf> {
    let entry = debuginfod_cache().map(|cache| cache.join(build_id));
    let files = entry
        .into_iter()
        .flat_map(|entry| ["debuginfo", "executable"].map(|name| entry.join(name)));
    files.filter(|file| file.metadata().is_ok_and(|file| file.len() > 0))
}
