//! One name for each source function, in every language.

use crate::workshop::{Workshop, assert_has, names};

const INLINED: &str = "-DINLINE='__attribute__((always_inline))'";

#[test]
#[ignore = "needs g++ and clang"]
fn a_cpp_function_has_one_name_inlined_or_not() {
    let functions = [
        "geo::shift(geo::Point const&, unsigned long, char const*, geo::Tag*, geo::Axis, void (*)(int), int (&) [3])",
        "geo::(anonymous namespace)::Cell::get(long long) const",
        "geo::(anonymous namespace)::twice<unsigned long>(unsigned long)",
        "geo::scale(int)",
        "geo::scale(double)",
        "plain",
    ];
    let gcc_lambdas = [
        "main::{lambda(int)#1}::operator()(int) const",
        "main::{lambda(int)#2}::operator()(int) const",
    ];
    let clang_lambdas = [
        "main::$_0::operator()(int) const",
        "main::$_1::operator()(int) const",
    ];
    for (compiler, lambdas) in [("g++", gcc_lambdas), ("clang++", clang_lambdas)] {
        let inlined = format!("-O2 -g {INLINED}");
        let mut variants = vec![
            "-DINLINE=".to_owned(),
            "-g -DINLINE=".to_owned(),
            format!("{inlined} -gdwarf-4 -gsplit-dwarf"),
        ];
        variants.extend((compiler == "g++").then(|| format!("{inlined} -flto")));
        for flags in variants.iter().chain([&inlined]) {
            let found = Workshop::after(&format!("{compiler} {flags} names.cpp -o program"))
                .all_names("program");
            assert_has(&found, &functions);
            assert_has(&found, &lambdas);
        }
    }
}

#[test]
fn a_cpp_name_of_over_a_kilobyte_is_demangled_in_full() {
    let scopes: Vec<String> = (0..60)
        .map(|level| format!("a_rather_long_scope_{level}"))
        .collect();
    let mangled: String = scopes
        .iter()
        .map(|scope| format!("{}{scope}", scope.len()))
        .collect();
    let workshop = Workshop::after(&format!("cc -Douter=_ZN{mangled}Ei chain.c -o program"));
    assert!(mangled.len() > 1024);
    assert_has(
        &workshop.all_names("program"),
        &[&format!("{}(int)", scopes.join("::"))],
    );
}

#[test]
#[ignore = "needs gfortran"]
fn fortran_has_the_names_of_its_source() {
    let workshop = Workshop::after(
        "gfortran names.f90 -o bare; gfortran -g names.f90 -o plain; gfortran -O2 -g names.f90 -o inlined",
    );
    assert_has(
        &workshop.all_names("bare"),
        &["grid::relax", "solve_", "MAIN__"],
    );
    assert_has(
        &workshop.all_names("plain"),
        &["grid::relax", "solve", "heat"],
    );
    let chains: Vec<_> = workshop
        .all_locations("inlined")
        .iter()
        .map(names)
        .collect();
    assert!(
        chains
            .iter()
            .any(|chain| *chain == ["grid::relax", "solve"]),
        "{chains:?}"
    );
}

#[test]
fn intel_names_are_decoded_only_in_fortran() {
    let workshop = Workshop::after(
        "cp chain.c chain.f90; cc -Douter=grid_mp_relax_ chain.c -o c; cc -Douter=grid_mp_relax_ -x c chain.f90 -o fortran",
    );
    assert_has(&workshop.all_names("c"), &["grid_mp_relax_"]);
    assert_has(&workshop.all_names("fortran"), &["grid::relax"]);
}

/// The inline chains in the crate's own functions.
fn rust_chains(flags: &str) -> Vec<Vec<String>> {
    let workshop = Workshop::after(&format!(
        "rustc --edition 2024 -O -C prefer-dynamic {flags} names.rs -o program"
    ));
    workshop
        .all_locations("program")
        .iter()
        .map(names)
        .collect()
}

#[test]
fn a_rust_function_has_one_name_inlined_or_not() {
    for flags in [
        "-g",
        "-g -C split-debuginfo=packed",
        "-g -C split-debuginfo=unpacked",
        "-C debuginfo=limited",
    ] {
        let chains = rust_chains(flags);
        assert!(
            chains.iter().any(|chain| *chain == ["names::grid::relax"]),
            "{flags}: {chains:?}"
        );
        let is_inlined = |chain: &Vec<String>| {
            chain.len() == 2
                && chain[0] == "names::grid::relax"
                && chain[1].starts_with("names::solve")
        };
        assert!(chains.iter().any(is_inlined), "{flags}: {chains:?}");
    }
}

#[test]
fn a_rust_name_of_over_a_kilobyte_is_demangled_in_full() {
    let wrappers = "names::AWrapperWhoseNameIsLongEnoughToMatter<".repeat(32);
    let expected = format!("names::solve::<{wrappers}u8{}>", ">".repeat(32));
    assert!(
        rust_chains("-C symbol-mangling-version=v0")
            .concat()
            .contains(&expected)
    );
}
