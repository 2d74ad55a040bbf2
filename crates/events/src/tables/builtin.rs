//! Intel's tables from Nehalem to Skylake-SP, as the build script packed them.

use super::encoder::Encoder;
use super::json;
use super::table::Table;
use crate::cpu::Vendor;
use crate::cpu::known::KnownCpu;

/// Deflated: the events as JSON, and their names one a line.
struct Packed {
    key: &'static str,
    core: &'static [u8],
    uncore: &'static [u8],
    names: &'static [u8],
}

/// Empty when the build host is not x86-64.
const PACKED: &[Packed] = include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

fn packed(cpu: &KnownCpu) -> Option<&'static Packed> {
    PACKED.iter().find(|packed| Some(packed.key) == cpu.builtin)
}

fn inflate(bytes: &[u8]) -> String {
    let bytes = miniz_oxide::inflate::decompress_to_vec(bytes).unwrap_or_default();
    String::from_utf8(bytes).unwrap_or_default()
}

pub(crate) fn exists_for(cpu: &KnownCpu) -> bool {
    packed(cpu).is_some()
}

pub(crate) fn core(cpu: &'static KnownCpu) -> Option<Table> {
    let mut table = unpack(cpu, packed(cpu)?.core);
    table.definitions.retain(|definition| {
        // Some of Skylake-SP's offcore events came out with no value. They are built from their parts.
        let lacks_value =
            definition.name.starts_with("OFFCORE_RESPONSE.") && definition.encoding.config1 == 0;
        !(lacks_value || cpu.builtin_is_borrowed && definition.is_offcore())
    });
    Some(table)
}

pub(crate) fn uncore(cpu: &'static KnownCpu) -> Option<Table> {
    Some(unpack(cpu, packed(cpu)?.uncore))
}

/// A test proves that every row survives this.
fn unpack(cpu: &'static KnownCpu, bytes: &[u8]) -> Table {
    let mut encoder = Encoder::new(Vendor::Intel, Some(cpu));
    let define = |row: json::Row| encoder.define(&row.event_name.clone()?, row, "cpu").ok();
    let rows = json::rows(&inflate(bytes)).unwrap_or_default();
    let whose = if cpu.builtin_is_borrowed {
        "Skylake-SP"
    } else {
        cpu.name
    };
    Table {
        source: format!("built in (Intel's table for {whose})"),
        definitions: rows.into_iter().filter_map(define).collect(),
        ..Table::default()
    }
}

pub(crate) fn has_any(cpu: &KnownCpu, wanted: &[String]) -> bool {
    let names = packed(cpu)
        .map(|packed| inflate(packed.names))
        .unwrap_or_default();
    let applies = |own: &str| !(cpu.builtin_is_borrowed && own.starts_with("OFFCORE_RESPONSE"));
    names
        .lines()
        .any(|own| wanted.iter().any(|name| own.eq_ignore_ascii_case(name)) && applies(own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
    fn no_row_is_lost_in_unpacking() {
        for cpu in crate::cpu::known::all()
            .iter()
            .filter(|cpu| cpu.builtin.is_some())
        {
            let packed = packed(cpu).unwrap();
            let count = |bytes| unpack(cpu, bytes).definitions.len();
            let names = inflate(packed.names).lines().count();
            assert!(names > 100);
            assert_eq!(
                count(packed.core) + count(packed.uncore),
                names,
                "{}",
                cpu.name
            );
        }
    }
}
