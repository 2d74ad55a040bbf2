//! The system's libpfm4, for the names and CPUs that the tables lack.

mod ffi;

use crate::cpu::known::KnownCpu;
use crate::tables::definition::{
    Definition, FRONT_END_REGISTER, LOAD_LATENCY_REGISTER, OFFCORE_REGISTERS,
};
use crate::{Encoding, Precision};
use ffi::Library;

pub(crate) const SOURCE: &str = "libpfm4";

/// The user, kernel, interrupt and enable bits, which are the kernel's to set.
const CONTROL_BITS: u64 = 0x53_0000;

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
        let words = encoded
            .full_name
            .split(':')
            .skip(2)
            .filter(|word| !word.contains('='));
        let full_name = words.collect::<Vec<_>>().join(":");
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
        // It fills in masks that were left out, and says nothing.
        let was_completed = full_name.split(':').count() > name.split([':', '.']).count();
        let caveat = was_completed.then(|| format!("libpfm4 completed {name} to {full_name}"));
        Some(Definition {
            name: full_name,
            encoding,
            caveat,
            ..Definition::default()
        })
    })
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
