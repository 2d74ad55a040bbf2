//! What the bits of a CPU's offcore response register mean, from `data/offcore.txt`.

use crate::cpu::known::KnownCpu;
use crate::data;
use crate::syntax::number;

const LAYOUTS: &str = include_str!("../../data/offcore.txt");

pub(super) const ANY_RESPONSE: u64 = 1 << 16;
const SUPPLIERS: u64 = 0x7ffe_0000;
const SNOOPS: u64 = 0x3f_8000_0000;

pub(crate) struct Bits {
    pub kind: &'static str,
    pub names: Vec<&'static str>,
    pub mask: u64,
    pub meaning: &'static str,
}

/// Empty for a CPU whose register is known only through its named events.
pub(crate) struct Layout {
    rows: Vec<Bits>,
}

impl Layout {
    pub fn of(cpu: Option<&KnownCpu>) -> Layout {
        let sections = cpu.iter().flat_map(|cpu| &cpu.offcore_sections);
        let rows = sections
            .flat_map(|section| data::section(LAYOUTS, section))
            .map(|row| Bits {
                kind: row[0],
                names: row[1].split_whitespace().collect(),
                mask: number(row[2]).unwrap_or(0),
                meaning: row[3],
            });
        Layout {
            rows: rows.collect(),
        }
    }

    pub fn is_known(&self) -> bool {
        !self.rows.is_empty()
    }

    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Bits> {
        self.rows.iter().filter(move |bits| bits.kind == kind)
    }

    /// The parts of the bit-by-bit form.
    pub fn parts(&self) -> impl Iterator<Item = &Bits> {
        ["request", "any", "response", "supplier", "snoop"]
            .into_iter()
            .flat_map(|k| self.of_kind(k))
    }

    pub fn find(&self, name: &str) -> Option<&Bits> {
        self.parts()
            .find(|bits| bits.names.iter().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// Why `value` would be refused or count nothing, and what it lacks.
    pub fn fault(
        &self,
        value: u64,
        requests: u64,
        has_any_response: bool,
    ) -> Option<(String, &'static str)> {
        let valid = self
            .of_kind("valid")
            .next()
            .map_or(u64::MAX, |bits| bits.mask);
        let has_snoops = self.of_kind("snoop").next().is_some();
        let (cause, remedy) = match (value & SUPPLIERS, value & SNOOPS) {
            _ if value & !valid != 0 => {
                let cause = format!("this CPU's register has no bits {:#x}", value & !valid);
                return Some((cause, "leave those bits out"));
            }
            _ if value & requests == 0 => ("it selects no request", "add a request"),
            _ if value & !requests == 0 && has_any_response => (
                "it selects no response",
                "add a response, such as ANY_RESPONSE",
            ),
            _ if value & !requests == 0 => ("it selects no response", "add a response"),
            _ if !has_snoops || value & ANY_RESPONSE != 0 => return None,
            (0, _) => (
                "it selects a snoop outcome but no supplier",
                "add a supplier, such as L3_MISS",
            ),
            (_, 0) => (
                "it selects a supplier but no snoop outcome",
                "add one, such as SNP_ANY",
            ),
            _ => return None,
        };
        Some((cause.to_owned(), remedy))
    }

    /// The smallest parts that `value` holds, and the bits that none of them explains.
    pub fn split(&self, value: u64) -> (Vec<&Bits>, u64) {
        let mut parts: Vec<&Bits> = self.parts().collect();
        parts.sort_by_key(|bits| bits.mask.count_ones());
        let mut rest = value;
        parts.retain(|bits| {
            let is_held = rest & bits.mask == bits.mask;
            rest &= if is_held { !bits.mask } else { u64::MAX };
            is_held
        });
        parts.sort_by_key(|bits| bits.mask);
        (parts, rest)
    }
}
