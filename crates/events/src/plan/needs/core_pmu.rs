//! A core PMU's counters, and which of them an event can use.

use crate::cpu::Vendor;
use crate::kernel::layouts::FILTERS;
use crate::kernel::read_trimmed;
use crate::plan::fit::{GENERAL, Need, fixed};
use crate::syntax;
use crate::tables::definition::{FRONT_END_REGISTER, LOAD_LATENCY_REGISTER, OFFCORE_REGISTERS};
use crate::{Catalogue, Constraints, Encoding, Event, data};

const COUNTERS: &str = include_str!("../../../data/counters.txt");
const LEAST_SKID: &str = include_str!("../../../data/least-skid.txt");

const ANY_THREAD: u64 = 1 << 21;
/// The bytes of the top-down metrics register are planned as fixed counters from this one on.
const FIRST_METRIC: u8 = 16;

impl Catalogue {
    /// The rules by which an encoding is planned, also where it came without any.
    pub(crate) fn constraints_of(&self, encoding: &Encoding) -> Constraints {
        let is_intels = self.machine.vendor() == Vendor::Intel && self.is_core_pmu(&encoding.pmu);
        match is_intels && !encoding.is_generic && encoding.topdown_metric().is_none() {
            true => CorePmu::new(self, &encoding.pmu, 0).intel_constraints(encoding),
            false => encoding.constraints.clone(),
        }
    }
}

pub(super) struct CorePmu<'a> {
    catalogue: &'a Catalogue,
    name: String,
    number: usize,
    vendor: Vendor,
    general: u64,
    /// The counters that can sample precisely.
    precise: u64,
    /// Those that can at the level `:ppp`: for instructions, and for other events.
    least_skid: [u64; 2],
    has_smt: bool,
    /// Whether `has_smt` makes a difference to `general`.
    smt_matters: bool,
    has_watchdog: bool,
}

