//! Lists in the form of /proc/kallsyms.

use pitot_symbols::{Cache, Error, KernelSymbols};

const LIST: &str = "\
0000000000000000 A fixed_percpu_data
ffffffff81000000 T startup_64
ffffffff81000000 T _stext
ffffffff81000000 T _text
ffffffff81000100 t copy_page.isra.0
ffffffff81000200 T __memcpy
ffffffff81000200 T memcpy
ffffffff81000300 T _etext
ffffffff81001000 D some_table
ffffffffc0002000 t ext4_read\t[ext4]
ffffffffc0001000 t bpf_prog_1234_filter\t[bpf]
ffffffff80000000 t below_the_kernel\t[low]
";

fn open(list: &str) -> Result<KernelSymbols, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, list).unwrap();
    KernelSymbols::open(file.path())
}

#[test]
fn answers_do_not_depend_on_how_far_the_list_was_read() {
    let cases = [
        (0xffff_ffff_8100_0010, Some(("startup_64", None, 0x10))),
        (0xffff_ffff_8100_01ff, Some(("copy_page", None, 0xff))),
        (0xffff_ffff_8100_0200, Some(("memcpy", None, 0))),
        (0xffff_ffff_8100_0310, None),
        (0xffff_ffff_8100_1010, None),
        (
            0xffff_ffff_c000_1010,
            Some(("bpf_prog_1234_filter", Some("bpf"), 0x10)),
        ),
        (
            0xffff_ffff_c000_2010,
            Some(("ext4_read", Some("ext4"), 0x10)),
        ),
        (
            0xffff_ffff_8000_0010,
            Some(("below_the_kernel", Some("low"), 0x10)),
        ),
        (0x10, None),
        (u64::MAX, None),
    ];
    for first in 0..cases.len() {
        let mut symbols = open(LIST).unwrap();
        assert_eq!(symbols.base(), 0xffff_ffff_8100_0000);
        for &(address, expected) in cases[first..].iter().chain(&cases) {
            let symbol = symbols.lookup(address);
            let found = symbol.as_ref().map(|symbol| {
                (
                    &*symbol.name,
                    symbol.module.as_deref(),
                    address - symbol.start,
                )
            });
            assert_eq!(found, expected, "{address:x}");
        }
    }
}

#[test]
fn hidden_addresses_are_explained() {
    let error = open("0000000000000000 T _text\n0000000000000000 T memcpy\n")
        .err()
        .unwrap();
    assert!(error.to_string().contains("kptr_restrict"));
    assert!(open("").is_err());
}

#[test]
fn a_later_boot_gets_the_same_names_from_the_cache_as_far_as_that_goes() {
    let home = tempfile::tempdir().unwrap();
    let boot = |base: u64, prefix: &str| {
        let line = |n: u64| format!("{0:x} t __{n}\n{0:x} t {prefix}{n}\n", base + 16 * n);
        let core = String::from_iter((0..1000).map(line));
        let list = format!(
            "{base:x} T _text\n{core}{:x} t {prefix}\t[xfs]\n",
            base + 99_000
        );
        (open(&list).unwrap()).with_cache(Cache::new(home.path().into(), 1 << 20), "b1")
    };
    let name = |symbols: &mut KernelSymbols, offset| {
        let symbol = symbols.lookup(symbols.base() + offset).unwrap();
        assert_eq!(symbol.start, symbols.base() + offset / 16 * 16);
        symbol.name.to_string()
    };
    // The lists differ in their names only to show which of them was read.
    let file = home.path().join("b1-kernel.pitot-cache");
    assert_eq!(name(&mut boot(0x1000, "a"), 16 * 600), "a600");
    assert_eq!(file.metadata().unwrap().len(), 0);
    assert_eq!(name(&mut boot(0x7000, "b"), 16 * 600), "b600");
    let mut third = boot(0x9000, "c");
    for n in 0..1000 {
        let prefix = if n < 999 { "b" } else { "c" };
        assert_eq!(name(&mut third, 16 * n + 15), format!("{prefix}{n}"));
    }
    assert_eq!(&*third.lookup(0x9000 + 99_001).unwrap().name, "c");
    drop(third);

    let mut bytes = std::fs::read(&file).unwrap();
    bytes[10] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    assert_eq!(name(&mut boot(0x1000, "d"), 16), "d1");
    assert_eq!(name(&mut boot(0x1000, "e"), 16), "d1");
}
