//! From a linker's symbol to the one name of its source function.

mod cpp;
mod d;
pub(crate) mod fortran;
mod ocaml;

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
    let name = without_suffixes(symbol);
    cpp::coroutine(name).unwrap_or(name)
}

/// The number that tells a nested function from its file's others, as in `sweep.1.cold`.
pub(crate) fn serial_number(symbol: &str) -> Option<u32> {
    let suffixes = symbol.strip_prefix(base_symbol(symbol))?;
    suffixes.strip_prefix('.')?.split('.').next()?.parse().ok()
}

fn without_suffixes(symbol: &str) -> &str {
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
    let whole = rust(symbol)
        .or_else(|| Some(fortran::procedure(symbol)?.name))
        .or_else(|| Some(ocaml::demangle(symbol)?.0));
    if let Some(name) = whole {
        return name;
    }
    // What is left after a dot, such as an OpenMP region's number, tells functions apart.
    let (mangled, suffix) = symbol.split_at(symbol.find('.').unwrap_or(symbol.len()));
    match cpp::demangle(mangled).or_else(|| d::demangle(mangled)) {
        Some(name) => name + suffix,
        None => symbol.to_owned(),
    }
}

/// What a [`base_symbol`] has, and its name lacks, to tell it from namesakes: a submodule of
/// Fortran's, or a serial number of OCaml's.
pub(crate) fn mark(symbol: &str) -> Option<String> {
    let submodule = fortran::procedure(symbol).and_then(|procedure| procedure.submodule);
    (submodule.map(String::from)).or_else(|| Some(format!("#{}", ocaml::demangle(symbol)?.1?)))
}

/// Whether other files may have other functions of this symbol. `None` if it does not say, as in C.
pub(crate) fn is_local(symbol: &str) -> Option<bool> {
    match base_symbol(symbol) {
        base if is_rust(base) || fortran::procedure(base).is_some() => Some(false),
        base if base.starts_with("_Z") => Some(cpp::has_internal_linkage(base)),
        base => d::demangle(base).map(|_| false),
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{Config, RngSeed};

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

    /// Each line has a symbol and its name.
    fn assert_names(table: &str) {
        for (symbol, name) in table.lines().filter_map(|line| line.trim().split_once(' ')) {
            assert_eq!(demangle(base_symbol(symbol)), name);
        }
    }

    const CPP: &str = "
        _ZSt4swapI4LineENSt9enable_ifIXsrSt6__and_IJSt6__not_ISt15__is_tuple_likeIT_EESt21is_move_constructibleIS5_ESt18is_move_assignableIS5_EEE5valueEvE4typeERS5_SF_ std::swap<Line>(Line&, Line&)
        _ZN3usr4pathIiEEvPNSt9enable_ifIXsrSt7is_enumIT_E5valueEvE4typeES3_ usr::path<int>(std::enable_if<std::is_enum<int>::value, void>::type*, int)
        _Z7producePZ7producelE17_Z7producel.Frame.actor.cold produce(long)
        _ZN2ns1S1tEPZNS0_1tIdEE4TaskT_E27_ZN2ns1S1tIdEE4TaskT_.Frame.destroy ns::S::t<double>(double)
        _ZZ3usevENUliE_clEPZZ3usevENKS_clEiE26_ZZ3usevENKUliE_clEi.Frame.actor use()::{lambda(int)#1}::operator()(int) const
        _Z7producel.resume produce(long)
        main.pool.destroy main.pool.destroy";

    const FORTRAN: &str = "
        __ocean.deep_MOD_stir.isra.0 ocean::stir
        __ocean_MOD_stir._omp_fn.0 ocean::stir._omp_fn.0
        _QMoceanPadvance ocean::advance
        _QMoceanSdeepSdeeperFstirB1Psweep ocean::stir::sweep
        _QMoceanPadvance..omp_par.1 ocean::advance..omp_par.1
        _QFsolvePsweep solve::sweep
        _QFPsweep MAIN::sweep
        _QQmain MAIN
        _QMoceanEx _QMoceanEx
        _Quit _Quit";

    const D: &str = r#"
        _Dmain D main
        _D3pkg4grid1C1mMFHAyaiDFiZvG3iYv pkg.grid.C.m(int[immutable(char)[]], void(int) delegate, int[3], ...)
        _D3pkg4grid1P3getMxFAxaKdZi.part.0 pkg.grid.P.get(const(char)[], ref double) const
        _D3pkg4grid1P6__ctorMFNciZSQzQxQu pkg.grid.P.this(int)
        _D3pkg4grid1P8opAssignMFNcNjSQBbQBaQyZQk pkg.grid.P.opAssign(pkg.grid.P)
        _D3pkg4grid5relaxFiZ5innerMFNaNbNiNflZi pkg.grid.relax(int).inner(long)
        _D3pkg4grid__T2twTlVii3VAyaa2_6869ZQvFNaNbNiNflZl pkg.grid.tw!(long, 3, "hi").tw(long)
        _D1aFPQbZv _D1aFPQbZv
        _DTi16_D4sync4lockMFZv thunk to sync.lock()
        _DYNAMIC _DYNAMIC"#;

    const OCAML: &str = "
        camlGrid__relax_271 Grid.relax
        camlStdlib__List.rev_map_123 Stdlib.List.rev_map
        camlGrid$relax_271 Grid.relax
        camlGrid__$2b$7c_84 Grid.+|
        camlGrid__go_on$27_154 Grid.go_on'
        camlGrid__entry Grid.entry
        caml_alloc_2 caml_alloc_2";

    #[test]
    fn each_language_reads_as_in_its_source() {
        [CPP, FORTRAN, D, OCAML].into_iter().for_each(assert_names);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Config::with_cases(3000) })]

        #[test]
        fn a_damaged_symbol_has_a_name_of_bounded_length(
            symbol in select(Vec::from_iter([CPP, FORTRAN, D, OCAML].iter().flat_map(|table| table.lines()))),
            edits in prop::collection::vec((any::<Index>(), 0..3usize, "[0-9A-Za-z_.$é]{0,2}"), 1..4),
        ) {
            let mut symbol = Vec::from_iter(symbol.trim().chars().take_while(|&c| c != ' '));
            for (at, removed, added) in edits {
                let at = at.index(symbol.len() + 1);
                symbol.splice(at..symbol.len().min(at + removed), added.chars());
            }
            let symbol = String::from_iter(symbol);
            let (name, _) = (demangle(base_symbol(&symbol)), (is_local(&symbol), mark(&symbol), serial_number(&symbol)));
            prop_assert!(name.is_empty() == symbol.is_empty() && name.len() < 1 << 21);
        }
    }

    #[test]
    fn a_d_symbol_that_doubles_at_each_step_is_left_as_it_is() {
        // Each parameter is a map from the one before it to the one before it.
        let doubling = |steps| format!("_D1fFHiiHQeQg{}Zv", "HQgQi".repeat(steps));
        assert!(demangle(&doubling(2)).starts_with("f(int[int], int[int][int[int]], "));
        assert_eq!(demangle(&doubling(60)), doubling(60));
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
