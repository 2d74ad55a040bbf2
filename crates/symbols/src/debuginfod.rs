//! The cache that gdb and the other clients of debuginfod share.

use std::path::PathBuf;

/// The cache's directory, as elfutils chooses it. It may not exist yet.
pub fn debuginfod_cache() -> Option<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let home = std::env::home_dir();
    let older = home
        .as_ref()
        .map(|home| home.join(".debuginfod_client_cache"));
    let caches = variable("XDG_CACHE_HOME").or(home.map(|home| home.join(".cache")));
    variable("DEBUGINFOD_CACHE_PATH")
        .or(older.filter(|older| older.is_dir()))
        .or(caches.map(|caches| caches.join("debuginfod_client")))
}

/// The cached files with this build id, in hexadecimal. An empty one records that no server had it.
pub(crate) fn cached_files(build_id: &str) -> impl Iterator<Item = PathBuf> {
    let entry = debuginfod_cache().map(|cache| cache.join(build_id));
    let files = entry
        .into_iter()
        .flat_map(|entry| ["debuginfo", "executable"].map(|name| entry.join(name)));
    files.filter(|file| file.metadata().is_ok_and(|file| file.len() > 0))
}
