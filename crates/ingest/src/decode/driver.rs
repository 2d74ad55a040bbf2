//! How Linux's PMU drivers differ in what a sample says.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use pitot_unwind::RegistersOf;

use super::branches::BranchEvents;
use super::memory::AddressSource;

/// The kernel's timer will not fire more often.
const MIN_CLOCK_PERIOD_NS: u64 = 10_000;
/// IBS keeps no lower bits of a period.
const IBS_STEP: u64 = 16;
/// `PERF_COUNT_HW_CPU_CYCLES`.
const CYCLES: u32 = 0;
/// `INST_RETIRED.PREC_DIST`, which errata of Haswell and Broadwell single out.
const PRECISE_INSTRUCTIONS: u64 = 0x01c0;

/// The CPU and the kernel that took the samples. The default knows of no quirk of hardware.
#[derive(Debug, Clone, Copy, Default)]
pub struct Driver {
    cpu: Cpu,
    linux: (u32, u32),
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Cpu {
    Intel {
        family: u32,
        model: u32,
    },
    Amd {
        has_perfmon_v2: bool,
    },
    #[default]
    Other,
}

/// What makes an event overflow.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Source {
    Clock,
    /// The kernel's own events, tracepoints, probes and watchpoints.
    Software,
    /// A core's counters. On AMD the kernel hands the precise ones to IBS.
    Core,
    Ibs,
    #[default]
    Other,
}

/// How an event was opened.
#[derive(Debug, Clone, Copy, Default)]
pub struct Opened {
    pub source: Source,
    pub config: u64,
    pub is_frequency: bool,
    /// `precise_ip`.
    pub precise: u8,
    /// It asks for `PERF_SAMPLE_REGS_INTR`.
    pub has_interrupt_registers: bool,
    pub is_user_only: bool,
    /// Each thread has counters of its own.
    pub is_inherited: bool,
    /// A number that the members of one group share.
    pub group: Option<u32>,
    /// Its group's leader samples for all the members.
    pub is_group_read: bool,
}

/// How to read one event's records.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Quirks {
    /// A sample holds the period that begins with it, and not the one that ended.
    pub period_looks_ahead: bool,
    /// The driver makes a shorter period this long, and does not say so.
    pub min_period: u64,
    /// The bits of a period that the driver drops.
    pub dropped_period_bits: u64,
    /// The count that is read with a sample lacks that sample's own period.
    pub reads_before_counting: bool,
    /// `None` unless the hardware notes a sample's address before it interrupts.
    pub precise: Option<RegistersOf>,
    /// It is a clock, or counts cycles.
    pub follows_time: bool,
    pub is_user_only: bool,
    pub is_inherited: bool,
    /// The events with this number lose samples whenever one of them is throttled.
    pub throttle_group: Option<u32>,
    /// Present if its samples have the columns of data.
    pub addresses: Option<AddressSource>,
    /// The event that the latencies of its loads go to.
    pub latency_event: Option<u32>,
    pub branches: Option<BranchEvents>,
}

