//! Variables and their fields.

use std::sync::Arc;

use pitot_symbols::{Globals, ThroughPointer};

use crate::workshop::Workshop;

/// A symbol, an access's offset and size, and its name.
type Case = (&'static str, u64, u64, &'static str);

const IN_C: [Case; 12] = [
    ("grid", 0, 8, "grid id"),
    ("grid", 44, 4, "grid cells[].at.y"),
    ("grid", 40, 8, "grid cells[].at"),
    ("grid", 64, 8, "grid cells[].visits"),
    ("grid", 16, 16, "grid cells"),
    ("grid", 0, 16, "grid"),
    ("grid", 73, 1, "grid either"),
    ("grid", 76, 1, "grid low|high"),
    ("grid", 77, 2, "grid wide"),
    ("grid", 80, 8, "grid wrapped"),
    ("points", 20, 4, "points y"),
    ("plain", 8, 8, "plain"),
];

fn check(compiler: &str, cases: &[Case]) {
    let workshop = Workshop::after(&format!("{compiler} -shared -fPIC variables.c -o library"));
    let mut globals = Globals::new(Arc::new(workshop.binary("library")));
    for &(symbol, offset, size, expected) in cases {
        let start = workshop.symbol("library", symbol).start + offset;
        let global = globals.find(start..start + size, None).unwrap();
        let found = format!("{} {}", global.name, global.field.unwrap_or_default());
        assert_eq!(found.trim(), expected, "{compiler}: {symbol}+{offset}");
    }
}

#[test]
fn a_field_is_the_innermost_that_holds_the_whole_access() {
    check("cc -g", &IN_C);
    check("cc -O2 -gdwarf-4 -gsplit-dwarf", &IN_C);
    check("cc -s", &[("grid", 44, 4, "grid")]);
}

#[test]
#[ignore = "needs g++ and clang"]
fn a_class_has_the_fields_of_its_bases() {
    let derived = [
        ("_ZN3app7derivedE", 0, 1, "app::derived first"),
        ("_ZN3app7derivedE", 16, 8, "app::derived third"),
    ];
    for compiler in ["g++ -g -O2 -flto", "clang++ -g"] {
        check(
            &format!("{compiler} -std=c++17 -xc++"),
            &[&IN_C[..10], &derived].concat(),
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_pointer_in_a_register_and_a_thread_local_have_fields() {
    const RDI: u16 = 5;
    for flags in ["-g", "-gdwarf-4"] {
        let workshop = Workshop::after(&format!("cc -O2 {flags} variables.c -o program"));
        let mut globals = Globals::new(Arc::new(workshop.binary("program")));
        let instruction = workshop.symbol("program", "sum").start;
        for (register, displacement, offset, expected) in [
            (RDI, 8, 8, Some("node.at.x")),
            (RDI, 12, 12 + 3 * 16, Some("node.at.y")),
            (RDI, 16, 16, None),
            (RDI, 0, 24, None),
            (RDI + 1, 8, 8, None),
        ] {
            let access = ThroughPointer {
                instruction,
                register,
                displacement,
                offset,
                size: 4,
            };
            assert_eq!(
                globals.field_through(&access).as_deref(),
                expected,
                "{flags} {access:?}"
            );
        }
        let own = globals.find_thread_local(4..8, None).unwrap();
        assert_eq!((&*own.name, own.field.as_deref()), ("cursor", Some("y")));
        assert_eq!(workshop.binary("program").thread_local_bytes(), Some(8));
    }
}

#[test]
#[ignore = "needs gfortran"]
fn a_common_block_has_its_variables_as_fields() {
    let workshop = Workshop::after("gfortran -g -shared -fPIC common.f90 -o library");
    let mut globals = Globals::new(Arc::new(workshop.binary("library")));
    let start = workshop.symbol("library", "mesh_").start;
    for (offset, field) in [(0, "spacing"), (24, "heights"), (88, "steps")] {
        let found = globals
            .find(start + offset..start + offset + 4, None)
            .unwrap();
        assert_eq!(found.field.as_deref(), Some(field));
    }
}
