//! Different functions with one address have all their names, and aliases have one.

use crate::workshop::{Workshop, names};

/// Every name that the bytes of `function` have. None of them may have a line if it is folded.
fn names_of(workshop: &Workshop, function: &str) -> Vec<String> {
    let mut symbolizer = workshop.symbolizer("program");
    let range = workshop.symbol("program", function);
    let mut found = Vec::new();
    for address in range.clone() {
        let location = symbolizer.lookup(address);
        let is_folded = location
            .frames
            .iter()
            .any(|frame| frame.function.contains('|'));
        assert_eq!(location.frames[0].file.is_none(), is_folded, "{location:?}");
        assert_eq!(symbolizer.lines(range.clone()).is_empty(), is_folded);
        found.extend(names(&location));
    }
    found.sort();
    found.dedup();
    found
}

#[test]
#[ignore = "needs g++, gold and lld"]
fn functions_that_the_linker_folded_have_each_name_and_no_lines() {
    for linker in ["gold", "lld"] {
        let workshop = Workshop::after(&format!(
            "g++ -O2 -g -fno-ipa-icf -ffunction-sections -fuse-ld={linker} -Wl,--icf=all \
             twins.cc -o program"
        ));
        for (symbol, name) in [
            ("used", "unused | used"),
            ("_Z6seconds", "first(short) | second(short)"),
            ("_ZN4GridC1Ei", "Grid::Grid(int)"),
            ("__lib_grab", "grab"),
            ("PMPI_Send", "MPI_Send"),
        ] {
            assert_eq!(names_of(&workshop, symbol), [name], "{linker}");
        }
    }
}

#[test]
#[ignore = "needs gcc"]
fn so_have_those_that_gcc_folded() {
    let workshop = Workshop::after(
        r#"cat >twins.c <<'END'
volatile long sink;
#define TWIN(name) static __attribute__((noinline)) void name(long n) { while (n--) sink += n; }
TWIN(idle) TWIN(busy)
void real(long n) { sink = n; }
void nickname(long) __attribute__((alias("real")));
int main(int count, char **words) { idle(count), busy(count + 1); }
END
gcc -O2 -g twins.c -o program"#,
    );
    assert_eq!(names_of(&workshop, "busy"), ["busy | idle"]);
    assert_eq!(names_of(&workshop, "nickname"), ["real"]);
}

#[test]
fn so_have_those_that_rustc_merged() {
    let workshop = Workshop::after(
        r#"cat >twins.rs <<'END'
#![no_std]
#[no_mangle] pub fn idle(x: u64) -> u64 { x.wrapping_mul(x) ^ 77 }
#[no_mangle] pub fn busy(x: u64) -> u64 { x.wrapping_mul(x) ^ 77 }
END
rustc -O -g --crate-type lib --emit obj twins.rs
cc -shared -nostdlib twins.o -o program"#,
    );
    assert_eq!(names_of(&workshop, "busy"), ["busy | idle"]);
}

#[test]
#[ignore = "needs a static glibc and lld"]
fn the_c_librarys_aliases_keep_one_name() {
    for linker in ["bfd", "lld"] {
        let workshop = Workshop::after(&format!(
            "cc -static -fuse-ld={linker} -pthread threads.c -o program"
        ));
        let mut symbolizer = workshop.symbolizer("program");
        for function in ["malloc", "free", "open", "printf", "pthread_create"] {
            let location = symbolizer.lookup(workshop.symbol("program", function).start);
            let name = names(&location).concat();
            assert_eq!(name.trim_start_matches('_'), function, "{linker}");
        }
        let location = symbolizer.lookup(workshop.symbol("program", "strtoll").start);
        assert!(!names(&location).concat().contains('|'), "{location:?}");
    }
}
