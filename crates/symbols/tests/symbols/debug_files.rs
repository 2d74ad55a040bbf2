//! The search for separate debug files.

use std::sync::Arc;

use pitot_symbols::{Binary, Symbolizer};

use crate::workshop::{Workshop, assert_has, assert_one_problem, names};

/// `full`, and its two halves `program` and `program.debug`.
fn split(flags: &str) -> Workshop {
    Workshop::after(&format!(
        "cc -O2 -g {flags} chain.c -o full; objcopy --only-keep-debug full program.debug
         objcopy --strip-all --add-gnu-debuglink=program.debug full program"
    ))
}

#[test]
fn a_debug_link_is_followed_to_each_place() {
    for flags in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let workshop = split(flags);
        for step in [
            "true",
            "mkdir .debug; mv program.debug .debug",
            "mkdir extra; mv .debug/program.debug extra",
            r#"mkdir -p "extra$(pwd -P)"; mv extra/program.debug "extra$(pwd -P)""#,
        ] {
            workshop.run(step);
            workshop.assert_chain("program", "full");
        }
    }
}

#[test]
fn a_build_id_leads_to_the_debug_file_past_a_stale_one() {
    let workshop = split("-Wl,--build-id=0xabcdef0123");
    assert_eq!(
        workshop.binary("program").build_id(),
        Some(&[0xab, 0xcd, 0xef, 0x01, 0x23][..])
    );
    workshop.run("mkdir -p extra/.build-id/ab; cp program.debug extra/.build-id/ab/cdef0123.debug; strip full -o unlinked");
    workshop.assert_chain("unlinked", "full");
    workshop.run("cc -g chain.c -o extra/.build-id/ab/cdef0123.debug");
    workshop.assert_chain("program", "full");
}

#[test]
fn a_debug_file_of_another_build_is_refused() {
    for (flags, proof) in [
        ("-Wl,--build-id", "build id"),
        ("-Wl,--build-id=none", "checksum"),
    ] {
        let workshop = split(flags);
        workshop.run(&format!(
            "cc -O1 -g {flags} -Douter=other chain.c -o program.debug"
        ));
        let mut symbolizer = workshop.symbolizer("program");
        assert_eq!(
            symbolizer
                .lookup(workshop.symbol("full", "outer").start)
                .frames,
            []
        );
        assert_one_problem(&symbolizer, &["program.debug", proof, "PITOT_DEBUG_DIRS"]);
    }
}

#[test]
fn links_start_from_the_known_name() {
    let workshop = split("");
    workshop.run("mkdir proc; mv program proc/exe");
    let binary = Binary::open_as(&workshop.path("proc/exe"), &workshop.path("program")).unwrap();
    let location = Symbolizer::new(Arc::new(binary)).lookup(workshop.symbol("full", "main").start);
    assert_eq!(names(&location), ["main"]);
}

#[test]
fn debug_frame_comes_inflated_from_the_debug_file() {
    let workshop = split("-fno-asynchronous-unwind-tables -fno-unwind-tables");
    workshop.run("objcopy --dump-section .debug_frame=frames full; objcopy --compress-debug-sections program.debug");
    let section = workshop.binary("program").debug_frame().unwrap();
    assert_eq!(
        *section.bytes,
        std::fs::read(workshop.path("frames")).unwrap()
    );
}

#[test]
#[ignore = "needs xz"]
fn mini_debug_info_adds_to_the_exported_symbols() {
    let workshop = Workshop::after(
        "cc -O2 -rdynamic chain.c -o full; objcopy --only-keep-debug full mini; objcopy -S -K hidden mini; xz mini
         objcopy --strip-all --add-section .gnu_debugdata=mini.xz full program",
    );
    assert_has(&workshop.all_names("program"), &["hidden", "outer"]);
}

#[test]
#[ignore = "needs libc6-dbg"]
fn the_c_library_has_its_public_names_and_lines() {
    let workshop = Workshop::after("cp $(cc -print-file-name=libc.so.6) libc");
    let mut symbolizer = workshop.symbolizer("libc");
    for function in [
        "malloc",
        "free",
        "qsort_r",
        "write",
        "puts",
        "__libc_start_main",
    ] {
        for address in workshop.symbol("libc", function) {
            let frames = symbolizer.lookup(address).frames;
            assert_eq!(&*frames.last().unwrap().function, function);
            assert!(
                frames
                    .iter()
                    .all(|frame| frame.line.is_some() && !frame.function.contains("__GI_"))
            );
        }
    }
    assert_eq!(symbolizer.problems(), [""; 0]);
}