impl Driver {
    /// `cpuid` is as in perf.data, such as `GenuineIntel,6,85,4`, and `release` as `uname -r` has it.
    pub fn new(cpuid: &str, release: &str) -> Self {
        let mut fields = cpuid.split(',');
        let vendor = fields.next();
        let mut number = || fields.next().and_then(|text| text.parse().ok());
        let cpu = match (vendor, number(), number()) {
            (Some("GenuineIntel"), Some(family), Some(model)) => Cpu::Intel { family, model },
            (Some("AuthenticAMD" | "HygonGenuine"), Some(family), Some(model)) => Cpu::Amd {
                // Zen 4 shares its family with Zen 3.
                has_perfmon_v2: matches!(
                    (family, model),
                    (0x19, 0x10..=0x1f | 0x60..=0xaf) | (0x1a.., _)
                ),
            },
            _ => Cpu::Other,
        };
        let mut numbers = (release.split(|c: char| !c.is_ascii_digit())).map(str::parse);
        let linux = match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => (major, minor),
            _ => return Self::default(),
        };
        Self { cpu, linux }
    }

    pub fn of_this_machine() -> Self {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        Self::from_cpuinfo(&first_cpu(), &read("/proc/sys/kernel/osrelease"))
    }

    fn from_cpuinfo(cpuinfo: &str, release: &str) -> Self {
        let field = |name| {
            let mut pairs = cpuinfo.lines().filter_map(|line| line.split_once(':'));
            let pair = pairs.find(|(key, _)| key.trim() == name);
            pair.map_or("", |(_, value)| value.trim())
        };
        let cpuid = ["vendor_id", "cpu family", "model"].map(field).join(",");
        let mut driver = Self::new(&cpuid, release);
        if let Cpu::Amd { has_perfmon_v2 } = &mut driver.cpu {
            // A hypervisor may hide it.
            *has_perfmon_v2 = field("flags").split(' ').any(|flag| flag == "perfmon_v2");
        }
        driver
    }

    pub fn is_amd(&self) -> bool {
        matches!(self.cpu, Cpu::Amd { .. })
    }

    pub fn quirks(&self, event: &Opened) -> Quirks {
        let is_amd = self.is_amd();
        let source = match event.source {
            Source::Core if is_amd && event.precise > 0 => Source::Ibs,
            Source::Core if self.cpu == Cpu::Other => Source::Other,
            source => source,
        };
        let is_pebs = source == Source::Core && event.precise > 0;
        let looks_ahead = match source {
            Source::Software => true,
            Source::Core if is_pebs => self.linux < (6, 14),
            Source::Core if is_amd => {
                self.cpu
                    == (Cpu::Amd {
                        has_perfmon_v2: false,
                    })
                    && ((5, 19)..(6, 16)).contains(&self.linux)
            }
            Source::Core => self.linux < (6, 16),
            Source::Clock | Source::Ibs | Source::Other => false,
        };
        let is_fixed_ibs = source == Source::Ibs && !event.is_frequency;
        Quirks {
            period_looks_ahead: looks_ahead && event.is_frequency,
            min_period: match source {
                Source::Clock => MIN_CLOCK_PERIOD_NS,
                Source::Ibs => IBS_STEP,
                // PEBS reloads the counter by itself, with the period as it was given.
                Source::Core if is_pebs && !event.is_frequency => 0,
                Source::Core => self.min_core_period(event),
                Source::Software | Source::Other => 0,
            },
            dropped_period_bits: if is_fixed_ibs { IBS_STEP - 1 } else { 0 },
            reads_before_counting: is_pebs && self.linux >= (6, 14),
            precise: match source {
                Source::Ibs => Some(RegistersOf::Interrupt),
                _ if !is_pebs => None,
                _ if event.has_interrupt_registers => Some(RegistersOf::Instruction),
                // It depends on the PEBS format, and on fixes that distributions have taken back.
                _ => Some(RegistersOf::Either),
            },
            follows_time: match event.source {
                Source::Clock | Source::Ibs => true,
                // The upper half tells a hybrid CPU's kinds of core apart.
                Source::Core => event.config as u32 == CYCLES,
                Source::Software | Source::Other => false,
            },
            is_user_only: event.is_user_only,
            is_inherited: event.is_inherited,
            throttle_group: (event.group).filter(|_| event.is_group_read || self.linux >= (6, 16)),
            ..Quirks::default()
        }
    }

    fn min_core_period(&self, event: &Opened) -> u64 {
        let Cpu::Intel { family: 6, model } = self.cpu else {
            return 2;
        };
        let has_erratum = event.config & 0xffff == PRECISE_INSTRUCTIONS;
        let (least, since) = match model {
            0x1a | 0x1e | 0x2e => (32, (5, 3)),
            0x3c | 0x3f | 0x45 | 0x46 => (if has_erratum { 128 } else { 32 }, (6, 11)),
            0x3d | 0x47 | 0x4f | 0x56 if has_erratum => (128, (4, 1)),
            // Sapphire Rapids and Alder Lake, and all that came after them.
            0x8f | 0x97 | 0x9a | 0xaa.. if event.precise == 3 => (128, (5, 12)),
            _ => return 2,
        };
        // Later kernels refuse a fixed period that they would have to raise.
        let raises = event.is_frequency || self.linux < (4, 16);
        if raises && self.linux >= since {
            least
        } else {
            2
        }
    }
}

/// How often each event lost samples to throttling, from how many records name it.
pub fn times_throttled(quirks: &[Quirks], records: &[u64]) -> Vec<u64> {
    let events = || (quirks.iter().map(|quirks| quirks.throttle_group)).zip(records);
    let of_group = |group| {
        let members = events().filter(|(other, _)| *other == group);
        members.fold(0, |sum: u64, (_, &count)| sum.saturating_add(count))
    };
    events()
        .map(|(group, &own)| {
            if group.is_some() {
                of_group(group)
            } else {
                own
            }
        })
        .collect()
}

