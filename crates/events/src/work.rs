//! Knows cycles and instructions by their encodings, since each has dozens of spellings.

use crate::Encoding;
use crate::cpu::Vendor;

/// The events that stand for all of a program's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Unhalted ones, of the core or of a reference clock.
    Cycles,
    /// Retired ones, or on Intel some kind of them.
    Instructions,
}

impl Work {
    /// For a hardware event.
    pub(crate) fn of(encodings: &[Encoding], vendor: Vendor) -> Option<Self> {
        let mut each = (encodings.iter()).map(|encoding| Self::of_encoding(encoding, vendor));
        let first = each.next()?;
        first.filter(|_| each.all(|other| other == first))
    }

    /// A threshold or an edge is a part of the code, and makes it another event.
    fn of_encoding(encoding: &Encoding, vendor: Vendor) -> Option<Self> {
        if encoding.is_generic {
            return match encoding.generic_hardware()? {
                0 | 9 => Some(Self::Cycles),
                1 => Some(Self::Instructions),
                _ => None,
            };
        }
        match (vendor, encoding.config) {
            _ if encoding.config1 != 0 => None,
            (Vendor::Intel, 0x3c | 0x13c | 0x300) | (Vendor::Amd, 0x76) | (Vendor::Arm, 0x11) => {
                Some(Self::Cycles)
            }
            (Vendor::Intel, 0x100) | (Vendor::Amd, 0xc0) | (Vendor::Arm, 0x08) => {
                Some(Self::Instructions)
            }
            (Vendor::Intel, code) if code & !0xff00 == 0xc0 => Some(Self::Instructions),
            _ => None,
        }
    }
}
