//! Facts about this machine, from `/proc` and `/sys`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::str::FromStr;

use nix::time::{ClockId, clock_gettime};
use nix::unistd::{SysconfVar, sysconf};
use pitot_result::{Cpu, Machine};

const CPU_DIRECTORY: &str = "/sys/devices/system/cpu";

fn read<T: FromStr>(path: impl AsRef<Path>) -> Option<T> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// The numbers of the entries that are named `prefix` and a number.
pub(crate) fn numbered_entries(directory: &str, prefix: &str) -> Vec<u32> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut numbers: Vec<u32> = entries
        .filter_map(|entry| {
            entry
                .file_name()
                .to_str()?
                .strip_prefix(prefix)?
                .parse()
                .ok()
        })
        .collect();
    numbers.sort_unstable();
    numbers
}

/// A setting under `kernel.`.
pub(crate) fn sysctl<T: FromStr>(name: &str) -> Option<T> {
    read(format!("/proc/sys/kernel/{name}"))
}

pub(crate) fn page_size() -> usize {
    sysconf(SysconfVar::PAGE_SIZE)
        .ok()
        .flatten()
        .map_or(4096, |size| size as usize)
}

pub(crate) fn machine() -> Machine {
    let cpuinfo = File::open("/proc/cpuinfo").map(BufReader::new);
    // Only the first CPU's paragraph: the whole file is slow to make on a big machine.
    let mut first_cpu = cpuinfo
        .into_iter()
        .flat_map(BufRead::lines)
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let cpu_name = first_cpu.find_map(|line| {
        Some(
            line.strip_prefix("model name")?
                .split_once(':')?
                .1
                .trim()
                .to_owned(),
        )
    });
    Machine {
        host: sysctl("hostname").unwrap_or_default(),
        boot_id: sysctl("random/boot_id").unwrap_or_default(),
        kernel: sysctl("osrelease").unwrap_or_default(),
        arch: std::env::consts::ARCH.into(),
        cpu_name: cpu_name.unwrap_or_default(),
        cpus: online_cpus().into_iter().map(cpu).collect(),
    }
}

fn online_cpus() -> Vec<u32> {
    // Each CPU's own directory, since some containers rewrite the list in `online`.
    let mut cpus = numbered_entries(CPU_DIRECTORY, "cpu");
    cpus.retain(|id| read(format!("{CPU_DIRECTORY}/cpu{id}/online")) != Some(0));
    cpus
}

fn cpu(id: u32) -> Cpu {
    let directory = format!("{CPU_DIRECTORY}/cpu{id}");
    Cpu {
        id,
        core: read(format!("{directory}/topology/core_id")),
        socket: read(format!("{directory}/topology/physical_package_id")),
        node: numbered_entries(&directory, "node").pop(),
    }
}

/// The clock of perf records: `CLOCK_MONOTONIC`, without any time namespace's offset.
#[derive(Clone, Copy)]
pub(crate) struct RecordClock {
    namespace_offset_ns: i64,
}

impl RecordClock {
    pub fn new() -> Self {
        let offsets = fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
        let offset = offsets.lines().find_map(|line| {
            let mut fields = line
                .strip_prefix("monotonic")?
                .split_whitespace()
                .map(str::parse::<i64>);
            fields
                .next()?
                .ok()?
                .checked_mul(1_000_000_000)?
                .checked_add(fields.next()?.ok()?)
        });
        Self {
            namespace_offset_ns: offset.unwrap_or(0),
        }
    }

    pub fn now_ns(self) -> u64 {
        let now = clock_gettime(ClockId::CLOCK_MONOTONIC)
            .map(std::time::Duration::from)
            .unwrap_or_default();
        (now.as_nanos() as u64).saturating_sub_signed(self.namespace_offset_ns)
    }
}
