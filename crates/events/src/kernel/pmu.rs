//! The PMUs under /sys/bus/event_source/devices.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::format::{Field, numbers_in};
use super::{names_in, read_trimmed};
use crate::syntax::number;
use crate::{Encoding, Scale};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Core,
    Uncore,
    Other,
}

#[derive(Debug)]
pub(crate) struct Pmu {
    pub name: String,
    pub role: Role,
    pub perf_type: Option<u32>,
    cpus: Option<Vec<u32>>,
    directory: Option<PathBuf>,
    fields: OnceLock<BTreeMap<String, Field>>,
}

/// An event that a PMU names in its `events` directory.
pub(crate) struct Alias {
    pub terms: String,
    pub scale: Option<Scale>,
}

/// `uncore_imc` for the box `uncore_imc_3`.
pub(crate) fn family_of(pmu: &str) -> &str {
    match pmu.rsplit_once('_') {
        Some((family, number)) if number.parse::<u32>().is_ok() => family,
        _ => pmu,
    }
}

impl Pmu {
    pub fn all_under(root: &Path) -> Vec<Pmu> {
        let devices = root.join("sys/bus/event_source/devices");
        names_in(&devices)
            .into_iter()
            .map(|name| Self::read(devices.join(&name), name))
            .collect()
    }

    fn read(directory: PathBuf, name: String) -> Pmu {
        let cpus_in = |file| numbers_in(&read_trimmed(&directory.join(file))?);
        // Arm's and hybrid core PMUs list their CPUs; an uncore PMU lists one for each socket.
        let (role, cpus) = if let Some(cpus) = cpus_in("cpus") {
            (Role::Core, Some(cpus))
        } else if name == "cpu" {
            (Role::Core, None)
        } else if let Some(cpus) = cpus_in("cpumask") {
            (Role::Uncore, Some(cpus))
        } else {
            (Role::Other, None)
        };
        let perf_type = read_trimmed(&directory.join("type")).and_then(|text| text.parse().ok());
        Pmu {
            name,
            role,
            perf_type,
            cpus,
            directory: Some(directory),
            fields: OnceLock::new(),
        }
    }

    /// A PMU that this machine lacks, with the fields that the kernel would give it.
    pub fn absent(name: &str, role: Role, fields: &[(&str, &str)]) -> Pmu {
        let parse = |(name, bits): &(&str, &str)| Some((name.to_string(), Field::parse(bits)?));
        let fields = OnceLock::from(fields.iter().filter_map(parse).collect::<BTreeMap<_, _>>());
        Pmu {
            name: name.to_owned(),
            role,
            perf_type: None,
            cpus: None,
            directory: None,
            fields,
        }
    }

    /// An encoding for this PMU with nothing selected yet.
    pub fn blank(&self) -> Encoding {
        let (pmu, cpus) = (self.name.clone(), self.cpus.clone());
        Encoding {
            pmu,
            perf_type: self.perf_type,
            cpus,
            ..Encoding::default()
        }
    }

    pub fn family(&self) -> &str {
        family_of(&self.name)
    }

    /// Whether `name` means this PMU: `imc` and `uncore_imc` mean every `uncore_imc_N`.
    pub fn answers_to(&self, name: &str) -> bool {
        [&self.name, self.family()].into_iter().any(|own| {
            own.eq_ignore_ascii_case(name)
                || own
                    .strip_prefix("uncore_")
                    .is_some_and(|own| own.eq_ignore_ascii_case(name))
        })
    }

    /// Whether this stands for one box of `family`, on a machine that has none of them.
    pub fn is_absent_box_of(&self, family: &str) -> bool {
        self.perf_type.is_none() && self.answers_to(family)
    }

    pub fn fields(&self) -> &BTreeMap<String, Field> {
        self.fields.get_or_init(|| {
            let read = |name: String| {
                let field = Field::parse(&self.read_file("format", &name)?)?;
                Some((name.to_ascii_lowercase(), field))
            };
            self.names_in("format")
                .into_iter()
                .filter_map(read)
                .collect()
        })
    }

    /// One of the PMU's own fields, or a whole word such as `config1`.
    pub fn field(&self, name: &str) -> Option<Field> {
        self.fields()
            .get(name)
            .cloned()
            .or_else(|| Field::parse(name))
    }

    pub fn alias_names(&self) -> Vec<String> {
        let mut names = self.names_in("events");
        names.retain(|name| !name.contains('.'));
        names
    }

    pub fn alias(&self, name: &str) -> Option<Alias> {
        let name = self
            .alias_names()
            .into_iter()
            .find(|own| own.eq_ignore_ascii_case(name))?;
        let beside = |suffix| self.read_file("events", &format!("{name}.{suffix}"));
        let scale = beside("scale")
            .and_then(|factor| factor.parse().ok())
            .map(|factor| Scale {
                factor,
                unit: beside("unit").unwrap_or_default(),
            });
        Some(Alias {
            terms: self.read_file("events", &name)?,
            scale,
        })
    }

    /// Arm's kernel driver names those of the architecture's events that the CPU says it has.
    /// The others open too, and read 0.
    pub fn omits_arm_event(&self, code: u64) -> bool {
        const SOFTWARE_INCREMENT: u64 = 0;
        const CHAIN: u64 = 0x1e;
        // The driver had names for them all by the time that it had `caps`.
        let named_below = match self.read_file("caps", "slots") {
            Some(_) => 0x40,
            None => 0x31,
        };
        if code >= named_below || [SOFTWARE_INCREMENT, CHAIN].contains(&code) {
            return false;
        }
        let code_of =
            |name: &String| number(self.read_file("events", name)?.strip_prefix("event=")?);
        let codes = Vec::from_iter(self.alias_names().iter().filter_map(code_of));
        !codes.is_empty() && !codes.contains(&code)
    }

    fn names_in(&self, subdirectory: &str) -> Vec<String> {
        self.directory
            .as_ref()
            .map(|d| names_in(&d.join(subdirectory)))
            .unwrap_or_default()
    }

    fn read_file(&self, subdirectory: &str, name: &str) -> Option<String> {
        read_trimmed(&self.directory.as_ref()?.join(subdirectory).join(name))
    }
}
