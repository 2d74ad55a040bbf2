//! How the functions of generated code are named.

use pitot_result::SourceFrame;

/// The name of an address that was reused too near the sample's time to tell by what.
pub(crate) const STALE: &str = "[stale JIT code]";

pub(crate) fn plain(name: &str) -> SourceFrame {
    SourceFrame {
        function: name.into(),
        file: None,
        line: None,
        local_to: None,
    }
}

/// A script's function gets its file, since many share a name.
pub(crate) fn in_script(function: &str, file: &str, line: Option<u32>) -> SourceFrame {
    SourceFrame {
        function: match (function, line) {
            ("", Some(line)) => format!("(anonymous) {}:{line}", file_name(file)).into(),
            ("", None) => format!("(anonymous) {}", file_name(file)).into(),
            _ => format!("{function} {}", file_name(file)).into(),
        },
        file: Some(file.strip_prefix("file://").unwrap_or(file).into()),
        line,
        local_to: None,
    }
}

/// With its directory, if every package has a file of that name.
fn file_name(path: &str) -> &str {
    const COMMON: [&str; 3] = ["index.", "__init__.", "__main__."];
    let mut tails = path.rmatch_indices('/').map(|(at, _)| &path[at + 1..]);
    match tails.next().filter(|_| !path.starts_with("node:")) {
        Some(name) if COMMON.iter().any(|start| name.starts_with(start)) => {
            tails.next().unwrap_or(path)
        }
        name => name.unwrap_or(path),
    }
}
