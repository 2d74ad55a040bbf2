//! Which events are cycles, and which instructions.

use pitot_events::Work;

use crate::support::{bare, one};

#[test]
fn cycles_and_instructions_are_known_in_any_spelling() {
    for (cpu, cycles, instructions, others) in [
        (
            "GenuineIntel-6-55-4",
            "cycles ref-cycles cpu/event=0x3c/ r3c:u CPU_CLK_UNHALTED.THREAD_P PAPI_TOT_CYC cycles:name=mine",
            "instructions:u INST_RETIRED.ANY INST_RETIRED.ANY_P PAPI_TOT_INS",
            "r76 cpu/event=0x3c,cmask=2/ cpu/event=0xc0,cmask=1,inv/ branches:name=cycles L1-dcache-loads cpu-clock",
        ),
        (
            "GenuineIntel-6-97",
            "cycles cpu_core/cycles/ cpu_atom/event=0x3c/",
            "cpu_atom/instructions/",
            "cpu_core/branches/",
        ),
        (
            "AuthenticAMD-25-11",
            "ls_not_halted_cyc r76",
            "ex_ret_instr",
            "r3c",
        ),
        (
            "0x00000000410fd0c0",
            "CPU_CYCLES r11",
            "INST_RETIRED",
            "rc0",
        ),
    ] {
        let catalogue = bare(cpu);
        for (names, work) in [
            (cycles, Some(Work::Cycles)),
            (instructions, Some(Work::Instructions)),
            (others, None),
        ] {
            for name in names.split(' ') {
                assert_eq!(one(&catalogue, name).work, work, "{name} on {cpu}");
            }
        }
    }
}
