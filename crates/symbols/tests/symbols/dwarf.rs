//! Lines and inline chains, however the DWARF is stored.

use crate::workshop::{Workshop, assert_one_problem, marked_line, names};

fn assert_chains(compiler: &str, variants: &[&str]) {
    for flags in variants {
        Workshop::after(&format!("{compiler} -O2 -g {flags} chain.c -o program"))
            .assert_chain("program", "program");
    }
}

#[test]
fn every_form_of_dwarf_gives_the_same_chain() {
    assert_chains(
        "cc",
        &[
            "-gdwarf-4",
            "-gdwarf-5",
            "-gz=zlib",
            "-no-pie",
            "-Wl,--build-id=none",
            "-gdwarf-4 -gsplit-dwarf",
            "-gdwarf-5 -gsplit-dwarf",
        ],
    );
}

#[test]
#[ignore = "needs gcc 11 and binutils 2.40"]
fn so_do_the_rarer_forms() {
    assert_chains(
        "gcc",
        &[
            "-gdwarf-2",
            "-gdwarf64",
            "-g1",
            "-flto -rdynamic",
            "-Wl,--compress-debug-sections=zstd",
            "-Wl,--compress-debug-sections=zlib-gnu",
        ],
    );
}

#[test]
#[ignore = "needs clang and lld"]
fn so_do_clang_and_lld() {
    assert_chains(
        "clang -fuse-ld=lld",
        &[
            "-gdwarf-4",
            "-gdwarf-5",
            "-gline-tables-only",
            "-gdwarf-4 -gsplit-dwarf",
            "-gdwarf-5 -gsplit-dwarf",
        ],
    );
}

#[test]
fn units_missing_from_the_address_index_are_found() {
    let workshop = Workshop::after(
        "cc -O2 -g -c chain.c; objcopy -R .debug_aranges chain.o
         echo 'int other(void) { return 1; }' >other.c
         cc chain.o -o none; cc -g other.c chain.o -o partial",
    );
    workshop.assert_chain("none", "none");
    workshop.assert_chain("partial", "partial");
}

#[test]
fn discarded_functions_name_nothing() {
    // The linker leaves the function at address 0, from where it would cover the whole program.
    let workshop = Workshop::after(
        r#"echo 'void discarded(void) { __asm__(".fill 65536"); }' >big.c
           cc -O2 -g -fPIE -pie -ffunction-sections -Wl,--gc-sections big.c chain.c -o program"#,
    );
    workshop.assert_chain("program", "program");
    for frame in workshop
        .all_locations("program")
        .into_iter()
        .flat_map(|location| location.frames)
    {
        assert!(
            !frame.file.is_some_and(|file| file.ends_with("big.c")),
            "{}",
            frame.function
        );
    }
}

#[test]
fn line_rows_agree_with_lookups() {
    let workshop = Workshop::after("cc -O2 -g chain.c -o program");
    let (mut symbolizer, outer) = (
        workshop.symbolizer("program"),
        workshop.symbol("program", "outer"),
    );
    let rows = symbolizer.lines(outer.clone());
    assert!(rows.iter().all(|row| outer.contains(&row.address)));
    assert!(rows.iter().any(|row| row.line == marked_line("store")));
    for address in outer {
        let row = rows.iter().rfind(|row| row.address <= address).unwrap();
        let leaf = symbolizer.lookup(address).frames.remove(0);
        assert_eq!(
            (row.line, Some(&row.file)),
            (leaf.line.unwrap_or(0), leaf.file.as_ref())
        );
    }
}

#[test]
fn a_moved_dwo_is_found_and_a_stale_one_is_refused() {
    let workshop = Workshop::after(
        "cc -O2 -g -gsplit-dwarf -c chain.c; cc chain.o -o program; mkdir extra; mv chain.dwo extra",
    );
    workshop.assert_chain("program", "program");

    workshop.run("rm extra/chain.dwo; cc -O2 -g -gsplit-dwarf -Dinner=other -c chain.c");
    let mut symbolizer = workshop.symbolizer("program");
    for address in workshop.symbol("program", "outer") {
        assert_eq!(names(&symbolizer.lookup(address)), ["outer"]);
    }
    assert!(
        !symbolizer
            .lines(workshop.symbol("program", "outer"))
            .is_empty()
    );
    assert_one_problem(&symbolizer, &["chain.dwo", "PITOT_DEBUG_DIRS"]);
}

#[test]
#[ignore = "needs dwp, clang and llvm-dwp"]
fn a_package_replaces_dwo_files() {
    for (compiler, packer) in [("cc -gdwarf-4", "dwp"), ("clang -gdwarf-5", "llvm-dwp")] {
        let workshop = Workshop::after(&format!(
            "echo 'int other(void) {{ return 1; }}' >other.c
             {compiler} -O2 -gsplit-dwarf -c other.c chain.c; cc other.o chain.o -o program
             {packer} other.dwo chain.dwo -o program.dwp; rm *.dwo"
        ));
        workshop.assert_chain("program", "program");
        workshop.run(
            "mkdir .debug; objcopy --only-keep-debug program .debug/full; mv program.dwp .debug/full.dwp
             objcopy --strip-all --add-gnu-debuglink=.debug/full program stripped",
        );
        workshop.assert_chain("stripped", "program");
    }
}

#[test]
#[ignore = "needs dwz"]
fn names_come_from_the_file_that_dwz_shares() {
    for form in ["", "--dwarf-5"] {
        let workshop = Workshop::after(&format!(
            "cc -O2 -gdwarf-5 chain.c -o program; cp program twin; mkdir dwz; dwz {form} -m dwz/common -M dwz/common program twin"
        ));
        workshop.assert_chain("program", "program");

        workshop.run(&format!(
            "cc -gdwarf-5 chain.c -o a; cp a b; dwz {form} -m dwz/common a b"
        ));
        let mut symbolizer = workshop.symbolizer("program");
        let location = symbolizer.lookup(workshop.symbol("program", "outer").start);
        assert_eq!(names(&location).last().unwrap(), "outer");
        assert_one_problem(&symbolizer, &["dwz/common", "another build"]);
    }
}

#[test]
fn malformed_dwarf_costs_the_lines_but_not_the_names() {
    let workshop = Workshop::after(
        "cc -O2 -g chain.c -o program; echo nonsense-for-dwarf >junk; objcopy --update-section .debug_info=junk program",
    );
    let mut symbolizer = workshop.symbolizer("program");
    for address in workshop.symbol("program", "outer") {
        assert_eq!(names(&symbolizer.lookup(address)), ["outer"]);
    }
    assert_one_problem(&symbolizer, &["program is damaged", "rebuild"]);
}
