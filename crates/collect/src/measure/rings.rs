//! Gets the largest rings that help and are allowed, and sizes the stack copy to fit them.
//!
//! Each CPU has a ring for samples and a small one for mappings and tasks, so that a flood of
//! samples cannot cost the records that name them.

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::{SysconfVar, Uid, sysconf};
use pitot_result::Stacks;

use crate::sys::heap;
use crate::sys::perf::{PerfEvent, THIS_THREAD};
use crate::sys::ring::Ring;
use crate::{Failure, attr, diagnose, host, limits};

/// A record's size is 16 bits, and the copy a multiple of 8.
const MAX_STACK_BYTES: u32 = 65_528;
/// Enough to get from a leaf that has no frame to the first caller that has one.
const FRAME_POINTER_STACK_BYTES: u32 = 512;
/// A sample without its stack copy, with a long call chain.
const SAMPLE_OVERHEAD: usize = 512;

const MAX_RING_BYTES: usize = 16 << 20;
const MIN_RING_BYTES: usize = 16 << 10;
const MAX_TOTAL_RING_BYTES: usize = 512 << 20;

/// How long a reader may be kept waiting: what we ask for, and what we shrink stacks to keep.
const WANTED_SLACK_MS: usize = 50;
const MIN_SLACK_MS: usize = 12;
const MIN_SAMPLES_IN_RING: usize = 16;

pub(crate) struct CpuRings {
    pub cpu: u32,
    pub samples: Ring,
    pub tracking: Ring,
    /// Only with waits.
    pub switches: Option<Ring>,
}

pub(crate) struct Rings {
    pub cpus: Vec<CpuRings>,
    /// For each event; 0 for one that is only counted.
    pub stack_bytes: Vec<u32>,
}

/// What the rings must carry.
#[derive(Clone, Copy)]
pub(crate) struct Load<'a> {
    /// Each event's samples a second on one CPU.
    pub rates: &'a [usize],
    pub stacks: Stacks,
    /// The user's own choice.
    pub stack_bytes: Option<u32>,
    /// How many recorders of one job are on this machine.
    pub sharers: usize,
    pub has_switches: bool,
}

impl Load<'_> {
    fn wanted_stack_bytes(self) -> u32 {
        let usual = match self.stacks {
            Stacks::None => return 0,
            Stacks::Fp => FRAME_POINTER_STACK_BYTES,
            Stacks::Auto | Stacks::Dwarf => MAX_STACK_BYTES,
        };
        self.stack_bytes.unwrap_or(usual).min(MAX_STACK_BYTES)
    }

    fn wanted_ring(self, cpu_count: usize) -> usize {
        let samples = (self
            .rates
            .iter()
            .sum::<usize>()
            .saturating_mul(WANTED_SLACK_MS)
            / 1000)
            .max(2 * MIN_SAMPLES_IN_RING);
        let bytes = samples.saturating_mul(self.wanted_stack_bytes() as usize + SAMPLE_OVERHEAD);
        let share = 1
            << (MAX_TOTAL_RING_BYTES / (cpu_count * self.sharers).max(1))
                .max(MIN_RING_BYTES)
                .ilog2();
        bytes
            .clamp(256 << 10, MAX_RING_BYTES)
            .next_power_of_two()
            .min(share)
    }

    /// The ring gives up the whole requested size for every sample, however little is valid. The
    /// slow events choose first, so that a fast one does not cut their stacks too.
    fn stack_bytes(self, ring: usize) -> Vec<u32> {
        let samples_in = |rate: usize| rate.saturating_mul(MIN_SLACK_MS).div_ceil(1000);
        let mut order: Vec<usize> = (0..self.rates.len())
            .filter(|&event| self.rates[event] > 0)
            .collect();
        order.sort_by_key(|&event| self.rates[event]);
        let (mut room, mut sizes) = (ring, vec![0; self.rates.len()]);
        for (done, &event) in order.iter().enumerate() {
            let samples = samples_in(self.rates[event]);
            let fitting = match self.stack_bytes {
                Some(_) => ring / 2 - SAMPLE_OVERHEAD,
                None => {
                    (room / (order.len() - done) / samples)
                        .max(4096)
                        .min(ring / MIN_SAMPLES_IN_RING)
                        / 1024
                        * 1024
                }
            };
            sizes[event] = self.wanted_stack_bytes().min(fitting as u32) / 8 * 8;
            room = room.saturating_sub(samples.saturating_mul(sizes[event] as usize));
        }
        sizes
    }
}

