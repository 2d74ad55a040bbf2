//! `mem-loads` and `mem-stores`, against the codes in the kernel's Intel driver.

use crate::support::{Machine, assert_says, bare, caveats, configs, one, refusal};

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn intels_are_the_kernels_and_precise() {
    for (cpu, loads, stores) in [
        ("Nehalem-EP", &[0x100b][..], &[0x20b][..]),
        ("Sandy Bridge-EP", &[0x1cd], &[0x2cd]),
        ("Haswell-EP", &[0x1cd], &[0x82d0]),
        ("Skylake-SP", &[0x1cd], &[0x82d0]),
        ("Ice Lake-SP", &[0x1cd], &[0x82d0]),
        ("Granite Rapids", &[0x1cd], &[0x2cd]),
        ("Sierra Forest", &[0x5d0], &[0x6d0]),
        ("Alder Lake", &[0x1cd, 0x5d0], &[0x2cd, 0x6d0]),
        ("Lunar Lake", &[0x1cd, 0x5d0], &[0x2cd, 0x6d0]),
    ] {
        for (name, codes, latency) in [
            ("mem-loads", loads, 3),
            ("MEM_STORES", stores, 0),
            ("cpu/mem-loads,ldlat=30/P", loads, 30),
            ("mem-loads:ldlat=0x40", loads, 64),
            ("cpu/mem-stores/P", stores, 0),
        ] {
            let event = one(&bare(cpu), name);
            let found = event.encodings.iter().map(|own| (own.config, own.config1));
            let expected = codes.iter().map(|code| (*code, latency));
            assert!(found.eq(expected), "{cpu} {name}: {:x?}", event.encodings);
            assert!(event.precise == 1 && event.precise_max, "{cpu} {name}");
        }
    }
}

#[test]
fn the_drivers_own_name_is_precise_too() {
    let machine = Machine::with_cpu("GenuineIntel", 18, 0x77);
    machine.intel_pmu("cpu", "4");
    for (name, latency) in [("mem-loads", 3), ("cpu/mem-loads,ldlat=30/", 30)] {
        assert_eq!(configs(&machine.catalogue(), name), (0x1cd, latency));
        assert_eq!(one(&machine.catalogue(), name).precise, 1);
    }
    let known = Machine::with_cpu("GenuineIntel", 6, 0x8f);
    known.intel_pmu("cpu", "4");
    let event = one(&known.catalogue(), "cpu/mem-loads,ldlat=30/P");
    assert_eq!(event.default_period(), Some(100_003));
}

#[test]
fn amd_and_arm_count_them_and_say_what_they_cannot_do() {
    for (cpu, loads, stores) in [("Zen 4", 0x529, 0x629), ("Neoverse N1", 0x70, 0x71)] {
        let catalogue = bare(cpu);
        assert_eq!(configs(&catalogue, "mem-loads"), (loads, 0));
        assert_eq!(configs(&catalogue, "mem-stores"), (stores, 0));
        let event = one(&catalogue, "mem-loads");
        assert_eq!(event.precise, 0);
        assert_says(&caveats(&event), &["no precise event for mem-loads"]);
        let refused = refusal(&catalogue, "cpu/mem-loads,ldlat=30/P");
        assert_says(&refused, &["only Intel's cores", "leave it out"]);
    }
}
