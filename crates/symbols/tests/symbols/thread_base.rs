//! The C library's code under `main` and under a thread's routine.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::workshop::Workshop;

/// The functions that called `main` and the thread's routine in a run of `program`, each with
/// the name of its file.
fn callers(workshop: &Workshop) -> Vec<(String, Range<u64>)> {
    let caller = |line: &str| {
        let (address, file) = line.split_once(' ').unwrap();
        let location = workshop
            .symbolizer(file)
            .lookup(u64::from_str_radix(address, 16).unwrap() - 1);
        (file.to_owned(), location.function_range.unwrap())
    };
    let callers: Vec<_> = workshop.run("./program").lines().map(caller).collect();
    assert_eq!(callers.len(), 2);
    callers
}

#[test]
fn the_callers_in_the_shared_c_library_are_bases_and_little_else_is() {
    let workshop = Workshop::after("cc -DSHARED -pthread threads.c -ldl -o program");
    for (file, caller) in callers(&workshop) {
        let (binary, mut symbolizer) = (workshop.binary(&file), workshop.symbolizer(&file));
        assert!(binary.is_thread_base(caller.clone()), "{file} {caller:x?}");
        let nearby = (caller.start.saturating_sub(30_000)..caller.start + 30_000).step_by(16);
        let functions = nearby.filter_map(|address| symbolizer.lookup(address).function_range);
        let functions: BTreeSet<_> = functions.map(|range| (range.start, range.end)).collect();
        let bases = functions
            .iter()
            .filter(|&&(start, end)| binary.is_thread_base(start..end))
            .count();
        assert!(
            functions.len() > 20 && bases <= 2,
            "{bases} of {}",
            functions.len()
        );
    }
    let program = workshop.binary("program");
    assert!(program.is_thread_base(workshop.symbol("program", "_start")));
    for function in ["main", "start", "start_thread"] {
        assert!(!program.is_thread_base(workshop.symbol("program", function)));
    }
}

fn assert_static_bases(compiler: &str) {
    let workshop = Workshop::after(&format!(
        "{compiler} -static -no-pie -pthread threads.c -o program"
    ));
    let program = workshop.binary("program");
    for (_, caller) in callers(&workshop) {
        assert!(program.is_thread_base(caller));
    }
    // The program's own functions lie below the library's.
    for function in ["main", "start", "start_thread", "printf"] {
        assert!(
            !program.is_thread_base(workshop.symbol("program", function)),
            "{function}"
        );
    }
}

#[test]
#[ignore = "needs a static glibc"]
fn a_static_program_tells_the_library_from_its_own_functions() {
    assert_static_bases("cc");
}

#[test]
#[ignore = "needs musl-gcc"]
fn so_does_one_linked_with_musl() {
    assert_static_bases("musl-gcc");
}