/// The first CPU's part of `/proc/cpuinfo`. The whole is slow to read on a large machine.
fn first_cpu() -> String {
    let file = File::open("/proc/cpuinfo").map(BufReader::new);
    let lines = file.into_iter().flat_map(BufRead::lines);
    let lines = lines.map_while(|line| line.ok().filter(|line| !line.is_empty()));
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SKYLAKE: &str = "GenuineIntel,6,85,4";
    const ZEN_3: &str = "AuthenticAMD,25,1,1";
    const ZEN_4: &str = "AuthenticAMD,25,17,1";
    const NEOVERSE: &str = "0x00000000410fd0c0";

    fn core(is_frequency: bool, precise: u8) -> Opened {
        Opened {
            source: Source::Core,
            is_frequency,
            precise,
            ..Opened::default()
        }
    }

    #[test]
    fn a_period_looks_ahead_only_under_the_drivers_that_renew_it_first() {
        for (cpu, linux, precise, looks_ahead) in [
            (SKYLAKE, "3.8.11", 0, true),
            (SKYLAKE, "6.15.2-arch1", 0, true),
            (SKYLAKE, "6.16-rc1", 0, false),
            (SKYLAKE, "6.13.0", 2, true),
            (SKYLAKE, "6.14.0", 2, false),
            (SKYLAKE, "", 0, false),
            (ZEN_3, "5.15.0", 0, false),
            (ZEN_3, "6.1.0", 0, true),
            (ZEN_3, "6.1.0", 2, false),
            (ZEN_3, "7.0.0", 0, false),
            (ZEN_4, "6.1.0", 0, false),
            (NEOVERSE, "6.1.0", 0, false),
        ] {
            let quirks =
                |is_frequency| Driver::new(cpu, linux).quirks(&core(is_frequency, precise));
            assert_eq!(
                quirks(true).period_looks_ahead,
                looks_ahead,
                "{cpu} {linux}"
            );
            assert!(!quirks(false).period_looks_ahead);
        }
    }

    #[test]
    fn a_guest_without_perfmon_v2_has_the_older_handler() {
        let looks_ahead = |flags| {
            let cpuinfo = format!(
                "vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel name\t: EPYC\nmodel\t\t: 17\nflags\t\t: {flags}\n"
            );
            let driver = Driver::from_cpuinfo(&cpuinfo, "6.12.1\n");
            driver.quirks(&core(true, 0)).period_looks_ahead
        };
        assert_eq!(["fpu", "fpu perfmon_v2"].map(looks_ahead), [true, false]);
    }

    #[test]
    fn the_least_period_goes_by_model_event_and_kernel() {
        for (model, linux, is_frequency, config, least) in [
            (85, "6.1", false, 0, 2),
            (26, "6.1", true, 0, 32),
            (26, "4.18", true, 0, 2),
            (26, "6.1", false, 0, 2),
            (63, "6.12", true, 0, 32),
            (63, "6.12", true, 0x1c0, 128),
            (79, "4.4", false, 0x1c0, 128),
            (79, "6.1", true, 0xc0, 2),
        ] {
            let driver = Driver::new(&format!("GenuineIntel,6,{model},1"), linux);
            let event = Opened {
                config,
                ..core(is_frequency, 0)
            };
            assert_eq!(driver.quirks(&event).min_period, least, "{model} {linux}");
        }
        let on_arm = Driver::new(NEOVERSE, "6.1").quirks(&core(false, 0));
        assert_eq!(on_arm.min_period, 0);
    }

    #[test]
    fn a_group_shares_its_throttling_where_the_kernel_stops_it_whole() {
        let throttled = |linux, is_group_read| {
            let quirks = [Some(0), Some(0), Some(1), None].map(|group| {
                Driver::new(SKYLAKE, linux).quirks(&Opened {
                    group,
                    is_group_read,
                    ..Opened::default()
                })
            });
            times_throttled(&quirks, &[5, 0, 0, 2])
        };
        assert_eq!(throttled("6.15", false), [5, 0, 0, 2]);
        assert_eq!(throttled("6.16", false), [5, 5, 0, 2]);
        assert_eq!(throttled("6.12", true), [5, 5, 0, 2]);
    }
}
