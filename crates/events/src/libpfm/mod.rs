//! The system's libpfm4, for the names and CPUs that the tables lack.

mod ffi;

use crate::cpu::known::KnownCpu;
use crate::kernel::layouts::CONTROL_BITS;
use crate::tables::definition::{
    Definition, FRONT_END_REGISTER, LOAD_LATENCY_REGISTER, OFFCORE_REGISTERS,
};
use crate::{Encoding, Precision};
use ffi::{Encoded, Library};
use pitot_diagnostic::diagnostic;

pub(crate) const SOURCE: &str = "libpfm4";

pub(crate) fn is_installed() -> bool {
    Library::get().is_some()
}

/// The definition has no description: that takes a walk over all of the CPU's `events`.
pub(crate) fn find(cpu: &KnownCpu, name: &str) -> Option<Definition> {
    // The library would take `:u` or `:c=1` for itself, and a comma as the end of the name.
    let is_mask = |word: &str| word.len() > 1 && !word.contains(['=', ',']);
    if cpu.libpfm.is_empty() || !name.split([':', '.']).all(is_mask) {
        return None;
    }
    let library = Library::get()?;
    cpu.libpfm.iter().find_map(|(own_pmu, pmu)| {
        let is_core = *pmu == "cpu";
        let encoded = library.encode(&format!("{own_pmu}::{name}"), is_core)?;
        let mut encoding = Encoding {
            pmu: (*pmu).to_owned(),
            config: if is_core {
                encoded.config
            } else {
                encoded.config & !CONTROL_BITS
            },
            config1: encoded.config1,
            ..Encoding::default()
        };
        match (encoding.config1, encoding.config & 0xff) {
            (0, _) => {}
            (_, 0xcd | 0x0b) => {
                encoding.constraints.extra_registers = vec![LOAD_LATENCY_REGISTER];
                encoding.precision = Precision::Required;
            }
            (_, 0xb7 | 0xbb | 0x2a | 0x2b) => {
                encoding.constraints.extra_registers = OFFCORE_REGISTERS.into();
            }
            _ => encoding.constraints.extra_registers = vec![FRONT_END_REGISTER],
        }
        Some(define(name, &encoded, encoding))
    })
}

/// `name`, with all its masks and modifiers, on a box such as `snbep_unc_cbo0`.
pub(crate) fn find_on_box(cpu: &KnownCpu, own_pmu: &str, name: &str) -> Option<Definition> {
    let (family, unit) = own_pmu.split_once("_unc_")?;
    let cpus_family = match cpu.libpfm.first()?.0 {
        "bdw_ep" => "bdx".into(),
        "clx" => "skx".into(),
        core => core.replace('_', ""),
    };
    if family != cpus_family || name.contains(',') {
        return None;
    }
    let encoded = Library::get()?.encode(&format!("{own_pmu}::{name}"), false)?;
    let unit = match unit.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "cbo" => "cbox",
        "sbo" => "sbox",
        "ubo" => "ubox",
        same => same,
    };
    // The kernel takes both filters of a cache's box in `config1`.
    let (config1, config2) = match unit {
        "cbox" | "cha" => (encoded.config1 | encoded.config2 << 32, 0),
        _ => (encoded.config1, encoded.config2),
    };
    let encoding = Encoding {
        pmu: format!("uncore_{unit}"),
        config: encoded.config & !CONTROL_BITS,
        config1,
        config2,
        precision: Precision::No,
        ..Encoding::default()
    };
    Some(define(name, &encoded, encoding))
}

fn define(name: &str, encoded: &Encoded, encoding: Encoding) -> Definition {
    let is_no_modifier = |word: &&str| !word.contains('=');
    let words = encoded.full_name.split(':').skip(2).filter(is_no_modifier);
    let words: Vec<_> = words.collect();
    let full_name = words.join(":");
    // It fills in masks that were left out, and says nothing.
    let was_completed = words.len() > name.split([':', '.']).filter(is_no_modifier).count();
    let caveat = was_completed.then(|| {
        diagnostic!(
            EventApproximate,
            "libpfm4 completed {name} to {full_name}",
            name,
            full_name
        )
    });
    Definition {
        name: full_name,
        encoding,
        caveat,
        ..Definition::default()
    }
}

/// The names and descriptions of all of the CPU's events, each with its PMU.
pub(crate) fn events(cpu: &KnownCpu) -> Vec<(String, String, &'static str)> {
    let Some(library) = (!cpu.libpfm.is_empty()).then(Library::get).flatten() else {
        return Vec::new();
    };
    let of_pmu = |&(own_pmu, pmu): &(&str, &'static str)| {
        library
            .events(own_pmu)
            .into_iter()
            .map(move |(name, meaning)| (name, meaning, pmu))
    };
    cpu.libpfm.iter().flat_map(of_pmu).collect()
}
