//! Files that are deleted, rebuilt or not files at all.

use std::fs;

use pitot_symbols::{Binary, Error, FileStamp, Symbolizer};

use crate::workshop::{Workshop, assert_one_problem, names};

const TWO_BUILDS: &str = "cc -O2 -g chain.c -o program; cc -O2 -g -Douter=other chain.c -o rebuilt; touch -t 200101010000 program";

#[test]
fn a_deleted_or_replaced_binary_keeps_its_names() {
    for change in ["rm program", "mv rebuilt program"] {
        let workshop = Workshop::after(TWO_BUILDS);
        let (mut symbolizer, outer) = (
            workshop.symbolizer("program"),
            workshop.symbol("program", "outer"),
        );
        workshop.run(change);
        assert_eq!(
            names(&symbolizer.lookup(outer.start)).last().unwrap(),
            "outer"
        );
        assert_eq!(symbolizer.problems(), [""; 0]);
    }
}

#[test]
fn a_binary_overwritten_in_place_gives_no_names() {
    for change in ["cat rebuilt >program", ": >program"] {
        let workshop = Workshop::after(TWO_BUILDS);
        let (binary, outer) = (
            workshop.binary("program"),
            workshop.symbol("program", "outer"),
        );
        let stamp = || {
            Some(FileStamp::of(
                &fs::metadata(workshop.path("program")).unwrap(),
            ))
        };
        assert_eq!(binary.stamp(), stamp());
        workshop.run(change);
        assert_ne!(binary.stamp(), stamp());
        assert_eq!(binary.read_code(outer.start, 4), []);
        let mut symbolizer = Symbolizer::new(binary.into());
        assert_eq!(symbolizer.lookup(outer.start), Default::default());
        assert_one_problem(&symbolizer, &["program was overwritten", "record again"]);
    }
}

#[test]
fn only_regular_elf_files_open() {
    let workshop = Workshop::after("mkfifo fifo; : >empty");
    let error = |name| Binary::open(&workshop.path(name)).err().unwrap();
    assert!(matches!(error("fifo"), Error::NotRegular { .. }));
    assert!(matches!(error(""), Error::NotRegular { .. }));
    assert!(matches!(error("empty"), Error::NotElf { .. }));
    assert!(matches!(error("chain.c"), Error::NotElf { .. }));
    assert!(error("absent").to_string().contains("absent"));
}

#[test]
fn binaries_are_shared_and_symbolizers_move_between_threads() {
    let workshop = Workshop::after("cc chain.c -o program");
    let (mut symbolizer, main) = (
        workshop.symbolizer("program"),
        workshop.symbol("program", "main"),
    );
    let location = std::thread::spawn(move || symbolizer.lookup(main.start))
        .join()
        .unwrap();
    assert_eq!(names(&location), ["main"]);
}