impl<'a> CorePmu<'a> {
    /// Another machine is taken to have SMT on and no watchdog.
    pub fn new(catalogue: &'a Catalogue, name: &str, number: usize) -> Self {
        let machine = &catalogue.machine;
        let is_live = machine.is_host() && catalogue.has_core_pmu();
        let setting = |path| read_trimmed(&machine.root.join(path)).filter(|_| is_live);
        let has_smt = setting("sys/devices/system/cpu/smt/active").is_none_or(|on| on != "0");

        let row_in = |table: &'static str| {
            let cpu = machine.known()?;
            let rows_for = |key: &'static str| {
                data::rows(table).filter(move |row| row[0].split(", ").any(|own| own == key))
            };
            let mut rows = rows_for(cpu.name).chain(rows_for(cpu.generation));
            rows.find(|row| row[1].is_empty() || row[1] == name)
        };
        let (row, skid_row) = (row_in(COUNTERS), row_in(LEAST_SKID));
        let least_skid = |column: usize| syntax::number(skid_row.as_ref()?[column]);
        let mask = |column: usize| Some((1u64 << row.as_ref()?[column].parse::<u8>().ok()?) - 1);
        let mut pmu = Self {
            catalogue,
            name: name.to_owned(),
            number,
            vendor: machine.vendor(),
            general: 0,
            precise: mask(4).unwrap_or(u64::MAX),
            least_skid: [2, 3].map(|column| least_skid(column).unwrap_or(u64::MAX)),
            has_smt,
            smt_matters: mask(2) != mask(3),
            has_watchdog: setting("proc/sys/kernel/nmi_watchdog").is_some_and(|on| on != "0"),
        };
        pmu.general = mask(if has_smt { 2 } else { 3 }).unwrap_or_else(|| pmu.general_by_tables());
        pmu
    }

    /// For a CPU that is newer than pitot: every counter that its tables name.
    fn general_by_tables(&self) -> u64 {
        let usual = if self.vendor == Vendor::Intel {
            0xf
        } else {
            0x3f
        };
        let masks = self
            .listed()
            .filter_map(|listed| listed.constraints.general);
        masks.fold(usual, |all, mask| all | mask) & GENERAL
    }

    fn listed(&self) -> impl Iterator<Item = &Encoding> {
        let tables = self.catalogue.tables.core(&self.catalogue.machine);
        let definitions = tables
            .into_iter()
            .flatten()
            .flat_map(|table| &table.definitions);
        let encodings = definitions.map(|definition| &definition.encoding);
        encodings.filter(|encoding| encoding.pmu == self.name)
    }

    /// The watchdog is a pinned `cycles` event on every CPU.
    pub fn watchdog(&self) -> Option<Need> {
        let own = match self.vendor {
            Vendor::Intel => fixed(1),
            Vendor::Arm => fixed(0),
            Vendor::Amd => 0,
        };
        self.has_watchdog.then_some(Need {
            pmu: self.number,
            counters: self.general | own,
            ..Need::default()
        })
    }

    pub fn in_words(&self) -> String {
        let count = self.general.count_ones();
        let plural = if count == 1 { "" } else { "s" };
        let smt = match (self.smt_matters, self.has_smt) {
            (false, _) => "",
            (true, true) => " with SMT on",
            (true, false) => " with SMT off",
        };
        let watchdog = match self.has_watchdog {
            true => ", and the NMI watchdog holds a counter for cycles",
            false => "",
        };
        format!(
            "{} has {count} general counter{plural}{smt}{watchdog}",
            self.name
        )
    }

    pub fn is_slots(&self, encoding: &Encoding) -> bool {
        self.vendor == Vendor::Intel && self.code(encoding) == Some(0x400)
    }

    pub fn is_instructions(&self, encoding: &Encoding) -> bool {
        self.code(encoding)
            == Some(if self.vendor == Vendor::Arm {
                0x08
            } else {
                0xc0
            })
    }

    /// The CPU's code for an event. Of the generic ones, only for those with counters of their own.
    fn code(&self, encoding: &Encoding) -> Option<u64> {
        if !encoding.is_generic {
            return Some(encoding.config);
        }
        match (self.vendor, encoding.generic_hardware()?) {
            (Vendor::Intel, 0) => Some(0x3c),
            (Vendor::Intel | Vendor::Amd, 1) => Some(0xc0),
            (Vendor::Intel, 9) => Some(0x300),
            (Vendor::Arm, 0) => Some(0x11),
            (Vendor::Arm, 1) => Some(0x08),
            _ => None,
        }
    }

    pub fn needs(&self, event: &Event, encoding: &Encoding) -> Vec<Need> {
        let on = |counters| Need {
            pmu: self.number,
            counters,
            ..Need::default()
        };
        match (self.vendor, self.code(encoding)) {
            (Vendor::Intel, _) => vec![self.intel_need(event, encoding)],
            // Zen's count of floating-point operations spills into the odd counter beside it.
            (Vendor::Amd, Some(code)) if code & 0xf_0000_00ff == 0x03 => {
                vec![on(self.general & 0x5555), on(self.general & 0xaaaa)]
            }
            (Vendor::Arm, Some(0x11)) => vec![on(self.general | fixed(0))],
            _ => vec![on(self.general)],
        }
    }

    fn intel_need(&self, event: &Event, encoding: &Encoding) -> Need {
        let constraints = self.intel_constraints(encoding);
        let general = constraints.general_without_smt.filter(|_| !self.has_smt);
        let mut counters = self.general & general.or(constraints.general).unwrap_or(GENERAL);
        if encoding.is_generic || encoding.config & FILTERS == 0 || counters == 0 {
            counters |= constraints.fixed.map_or(0, fixed);
        }
        // If none of its counters is precise, opening it gives the better message.
        if (event.precise > 0 || event.precise_max) && counters & self.precise != 0 {
            counters &= self.precise;
        }
        let least_skid = self.least_skid[usize::from(!self.is_instructions(encoding))];
        if event.precise == 3 && counters & least_skid != 0 {
            counters &= least_skid;
        }
        let bit = |register: &u32| match *register {
            LOAD_LATENCY_REGISTER => 1 << 2,
            FRONT_END_REGISTER => 1 << 3,
            first if first == OFFCORE_REGISTERS[0] => 1 << 0,
            second if second == OFFCORE_REGISTERS[1] => 1 << 1,
            other => 1 << (32 + other % 32),
        };
        let registers = constraints.extra_registers.iter().map(bit);
        let registers = registers.fold(0, |all, bit: u64| all | bit);
        Need {
            pmu: self.number,
            counters,
            registers,
            value: match registers {
                0 => 0,
                // The kernel chooses the value, and a different one for each.
                _ if encoding.is_generic => !encoding.config,
                _ => encoding.config1,
            },
            is_alone: constraints.taken_alone,
        }
    }

    /// A raw code or a generic event is bound by the same rules as its name in the tables.
    fn intel_constraints(&self, encoding: &Encoding) -> Constraints {
        let on_fixed = |counter, general| Constraints {
            fixed: Some(counter),
            general,
            ..Constraints::default()
        };
        let generation = self
            .catalogue
            .machine
            .known()
            .map_or("", |cpu| cpu.generation);
        if let Some(metric) = encoding.topdown_metric() {
            return on_fixed(FIRST_METRIC + metric, Some(0));
        } else if encoding.constraints != Constraints::default() || generation == "Pentium 4" {
            return encoding.constraints.clone();
        }
        match self.code(encoding).map(|code| code & !ANY_THREAD) {
            Some(0xc0) => on_fixed(0, None),
            Some(0x3c) => on_fixed(1, None),
            Some(0x300) => on_fixed(2, Some(0)),
            Some(0x400) => on_fixed(3, Some(0)),
            Some(code) => {
                // The kernel takes either offcore code for the other.
                let code = match code & 0xffff {
                    0x1bb if encoding.config1 != 0 => 0x1b7,
                    0x12b if encoding.config1 != 0 => 0x12a,
                    code => code,
                };
                let mut listed = self.listed();
                let listed = listed.find(|listed| listed.config & 0xffff == code);
                listed
                    .map(|listed| listed.constraints.clone())
                    .unwrap_or_default()
            }
            None if encoding.is_generic_beyond_the_core() => Constraints {
                extra_registers: match generation {
                    "Core 2" | "Bonnell" => Vec::new(),
                    "Nehalem" => OFFCORE_REGISTERS[..1].into(),
                    _ => OFFCORE_REGISTERS.into(),
                },
                ..Constraints::default()
            },
            None => Constraints::default(),
        }
    }
}
