//! From a mapping to addresses, code and unwind tables.

use std::fs;
use std::io::{Read, Seek, SeekFrom};

use object::{Object, ObjectSection};
use pitot_symbols::{Binary, Symbolizer};

use crate::workshop::{Workshop, drop_section_headers, names};

/// Prints the address of `main`, then the process's mappings.
const MAPS_PROGRAM: &str = r#"cat >maps.c <<'END'
#include <stdio.h>
void padding(void) { __asm__(".fill 200000"); }
int main(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    printf("%lx\n", (unsigned long)main);
    for (int c; (c = getc(maps)) != EOF;) putchar(c);
}
END
"#;

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text, 16).unwrap()
}

/// The start, end and file offset of a line of /proc/PID/maps.
fn mapping(line: &str) -> (u64, u64, u64) {
    let fields: Vec<&str> = line
        .split([' ', '-'])
        .filter(|field| field.len() >= 8)
        .collect();
    (hex(fields[0]), hex(fields[1]), hex(fields[2]))
}

fn assert_mappings(flags: &str) {
    let workshop = Workshop::after(&format!("{MAPS_PROGRAM} cc {flags} maps.c -o program"));
    let output = workshop.run("./program");
    let main = hex(output.lines().next().unwrap());
    let bias = main - workshop.symbol("program", "main").start;
    let (start, end, offset) = output
        .lines()
        .skip(1)
        .map(mapping)
        .find(|&(start, end, _)| (start..end).contains(&main))
        .unwrap();
    let binary = workshop.binary("program");
    assert_eq!(
        binary.mapping_address(offset, end - start),
        Some(start - bias),
        "{flags}"
    );
    // `mprotect` can split a mapping at any page.
    for skipped in (0..end - start)
        .step_by(4096)
        .take_while(|skipped| start + skipped <= main)
    {
        assert_eq!(
            binary.mapping_address(offset + skipped, 4096),
            Some(start + skipped - bias),
            "{flags}"
        );
    }
    assert_eq!(binary.mapping_address(1 << 40, 4096), None);
}

#[test]
fn mappings_have_the_addresses_that_the_kernel_gave_them() {
    ["-fPIE -pie", "-no-pie", "-Wl,-z,noseparate-code"]
        .into_iter()
        .for_each(assert_mappings);
}

#[test]
#[ignore = "needs lld"]
fn so_do_those_of_lld() {
    [
        "-fuse-ld=lld -fPIE -pie",
        "-fuse-ld=lld -no-pie",
        "-fuse-ld=lld -Wl,-z,max-page-size=65536",
    ]
    .into_iter()
    .for_each(assert_mappings);
}

#[test]
fn code_and_unwind_tables_are_read_with_or_without_section_headers() {
    let workshop = Workshop::after("cc -O2 chain.c -o program; cp program bare");
    drop_section_headers(&workshop.path("bare"));
    let bytes = fs::read(workshop.path("program")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let text = file.section_by_name(".text").unwrap();
    for binary in [workshop.binary("program"), workshop.binary("bare")] {
        assert_eq!(binary.entry_point(), Some(file.entry()));
        assert_eq!(binary.build_id(), file.build_id().unwrap());
        assert_eq!(
            binary.read_code(text.address(), 16),
            text.data().unwrap()[..16]
        );
        assert!(
            binary
                .read_code(text.address(), usize::MAX)
                .starts_with(text.data().unwrap())
        );
        assert_eq!(binary.read_code(u64::MAX, 16), []);
        for (name, section) in [
            (".eh_frame", binary.eh_frame()),
            (".eh_frame_hdr", binary.eh_frame_hdr()),
        ] {
            let (section, expected) = (section.unwrap(), file.section_by_name(name).unwrap());
            assert_eq!(section.address, expected.address());
            assert!(section.bytes.starts_with(expected.data().unwrap()));
        }
    }
}

#[test]
fn the_vdso_is_named_from_its_image() {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let (start, end, _) = mapping(maps.lines().find(|line| line.ends_with("[vdso]")).unwrap());
    let mut image = vec![0; (end - start) as usize];
    let mut memory = fs::File::open("/proc/self/mem").unwrap();
    memory.seek(SeekFrom::Start(start)).unwrap();
    memory.read_exact(&mut image).unwrap();
    let binary = Binary::from_image(image).unwrap();
    let first = binary.mapping_address(0, end - start).unwrap();
    let mut symbolizer = Symbolizer::new(binary.into());
    let mut found =
        (first..first + end - start).flat_map(|address| names(&symbolizer.lookup(address)));
    assert!(found.any(|name| name.ends_with("clock_gettime")));
}
