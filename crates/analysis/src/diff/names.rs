//! What stays the same of a function's and a module's name from one build to the next.

/// Compilers add these, most with a serial number, to the copies and pieces that they make.
const CLONE_KINDS: [&str; 9] = [
    "cold",
    "constprop",
    "isra",
    "part",
    "llvm",
    "lto_priv",
    "localalias",
    "specialized",
    "__uniq",
];

pub(crate) fn stable_function(name: &str, is_native: bool) -> String {
    if !is_native {
        return without_lambda_address(name);
    }
    let mut name = name.split(" [clone .").next().unwrap_or(name);
    // A number alone may tell functions apart, as in `main._omp_fn.1`.
    while let Some((stem, kind)) = without_serial(name).rsplit_once('.')
        && !stem.is_empty()
        && CLONE_KINDS.contains(&kind)
    {
        name = stem;
    }
    match name.rsplit_once("::h") {
        Some((stem, hash)) if hash.len() == 16 && is_number(hash, 16) => stem.into(),
        _ => name.into(),
    }
}

fn without_serial(name: &str) -> &str {
    name.rsplit_once('.')
        .filter(|(_, last)| is_number(last, 10))
        .map_or(name, |(stem, _)| stem)
}

/// `App$$Lambda$14/0x0000000800c01200.run` is `App$$Lambda.run`.
fn without_lambda_address(name: &str) -> String {
    let parts = name
        .split_once("$$Lambda")
        .and_then(|(class, rest)| Some((class, rest.rsplit_once('.')?.1)));
    parts.map_or_else(
        || name.into(),
        |(class, method)| format!("{class}$$Lambda.{method}"),
    )
}

/// The file's name without a library's version, or the hash that cargo adds.
pub(super) fn stable_module(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    let name = name
        .split_once(".so.")
        .map_or(name.trim_end_matches(".so"), |(stem, _)| stem);
    match name.rsplit_once('-') {
        Some((stem, hash)) if hash.len() == 16 && is_number(hash, 16) => stem,
        _ => name,
    }
}

fn is_number(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_digit(radix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_changes_with_each_build_is_dropped() {
        for name in [
            "solve.constprop.0.isra.0",
            "solve.cold",
            "solve.llvm.1234",
            "solve [clone .part.3]",
            "solve::h0123456789abcdef",
        ] {
            assert_eq!(stable_function(name, true), "solve");
        }
        assert_eq!(stable_function("main._omp_fn.1", true), "main._omp_fn.1");
        assert_eq!(stable_function("main.work.func1", true), "main.work.func1");
        assert_eq!(
            stable_function("java.lang.Object.clone", false),
            "java.lang.Object.clone"
        );
        assert_eq!(
            stable_function("App$$Lambda$14/0x0800c01200.run", false),
            "App$$Lambda.run"
        );
        assert_eq!(
            ["/a/libz.so.1.3", "libz.so", "b/libz-0123456789abcdef.so"].map(stable_module),
            ["libz"; 3]
        );
    }
}
