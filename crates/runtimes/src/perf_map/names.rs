//! Takes apart the names that known runtimes announce, so that a function has one row whichever
//! compiler made its code.

use pitot_result::SourceFrame;

use crate::names::{in_script, plain};

const V8_PREFIXES: [&str; 6] = [
    "JS:",
    "LazyCompile:",
    "Function:",
    "InterpretedFunction:",
    "Script:",
    "Eval:",
];
/// V8's marks for its tiers, and for code that is specialised or entered in a loop.
const V8_TIERS: [&str; 10] = ["o+'", "o*'", "o+", "o*", "+'", "*'", "~", "^", "+", "*"];

pub(super) fn scope(name: &str) -> SourceFrame {
    let known = [
        python,
        v8,
        crate::dotnet::method,
        crate::php::function,
        java,
    ];
    (known.iter().find_map(|parse| parse(name))).unwrap_or_else(|| plain(name))
}

/// No other runtime puts a line in a name.
pub(super) fn is_v8(scope: &SourceFrame) -> bool {
    scope.line.is_some()
}

/// `py::Class.method:/path/file.py`
fn python(name: &str) -> Option<SourceFrame> {
    let (function, file) = name.strip_prefix("py::")?.split_once(':')?;
    Some(in_script(function, file, None))
}

/// `JS:*function /path/file.js:LINE:COLUMN`
fn v8(name: &str) -> Option<SourceFrame> {
    let rest = V8_PREFIXES
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))?;
    let rest = (V8_TIERS.iter().find_map(|tier| rest.strip_prefix(tier))).unwrap_or(rest);
    // Both the function and the path may hold blanks.
    let path_start = [" /", " file://", " node:"]
        .iter()
        .find_map(|start| rest.find(start));
    let (function, place) = rest.split_at(path_start.or_else(|| rest.rfind(' '))?);
    let (place, _column) = place.trim_start().rsplit_once(':')?;
    let (file, line) = place.rsplit_once(':')?;
    Some(in_script(function, file, Some(line.parse().ok()?)))
}

/// `int pkg.Class.method(long)`, as HotSpot writes in its own map.
fn java(name: &str) -> Option<SourceFrame> {
    let (start, _parameters) = name.strip_suffix(')')?.split_once('(')?;
    let (_result, method) = start.split_once(' ')?;
    (method.contains('.') && !method.contains([' ', ':'])).then(|| plain(method))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_runtimes_names_are_taken_apart_and_others_are_kept() {
        for (name, function, file, line) in [
            (
                "JS:*solve /my app/a.js:3:15",
                "solve a.js",
                Some("/my app/a.js"),
                Some(3),
            ),
            (
                "LazyCompile:~get size node:fs:10:2",
                "get size node:fs",
                Some("node:fs"),
                Some(10),
            ),
            (
                "JS:^ file:///x/b.mjs:7:1",
                "(anonymous) b.mjs:7",
                Some("/x/b.mjs"),
                Some(7),
            ),
            (
                "JS:o*'open [eval]:1:9",
                "open [eval]",
                Some("[eval]"),
                Some(1),
            ),
            ("py::A.run:/x/a.py", "A.run a.py", Some("/x/a.py"), None),
            (
                "py::f:/x/y/__init__.py",
                "f y/__init__.py",
                Some("/x/y/__init__.py"),
                None,
            ),
            (
                "py::<module>:/x/a.py",
                "<module> a.py",
                Some("/x/a.py"),
                None,
            ),
            ("long a.B.c(int, java.lang.String)", "a.B.c", None, None),
            ("void ns::f(int)", "void ns::f(int)", None, None),
            ("JS:wasm-function[3]", "JS:wasm-function[3]", None, None),
        ] {
            let scope = scope(name);
            assert_eq!(
                (&*scope.function, scope.file.as_deref(), scope.line),
                (function, file, line)
            );
        }
    }
}
