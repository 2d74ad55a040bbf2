//! What tells functions of one name apart, and keeps one function whole.

use std::collections::BTreeSet;

use crate::workshop::{Workshop, assert_has};

/// Each function whose name has `part`, with what it is local to.
fn functions(workshop: &Workshop, part: &str) -> Vec<String> {
    let directory = workshop.path("").display().to_string();
    let frames =
        (workshop.all_locations("program").into_iter()).flat_map(|location| location.frames);
    let texts = frames
        .filter(|frame| frame.function.contains(part))
        .map(|frame| match frame.local_to {
            Some(file) => format!("{} of {}", frame.function, file.replace(&directory, "")),
            None => frame.function.to_string(),
        });
    Vec::from_iter(BTreeSet::from_iter(texts))
}

/// `a/unit.c` and `b/unit.c`, which reach one header by different paths.
fn two_units(compiler: &str) -> Workshop {
    Workshop::after(&format!(
        "mkdir a b; cp namesakes.c a/unit.c; cp namesakes.c b/unit.c
         echo 'extern volatile int sink; __attribute__((cold)) void fail(void);
               static inline void shared(int n) {{ sink += n; }}' >shared.h
         echo 'volatile int sink; void fail(void) {{ sink = 9; }} void run_a(void), run_b(void);
               int main(void) {{ run_a(); run_b(); }}' >main.c
         (cd a; {compiler} -O2 -I.. -DSTEP=2 -DRUN=run_a -c unit.c)
         {compiler} -O2 -I. -DSTEP=3 -DRUN=run_b b/unit.c a/unit.o main.c -o program"
    ))
}

fn assert_two_units(compiler: &str, scan: &str, shared: &str) {
    let workshop = two_units(compiler);
    let expected = ["a", "b"].map(|directory| format!("{scan} of {directory}/unit.c"));
    assert_eq!(functions(&workshop, "scan"), expected, "{compiler}");
    assert_eq!(
        functions(&workshop, "shared"),
        [format!("{shared} of shared.h")],
        "{compiler}"
    );
    assert_eq!(functions(&workshop, "run_a").len(), 1, "{compiler}");
}

#[test]
fn a_static_function_is_local_to_the_file_that_defines_it() {
    for flags in ["-g", "-gdwarf-4 -gsplit-dwarf"] {
        assert_two_units(&format!("cc {flags}"), "scan", "shared");
    }
    let bare = two_units("cc");
    assert_eq!(
        functions(&bare, "scan"),
        ["scan of unit.c", "scan of unit.c(2)"]
    );
    assert_eq!(functions(&bare, "run_a"), ["run_a"]);
}

#[test]
#[ignore = "needs g++ and clang"]
fn so_it_is_in_cpp_and_in_line_tables() {
    assert_two_units("g++ -g", "(anonymous namespace)::scan()", "shared(int)");
    assert_two_units("gcc -g -flto", "scan", "shared");
    assert_two_units("clang -gline-tables-only", "scan", "shared");
    let bare = two_units("g++");
    assert_eq!(functions(&bare, "scan").len(), 2);
    assert_eq!(functions(&bare, "run_a"), ["run_a()"]);

    for (compiler, name) in [("g++", "{lambda}::operator()"), ("clang++", "operator()")] {
        let inlined = "-DINLINE='__attribute__((always_inline))'";
        let workshop = Workshop::after(&format!(
            "{compiler} -O2 -g1 {inlined} names.cpp -o program"
        ));
        let lines = include_str!("sources/names.cpp").lines().zip(1..);
        let lambdas = lines.filter(|(line, _)| line.contains("[&]"));
        let expected = lambdas.map(|(_, number)| format!("{name} of names.cpp:{number}"));
        assert_eq!(functions(&workshop, "operator()"), Vec::from_iter(expected));
    }
}

#[test]
#[ignore = "needs gfortran"]
fn a_contained_procedure_goes_by_its_host() {
    for flags in ["-g", "-O2 -g"] {
        let names =
            Workshop::after(&format!("gfortran {flags} hosts.f90 -o program")).all_names("program");
        assert_has(
            &names,
            &[
                "ocean::advance::sweep",
                "climate::sweep",
                "ocean::mixing",
                "ocean::stir",
            ],
        );
    }
    let bare = Workshop::after("gfortran hosts.f90 -o program");
    assert_eq!(
        functions(&bare, "sweep"),
        ["sweep of hosts.f90#0", "sweep of hosts.f90#1"]
    );
    assert_eq!(
        functions(&bare, "ocean"),
        ["ocean::advance", "ocean::mixing", "ocean::stir of deep"]
    );
}
