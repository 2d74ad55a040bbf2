//! Facts about this machine, from `/proc` and `/sys`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::str::FromStr;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::time::{ClockId, clock_gettime};
use nix::unistd::{Pid, SysconfVar, sysconf};
use pitot_result::{Cpu, Machine};

const CPU_DIRECTORY: &str = "/sys/devices/system/cpu";

pub(crate) fn read<T: FromStr>(path: impl AsRef<Path>) -> Option<T> {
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

pub(crate) fn threads(pid: u32) -> Vec<u32> {
    numbered_entries(&format!("/proc/{pid}/task"), "")
}

pub(crate) fn children(pid: u32) -> Vec<u32> {
    let lists = (threads(pid).into_iter())
        .filter_map(|tid| read::<String>(format!("/proc/{pid}/task/{tid}/children")));
    let numbers =
        |list: String| Vec::from_iter(list.split_whitespace().flat_map(str::parse::<u32>));
    lists.flat_map(numbers).collect()
}

/// The unit of the times in `/proc`.
pub(crate) fn tick_ns() -> u64 {
    let ticks_a_second = sysconf(SysconfVar::CLK_TCK).ok().flatten().unwrap_or(100);
    1_000_000_000 / ticks_a_second.max(1) as u64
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
        // Arm's `cpuinfo` has numbers and no name.
        cpu_name: cpu_name
            .or_else(|| {
                Some(
                    pitot_events::Catalogue::for_this_machine(None)
                        .cpu()?
                        .title(),
                )
            })
            .unwrap_or_default(),
        vector_bits: Some(vector_bits()),
        cpus: online_cpus().into_iter().map(cpu).collect(),
    }
}

#[cfg(target_arch = "x86_64")]
fn vector_bits() -> u32 {
    match (
        is_x86_feature_detected!("avx512f"),
        is_x86_feature_detected!("avx"),
    ) {
        (true, _) => 512,
        (false, true) => 256,
        (false, false) => 128,
    }
}

/// Only a kernel that finds SVE has this file.
#[cfg(target_arch = "aarch64")]
fn vector_bits() -> u32 {
    read("/proc/sys/abi/sve_default_vector_length").map_or(128, |bytes: u32| 8 * bytes)
}

pub(crate) fn online_cpus() -> Vec<u32> {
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

/// A process that had not ended when it was looked at.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TaskStat {
    pub pid: u32,
    pub parent: u32,
    /// Tells it from a later process with the same id.
    start_ticks: u64,
}

impl TaskStat {
    pub fn is_alive(&self) -> bool {
        task_stat(self.pid).is_some_and(|now| now.start_ticks == self.start_ticks)
    }
}

/// A process's `stat` from its third field on. The name before that may hold anything.
fn stat_after_name(pid: u32) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    Some(String::from_utf8_lossy(&stat).rsplit_once(')')?.1.into())
}

pub(crate) fn task_stat(pid: u32) -> Option<TaskStat> {
    let stat = stat_after_name(pid)?;
    let fields: Vec<&str> = stat.split_whitespace().collect();
    // A main thread that has ended is a zombie while the others go on.
    let has_ended = matches!(*fields.first()?, "Z" | "X") && matches!(*fields.get(17)?, "0" | "1");
    let stat = TaskStat {
        pid,
        parent: fields.get(1)?.parse().ok()?,
        start_ticks: fields.get(19)?.parse().ok()?,
    };
    (!has_ended).then_some(stat)
}

/// The letter that `ps` shows for a thread.
pub(crate) fn task_state(tid: u32) -> Option<char> {
    let stat = fs::read(format!("/proc/{tid}/task/{tid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    stat.rsplit_once(") ")?.1.chars().next()
}

/// A thread that is ending has none.
pub(crate) fn has_memory(tid: u32) -> bool {
    stat_numbers(tid, 23).is_some_and(|[bytes]| bytes > 0)
}

/// `N` fields of a process's `stat`, from the one that proc(5) gives the number `first`.
pub(crate) fn stat_numbers<const N: usize>(pid: u32, first: usize) -> Option<[u64; N]> {
    let stat = stat_after_name(pid)?;
    let fields = stat.split_whitespace().skip(first - 3);
    let numbers: Vec<u64> = fields.take(N).flat_map(str::parse).collect();
    numbers.try_into().ok()
}

/// The value in a file of `Name: value` lines.
pub(crate) fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read(path).ok()?;
    let value = |line: &str| {
        Some(
            line.strip_prefix(name)?
                .strip_prefix(':')?
                .trim()
                .to_owned(),
        )
    };
    String::from_utf8_lossy(&text).lines().find_map(value)
}

/// The clock of perf records: `CLOCK_MONOTONIC`, without any time namespace's offset.
#[derive(Clone, Copy)]
pub(crate) struct RecordClock {
    pub namespace_offset_ns: i64,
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

/// The CPUs that this thread may run on, if the kernel says.
pub(crate) fn allowed_cpus() -> Option<Vec<u32>> {
    let allowed = sched_getaffinity(Pid::from_raw(0)).ok()?;
    Some(
        (0..CpuSet::count())
            .filter(|&cpu| allowed.is_set(cpu) == Ok(true))
            .map(|cpu| cpu as u32)
            .collect(),
    )
}

/// Binds this thread, and those that it starts from now on.
pub(crate) fn bind_to(cpus: &[u32]) -> Option<()> {
    let mut only = CpuSet::new();
    cpus.iter()
        .try_for_each(|&cpu| only.set(cpu as usize))
        .and_then(|()| sched_setaffinity(Pid::from_raw(0), &only))
        .ok()
}

pub fn first_allowed_of(cpus: &[u32]) -> Option<u32> {
    allowed_cpus()?.into_iter().find(|cpu| cpus.contains(cpu))
}

/// Does `work` on a thread that is bound to one of `cpus`, if there may be such a thread.
pub(crate) fn on_one_of<T: Send>(cpus: &[u32], work: impl FnOnce(u32) -> T + Send) -> Option<T> {
    let cpu = first_allowed_of(cpus)?;
    let bound = move || bind_to(&[cpu]).map(|()| work(cpu));
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .spawn_scoped(scope, bound)
            .ok()?
            .join()
            .ok()?
    })
}
