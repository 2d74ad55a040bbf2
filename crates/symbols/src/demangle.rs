//! From a linker's symbol to the one name of its source function.

use std::fmt;

/// Deep enough for expression templates, shallow enough for a thread's default stack.
const CPP_RECURSION_LIMIT: u32 = 512;
/// Back references let a short symbol expand without bound.
const MAX_NAME_BYTES: usize = 1 << 20;

/// Suffixes of copies and pieces of a function, as in `f.cold` or `f.cold.1`.
const PIECES: [&str; 5] = ["cold", "warm", "localalias", "argprom", "argelim"];
/// Suffixes that always carry a number, as in `f.isra.0`.
const NUMBERED_PIECES: [&str; 10] = [
    "constprop",
    "isra",
    "part",
    "llvm",
    "lto_priv",
    "clone",
    "specialized",
    "__uniq",
    "__part",
    "org",
];

/// The symbol without its version and without the suffixes of compiler-made copies.
pub(crate) fn base_symbol(symbol: &str) -> &str {
    let mut name = symbol
        .split('@')
        .next()
        .filter(|name| !name.is_empty())
        .unwrap_or(symbol);
    while let Some((rest, last)) = name.rsplit_once('.').filter(|(rest, _)| !rest.is_empty()) {
        let is_number = !last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit());
        name = match rest.rsplit_once('.') {
            _ if PIECES.contains(&last) => rest,
            _ if !is_number => break,
            Some((base, word)) if PIECES.contains(&word) || NUMBERED_PIECES.contains(&word) => base,
            // The number belongs to the word before it, as in `f._omp_fn.0`. Rust's older
            // mangling has dots of its own, and ends in `E`.
            Some(_) if !rest.ends_with('E') => break,
            // A nested function, or one renamed to be unique.
            _ => rest,
        };
    }
    name
}

/// True for the symbols of C++ and Rust.
pub(crate) fn is_mangled(symbol: &[u8]) -> bool {
    symbol.starts_with(b"_Z") || symbol.starts_with(b"_R")
}

/// The source's name for a [`base_symbol`]; the symbol itself if it is not mangled.
pub(crate) fn demangle(symbol: &str) -> String {
    if let Some(name) = rust(symbol) {
        return name;
    }
    // What is left after a dot, such as an OpenMP region's number, tells functions apart.
    let (mangled, suffix) = symbol.split_at(symbol.find('.').unwrap_or(symbol.len()));
    match cpp(mangled).or_else(|| gfortran(mangled)) {
        Some(name) => name + suffix,
        None => symbol.to_owned(),
    }
}

pub(crate) fn is_rust(symbol: &str) -> bool {
    // The older mangling is also valid C++; only the hash at its end sets it apart.
    let hash = symbol
        .len()
        .checked_sub("17h0123456789abcdefE".len())
        .and_then(|at| symbol.get(at..));
    let is_legacy = symbol.starts_with("_ZN") && hash.is_some_and(|hash| hash.starts_with("17h"));
    is_legacy || symbol.starts_with("_R")
}

fn rust(symbol: &str) -> Option<String> {
    if !is_rust(symbol) {
        return None;
    }
    Some(format!("{:#}", rustc_demangle::try_demangle(symbol).ok()?))
}

fn cpp(symbol: &str) -> Option<String> {
    if !symbol.starts_with("_Z") {
        return None;
    }
    let parsing = cpp_demangle::ParseOptions::default().recursion_limit(CPP_RECURSION_LIMIT);
    // Only templates have their return type in the symbol; leaving it out starts every row with
    // the function's name.
    let printing = cpp_demangle::DemangleOptions::new()
        .no_return_type()
        .recursion_limit(CPP_RECURSION_LIMIT);
    let mut name = BoundedName(String::new());
    let parsed = cpp_demangle::Symbol::new_with_options(symbol, &parsing).ok()?;
    parsed.structured_demangle(&mut name, &printing).ok()?;
    Some(without_empty_packs(name.0))
}

/// The demangler leaves a comma behind for a parameter pack with nothing in it.
fn without_empty_packs(mut name: String) -> String {
    const LEFTOVERS: [(&str, &str); 6] = [
        (", , ", ", "),
        ("<, ", "<"),
        ("(, ", "("),
        (">, >", "> >"),
        (", >", ">"),
        (", )", ")"),
    ];
    while let Some((leftover, mended)) = LEFTOVERS
        .iter()
        .find(|(leftover, _)| name.contains(leftover))
    {
        name = name.replace(leftover, mended);
    }
    name
}

fn gfortran(symbol: &str) -> Option<String> {
    module_procedure(symbol.strip_prefix("__")?, "_MOD_")
}

/// Intel's `module_mp_procedure_`. A C function can look the same, so the caller must know that
/// the code is Fortran.
pub(crate) fn intel_fortran(symbol: &str) -> Option<String> {
    module_procedure(symbol.strip_suffix('_')?, "_mp_")
}

fn module_procedure(symbol: &str, separator: &str) -> Option<String> {
    let (module, procedure) = symbol.split_once(separator)?;
    let is_fortran =
        module.starts_with(|first: char| first.is_ascii_lowercase()) && !procedure.is_empty();
    is_fortran.then(|| format!("{module}::{procedure}"))
}

struct BoundedName(String);

impl fmt::Write for BoundedName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_of_a_function_read_as_the_function() {
        for (symbol, name) in [
            ("f.constprop.0.isra.0", "f"),
            ("f.part.0.cold", "f"),
            ("f.cold.1", "f"),
            ("f.lto_priv.0", "f"),
            ("f.__uniq.1234.llvm.5678", "f"),
            ("inner.3", "inner"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("_Z1fi.isra.0", "f(int)"),
            ("_Z1fIiET_S0_.cold", "f<int>(int)"),
            ("_ZN1a1b17h0123456789abcdefE.llvm.42", "a::b"),
            ("_ZN13_$LT$a..b$GT$1c17h0123456789abcdefE.7", "<a::b>::c"),
            ("_RNvCs1234_1a1b.warm", "a::b"),
            ("__grid_MOD_relax.constprop.0", "grid::relax"),
            ("_Z1fIiJEEvT_DpT0_", "f<int>(int)"),
        ] {
            assert_eq!(demangle(base_symbol(symbol)), name);
        }
    }

    #[test]
    fn different_functions_keep_different_names() {
        for (symbol, name) in [
            ("f._omp_fn.1", "f._omp_fn.1"),
            ("_Z1fi._omp_fn.0.cold", "f(int)._omp_fn.0"),
            ("maps.clone", "maps.clone"),
            ("main.main.func1.2", "main.main.func1.2"),
            ("i", "i"),
            (".cold", ".cold"),
            ("_Zbroken", "_Zbroken"),
        ] {
            assert_eq!(demangle(base_symbol(symbol)), name);
        }
    }

    #[test]
    fn nesting_past_the_limit_leaves_the_symbol_as_it_is() {
        for (open, close) in [("P", ""), ("1aI", "E"), ("PFv", "E")] {
            let nested = |depth| format!("_Z1f{}i{}", open.repeat(depth), close.repeat(depth));
            assert!(demangle(&nested(40)).starts_with("f("));
            assert_eq!(demangle(&nested(5000)), nested(5000));
        }
    }
}