impl Rings {
    pub fn map(cpus: &[u32], load: Load) -> Result<Self, Failure> {
        let page_size = host::page_size();
        let mut size = load.wanted_ring(cpus.len()).max(page_size);
        let tracking_size = |size: usize| (size / 4).clamp(8 << 10, 256 << 10).max(page_size);
        let small_rings = 1 + usize::from(load.has_switches);
        let locked = |size: usize| {
            cpus.len() * (size + page_size + small_rings * (tracking_size(size) + page_size))
        };
        // The rest of a limited address space is for the heap and for the files that give names.
        let room = heap::address_space().map_or(usize::MAX, |limit| limit / 8);
        let most = fair_share(load.sharers).min(room);
        while size > MIN_RING_BYTES.max(page_size) && locked(size) > most {
            size /= 2;
        }
        loop {
            let tracking_size = tracking_size(size);
            // The owners are on pitot's own thread, so the rings outlive any profiled task.
            let ring = |cpu, size, wakeup_bytes| {
                Ring::map(
                    PerfEvent::open(
                        &attr::ring_owner(wakeup_bytes),
                        THIS_THREAD,
                        Some(cpu),
                        None,
                    )?,
                    page_size,
                    size,
                )
            };
            let both = |&cpu: &u32| {
                Ok(CpuRings {
                    cpu,
                    samples: ring(cpu, size, size as u32 / 4)?,
                    tracking: ring(cpu, tracking_size, 1)?,
                    switches: (load.has_switches)
                        .then(|| ring(cpu, tracking_size, tracking_size as u32 / 4))
                        .transpose()?,
                })
            };
            match cpus.iter().map(both).collect() {
                Ok(cpus) => {
                    return Ok(Self {
                        cpus,
                        stack_bytes: load.stack_bytes(size),
                    });
                }
                Err(Errno::EPERM | Errno::ENOMEM) if size > MIN_RING_BYTES.max(page_size) => {
                    size /= 2
                }
                Err(errno @ Errno::ENOMEM) if heap::is_exhausted() => {
                    return Err(limits::exhausted("map the kernel's sample rings")(errno));
                }
                Err(errno @ (Errno::EPERM | Errno::ENOMEM)) => {
                    return Err(too_little_memory(errno, locked(size), load.sharers));
                }
                Err(errno) => return Err(diagnose::refused_helper(errno)),
            }
        }
    }
}

/// The kernel charges the allowance that all of a user's recorders share before a process's own
/// limit, so a rank that took both would leave the last ranks nothing.
fn fair_share(sharers: usize) -> usize {
    if sharers <= 1 || Uid::effective().is_root() {
        return usize::MAX;
    }
    let online = sysconf(SysconfVar::_NPROCESSORS_ONLN)
        .ok()
        .flatten()
        .unwrap_or(1) as usize;
    let shared = host::sysctl::<usize>("perf_event_mlock_kb")
        .unwrap_or(0)
        .saturating_mul(1024 * online);
    let own = getrlimit(Resource::RLIMIT_MEMLOCK).map_or(0, |(soft, _)| soft as usize);
    own.max(shared / sharers)
}

fn too_little_memory(errno: Errno, needed: usize, sharers: usize) -> Failure {
    let other_way = match sharers {
        ..=1 => "wait for the other profilers to end",
        _ => "bind each rank to its own CPUs, as with `mpirun --bind-to core`",
    };
    let limit = getrlimit(Resource::RLIMIT_MEMLOCK).map_or(0, |(soft, _)| soft / 1024);
    let allowance: u64 = host::sysctl("perf_event_mlock_kb").unwrap_or(0);
    Failure::new(format!("cannot lock {} KiB of memory for the kernel's sample rings: {}", needed / 1024, errno.desc()))
        .note(format!(
            "`ulimit -l` is {limit} KiB, and all of this user's profilers share kernel.perf_event_mlock_kb, \
             {allowance} KiB for each CPU"
        ))
        .help(format!("raise `ulimit -l` to {} or more, or {other_way}", needed / 1024))
        .in_call("mmap", errno, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(rates: &[usize]) -> Load<'_> {
        Load {
            rates,
            stacks: Stacks::Auto,
            stack_bytes: None,
            sharers: 1,
            has_switches: false,
        }
    }

    #[test]
    fn the_stack_copy_shrinks_with_the_ring_and_the_rate() {
        let bytes = |rate, ring| load(&[rate]).stack_bytes(ring)[0];
        assert_eq!(bytes(997, 4 << 20), MAX_STACK_BYTES);
        assert_eq!(bytes(997, 512 << 10), 32 << 10);
        assert_eq!(bytes(10_000, 4 << 20), 34 << 10);
        assert_eq!(bytes(200_000, 512 << 10), 4 << 10);
        assert_eq!(bytes(997, MIN_RING_BYTES), 1 << 10);
    }

    #[test]
    fn a_fast_event_does_not_cut_a_slow_ones_stacks() {
        assert_eq!(
            load(&[100_000, 0, 997]).stack_bytes(MAX_RING_BYTES),
            [13 << 10, 0, MAX_STACK_BYTES]
        );
    }

    #[test]
    fn a_big_machine_does_not_lock_more_than_the_cap() {
        assert_eq!(load(&[10_000]).wanted_ring(2), MAX_RING_BYTES);
        assert_eq!(load(&[10_000]).wanted_ring(384), 1 << 20);
    }
}
