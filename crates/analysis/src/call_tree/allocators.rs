//! The functions that only pass a request for memory on.

pub(crate) fn is_allocator(function_name: &str) -> bool {
    const NAMES: [&str; 5] = ["malloc", "calloc", "realloc", "aligned_alloc", "mmap"];
    const STARTS: [&str; 6] = [
        "operator new",
        "__rust_",
        "__rdl_",
        "alloc::",
        "__gnu_cxx::",
        "hashbrown::",
    ];
    let name = function_name.trim_start_matches('<');
    NAMES.contains(&name) || STARTS.iter().any(|start| name.starts_with(start))
}
