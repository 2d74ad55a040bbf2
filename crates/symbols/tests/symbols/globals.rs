//! Variables and their fields.

use std::sync::Arc;

use pitot_symbols::Globals;

use crate::workshop::Workshop;

/// A symbol, an access's offset and size, and its name.
type Case = (&'static str, u64, u64, &'static str);

const IN_C: [Case; 11] = [
    ("grid", 0, 8, "grid id"),
    ("grid", 44, 4, "grid cells[].at.y"),
    ("grid", 40, 8, "grid cells[].at"),
    ("grid", 64, 8, "grid cells[].visits"),
    ("grid", 16, 16, "grid cells"),
    ("grid", 0, 16, "grid"),
    ("grid", 73, 1, "grid either"),
    ("grid", 76, 1, "grid"),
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
            &[&IN_C[..9], &derived].concat(),
        );
    }
}
