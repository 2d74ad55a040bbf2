//! Names and ranges without DWARF: symbols, stubs and unwind entries.

use crate::workshop::{Workshop, assert_has, drop_section_headers, names};

#[test]
fn stripped_code_is_split_by_function_and_borrows_no_name() {
    let workshop = Workshop::after(
        "cc -O0 -fasynchronous-unwind-tables -rdynamic chain.c -o full; strip full -o program; cp program bare",
    );
    drop_section_headers(&workshop.path("bare"));
    for file in ["program", "bare"] {
        let mut symbolizer = workshop.symbolizer(file);
        for (function, expected) in [
            ("outer", &["outer"][..]),
            ("hidden", &[]),
            ("main", &["main"]),
        ] {
            let range = workshop.symbol("full", function);
            for location in range.clone().map(|address| symbolizer.lookup(address)) {
                assert_eq!(names(&location), expected, "{file}");
                assert_eq!(location.function_range, Some(range.clone()));
            }
        }
    }
}

#[test]
fn assembly_symbols_without_a_size_end_where_other_code_starts() {
    let workshop = Workshop::after("cc -shared -nostdlib assembly.S -o library");
    let mut symbolizer = workshop.symbolizer("library");
    let start = |name| workshop.symbol("library", name).start;
    // Each instruction of the source has the size of a `nop`.
    let size = start("a_loop") - start("with_entry");
    let nameless = start("with_entry") + 3 * size;
    for (range, name) in [
        (start("with_entry")..nameless, &["with_entry"][..]),
        (nameless..start("bare"), &[]),
        (start("bare")..start("sized"), &["bare"]),
        (start("last")..start("last") + 2 * size, &["last"]),
    ] {
        for location in range.clone().map(|address| symbolizer.lookup(address)) {
            assert_eq!(names(&location), name);
            assert_eq!(location.function_range, Some(range.clone()));
        }
    }
    for address in [start("last") - 1, start("last") + 2 * size, 0, u64::MAX] {
        assert_eq!(symbolizer.lookup(address), Default::default());
    }
}

#[test]
fn aliases_and_clones_read_as_the_public_name() {
    let workshop = Workshop::after(
        r#"cat >alias.c <<'END'
volatile int sink;
static inline __attribute__((always_inline)) void __lib_work(int n) { sink = n; }
void __work(int) __attribute__((alias("__lib_work"))), work(int) __attribute__((weak, alias("__lib_work")));
void caller(void) { __lib_work(3); }
void piece(void) __asm__("__lib_work.part.0");
void piece(void) { sink = 5; }
END
cc -O2 -g -shared -fPIC -nostdlib alias.c -o library"#,
    );
    assert_eq!(
        Vec::from_iter(workshop.all_names("library")),
        ["caller", "work"]
    );
}

/// Compares each stub with the label that a disassembler gives it.
fn assert_stubs(workshop: &Workshop, objdump: &str) {
    let mut symbolizer = workshop.symbolizer("program");
    let listing = workshop.run(&format!("{objdump} -d program"));
    let labels = listing
        .lines()
        .filter_map(|line| line.strip_suffix(">:")?.split_once(" <"));
    let stubs: Vec<_> = labels.filter(|(_, name)| name.ends_with("@plt")).collect();
    assert!(
        stubs.iter().any(|(_, name)| *name == "puts@plt"),
        "{listing}"
    );
    for (address, name) in stubs {
        let address = u64::from_str_radix(address, 16).unwrap();
        for location in (address..address + 8).map(|address| symbolizer.lookup(address)) {
            assert_eq!(names(&location), [name]);
            assert_eq!(location.function_range.unwrap().start, address);
        }
    }
}

#[test]
fn stubs_are_named_after_their_targets() {
    let protected = if cfg!(target_arch = "x86_64") {
        "-Wl,-z,ibtplt"
    } else {
        "-Wl,-z,force-bti"
    };
    for flags in ["", "-no-pie", "-Wl,-z,now", protected] {
        assert_stubs(
            &Workshop::after(&format!("cc -O2 {flags} chain.c -o program")),
            "objdump",
        );
    }
}

#[test]
#[ignore = "needs clang, lld and llvm-objdump"]
fn so_are_the_stubs_of_lld() {
    for flags in [
        "x86_64-linux",
        "aarch64-linux",
        "aarch64-linux -Wl,-z,force-bti,-z,pac-plt",
    ] {
        let workshop = Workshop::after(&format!(
            "echo 'void puts(void), abort(void); void f(void) {{ puts(); abort(); }}' >calls.c
             clang -w -fno-builtin -fuse-ld=lld -fPIC -shared -nostdlib -target {flags} calls.c -o program"
        ));
        assert_stubs(&workshop, "llvm-objdump");
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn files_of_other_machines_are_read() {
    for target in [
        "aarch64-linux",
        "i686-linux",
        "thumbv7-linux-gnueabi",
        "powerpc-linux",
        "riscv64-linux -mno-relax",
    ] {
        let workshop = Workshop::after(&format!(
            "echo 'int puts(const char *);' >stdio.h
             clang -O2 -g -I. -fuse-ld=lld -fPIC -shared -nostdlib -Wl,--build-id=0x0102,--compress-debug-sections=zlib -target {target} chain.c -o program"
        ));
        assert_eq!(workshop.binary("program").build_id(), Some(&[1, 2][..]));
        let found = workshop.all_names("program");
        assert_has(&found, &["inner", "middle", "outer", "hidden", "main"]);
        assert!(!found.iter().any(|name| name.starts_with('$')), "{found:?}");
    }
}

#[test]
fn a_table_too_large_to_read_at_once_gives_whole_names() {
    let workshop = Workshop::new();
    let name = |number: usize| {
        format!(
            "{}{number}",
            "f".repeat(if number == 0 { 5 } else { 30_000 })
        )
    };
    let source: String = (0..100)
        .map(|number| format!("void {}(void) {{}}\n", name(number)))
        .collect();
    std::fs::write(workshop.path("large.c"), source).unwrap();
    workshop.run("cc -shared -nostdlib large.c -o library");
    let mut symbolizer = workshop.symbolizer("library");
    for name in [0, 1, 99].map(name) {
        let location = symbolizer.lookup(workshop.symbol("library", &name).start);
        assert_eq!(names(&location), [name]);
    }
}
