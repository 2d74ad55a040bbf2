//! A CPU's identity, as the vendors' mapfiles spell it.

pub(crate) mod known;

use std::fmt;
use std::io::BufRead;
use std::path::Path;
use std::str::FromStr;

use crate::EventError;
use crate::syntax::{nearest, number};
use known::KnownCpu;

/// A MIDR's variant and revision, which make no difference to its events.
const MIDR_REVISION: u32 = 0x00f0_000f;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuModel(Id);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Id {
    X86 {
        vendor: String,
        family: u32,
        model: u32,
        stepping: Option<u32>,
    },
    Arm {
        midr: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    Intel,
    Amd,
    Arm,
}

impl CpuModel {
    /// The first CPU in `proc/cpuinfo`. The rest of the file is slow to produce on a big machine.
    pub(crate) fn of_machine(root: &Path) -> Option<Self> {
        let file = std::io::BufReader::new(std::fs::File::open(root.join("proc/cpuinfo")).ok()?);
        let lines: Vec<_> = file
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let text = |key: &str| {
            let mut pairs = lines.iter().filter_map(|line| line.split_once(':'));
            pairs
                .find(|(own, _)| own.trim() == key)
                .map(|(_, value)| value.trim())
        };
        let value = |key| u32::try_from(number(text(key)?)?).ok();
        Some(Self(match text("vendor_id") {
            Some(vendor) => Id::X86 {
                vendor: vendor.to_owned(),
                family: value("cpu family")?,
                model: value("model")?,
                stepping: value("stepping"),
            },
            None => Id::Arm {
                midr: value("CPU implementer")? << 24 | 0xf << 16 | value("CPU part")? << 4,
            },
        }))
    }

    fn from_id(text: &str) -> Option<Self> {
        let hexadecimal = |text: &str| {
            let digits = text.to_ascii_lowercase();
            u32::from_str_radix(digits.trim_start_matches("0x"), 16).ok()
        };
        let parts: Vec<&str> = text.split('-').collect();
        let (vendor, family, model, stepping) = match parts[..] {
            [midr] if midr.len() >= 8 => {
                return Some(Self(Id::Arm {
                    midr: hexadecimal(midr)? & !MIDR_REVISION,
                }));
            }
            [vendor, family, model] => (vendor, family, model, None),
            [vendor, family, model, step] => (vendor, family, model, Some(hexadecimal(step)?)),
            _ => return None,
        };
        let vendors = ["GenuineIntel", "AuthenticAMD", "HygonGenuine"];
        let vendor = vendors
            .into_iter()
            .find(|own| own.eq_ignore_ascii_case(vendor))?
            .to_owned();
        let (family, model) = (family.parse().ok()?, hexadecimal(model)?);
        Some(Self(Id::X86 {
            vendor,
            family,
            model,
            stepping,
        }))
    }

    pub(crate) fn vendor(&self) -> Vendor {
        match &self.0 {
            Id::X86 { vendor, .. } if vendor == "GenuineIntel" => Vendor::Intel,
            Id::X86 { .. } => Vendor::Amd,
            Id::Arm { .. } => Vendor::Arm,
        }
    }

    /// Whether a mapfile's first column means this CPU. An id with no stepping has the first.
    pub(crate) fn matches(&self, pattern: &str) -> Result<bool, regex_lite::Error> {
        let spellings = match &self.0 {
            Id::Arm { .. } if number(pattern).is_some() => {
                return Ok(Self::from_id(pattern).as_ref() == Some(self));
            }
            Id::Arm { .. } => vec![self.to_string()],
            Id::X86 {
                vendor,
                family,
                model,
                stepping,
            } => {
                let stepping = stepping.unwrap_or(0);
                let ids = [format!("{model:X}"), format!("{model:02X}")];
                let ids = ids.map(|model| format!("{vendor}-{family}-{model}"));
                ids.into_iter()
                    .flat_map(|id| [format!("{id}-{stepping:X}"), id])
                    .collect()
            }
        };
        // Most patterns are plain ids, and a mapfile has hundreds.
        if pattern
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-')
        {
            return Ok(spellings.iter().any(|id| id.eq_ignore_ascii_case(pattern)));
        }
        let pattern = regex_lite::Regex::new(&format!("(?i)^(?:{pattern})$"))?;
        Ok(spellings.iter().any(|id| pattern.is_match(id)))
    }

    /// Whether `self`, as a user gave it, names the CPU that `host` is.
    pub(crate) fn describes(&self, host: &CpuModel) -> bool {
        let same_row = self.known().map(|cpu| cpu.name) == host.known().map(|cpu| cpu.name);
        same_row && host.matches(&self.to_string()) == Ok(true)
    }

    pub(crate) fn known(&self) -> Option<&'static KnownCpu> {
        known::all()
            .iter()
            .find(|cpu| self.matches(cpu.pattern) == Ok(true))
    }

    /// `Sandy Bridge-EP, GenuineIntel-6-2D`, or the id alone for a CPU with no known name.
    pub fn title(&self) -> String {
        match self.known().map_or("", |cpu| cpu.name) {
            "" => self.to_string(),
            name => format!("{name}, {self}"),
        }
    }
}

/// Takes an id, or a name such as `Sandy Bridge-EP` or `zen4`.
impl FromStr for CpuModel {
    type Err = EventError;

    fn from_str(text: &str) -> Result<Self, EventError> {
        let squeezed = |name: &str| name.replace([' ', '-', '_'], "").to_ascii_lowercase();
        let named = || known::all().iter().filter(|cpu| !cpu.name.is_empty());
        let by_name = named().find(|cpu| squeezed(cpu.name) == squeezed(text));
        Self::from_id(by_name.map_or(text.trim(), |cpu| cpu.id)).ok_or_else(|| {
            let error = EventError::new(format!("`{text}` is not a CPU model")).note(
                "an id is VENDOR-FAMILY-MODEL[-STEPPING], with the family in decimal and the\n\
                 model in hexadecimal, or an Arm MIDR",
            );
            match nearest(text, named().map(|cpu| cpu.name)).first() {
                Some(near) => error.help(format!("did you mean '{near}'?")),
                None => error.help(
                    "try GenuineIntel-6-2D, AuthenticAMD-25-1, 0x410fd0c0 or 'Sapphire Rapids';\n\
                     `pitot doctor` on a machine prints its id",
                ),
            }
        })
    }
}

impl fmt::Display for CpuModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Id::Arm { midr } => write!(f, "{midr:#010x}"),
            Id::X86 {
                vendor,
                family,
                model,
                stepping,
            } => {
                write!(f, "{vendor}-{family}-{model:X}")?;
                stepping.map_or(Ok(()), |stepping| write!(f, "-{stepping:X}"))
            }
        }
    }
}
