//! The fields that the kernel gives each vendor's PMUs, for when there is no sysfs to ask.

use super::pmu::{Pmu, Role};
use crate::cpu::Vendor;
use crate::cpu::known::KnownCpu;

type Fields = &'static [(&'static str, &'static str)];

/// x86's user, kernel, interrupt and enable bits, which are the kernel's to set.
pub(crate) const CONTROL_BITS: u64 = 0x53_0000;
/// Intel's edge, invert and counter mask, which the fixed counters lack.
pub(crate) const FILTERS: u64 = 1 << 18 | 1 << 23 | 0xff << 24;

const X86: Fields = &[("edge", "config:18"), ("inv", "config:23")];
const INTEL_CORE: Fields = &[
    ("event", "config:0-7"),
    ("umask", "config:8-15,40-47"),
    ("pc", "config:19"),
    ("any", "config:21"),
    ("cmask", "config:24-31"),
    ("in_tx", "config:32"),
    ("in_tx_cp", "config:33"),
    ("eq", "config:36"),
    ("offcore_rsp", "config1:0-63"),
    ("ldlat", "config1:0-15"),
    ("frontend", "config1:0-23"),
];
const INTEL_UNCORE: Fields = &[
    ("event", "config:0-7,21"),
    ("umask", "config:8-15,32-63"),
    ("thresh", "config:24-31"),
];
const SKYLAKE_IO: Fields = &[("ch_mask", "config:36-43"), ("fc_mask", "config:44-46")];
const LATER_IO: Fields = &[("ch_mask", "config:36-47"), ("fc_mask", "config:48-50")];
const AMD_CORE: Fields = &[
    ("event", "config:0-7,32-35"),
    ("umask", "config:8-15"),
    ("cmask", "config:24-31"),
];
const AMD_L3: Fields = &[
    ("event", "config:0-7"),
    ("umask", "config:8-15"),
    ("enallslices", "config:46"),
    ("enallcores", "config:47"),
    ("sliceid", "config:48-50"),
    ("threadmask", "config:56-57"),
];
const AMD_FABRIC: Fields = &[
    ("event", "config:0-7,32-37"),
    ("umask", "config:8-15,24-27"),
];
const AMD_MEMORY: Fields = &[("event", "config:0-7"), ("rdwrmask", "config:8-9")];
const ARM: Fields = &[("event", "config:0-15")];

pub(crate) fn is_core_pmu(name: &str) -> bool {
    ["cpu", "cpu_core", "cpu_atom", "cpu_lowpower"].contains(&name)
}

/// Whether some machine could have a PMU of this name, though this one has not.
pub(crate) fn is_vendor_pmu(name: &str) -> bool {
    is_core_pmu(name) || name == "msr" || name.starts_with("uncore") || name.starts_with("amd_")
}

/// perf lets these stand without their `uncore_`.
pub(crate) const INTEL_BOXES: [&str; 11] = [
    "arb", "cbox", "cha", "ha", "iio", "imc", "irp", "m2m", "pcu", "qpi", "upi",
];

pub(crate) fn pmu(name: &str, vendor: Vendor, cpu: Option<&KnownCpu>) -> Pmu {
    if name == "msr" {
        return Pmu::absent(name, Role::Other, &[("event", "config:0-63")]);
    }
    let role = if is_core_pmu(name) {
        Role::Core
    } else {
        Role::Uncore
    };
    let is_skylake_sp = cpu.is_some_and(|cpu| cpu.builtin == Some("6-55"));
    let fields: &[Fields] = match (vendor, role) {
        (Vendor::Arm, _) => &[ARM],
        (Vendor::Intel, Role::Core) => &[X86, INTEL_CORE],
        (Vendor::Intel, _) if is_skylake_sp => &[X86, INTEL_UNCORE, SKYLAKE_IO],
        (Vendor::Intel, _) => &[X86, INTEL_UNCORE, LATER_IO],
        (Vendor::Amd, Role::Core) => &[X86, AMD_CORE],
        (Vendor::Amd, _) if name.starts_with("amd_l3") => &[AMD_L3],
        (Vendor::Amd, _) if name.starts_with("amd_umc") => &[AMD_MEMORY],
        (Vendor::Amd, _) => &[AMD_FABRIC],
    };
    Pmu::absent(name, role, &fields.concat())
}
