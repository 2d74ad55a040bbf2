//! Each recorded CPU's core, socket and node.

use pitot_ingest::Fields;
use pitot_result::Cpu;

use crate::text::string;

/// Twice the kernel's own limit.
const MAX_CPUS: u32 = 16_384;

/// Holds perf's two features as they are, since they make sense only with the count.
#[derive(Default)]
pub(crate) struct Topology {
    pub cpu_count: u32,
    pub cores: Vec<u8>,
    pub nodes: Vec<u8>,
}

impl Topology {
    pub fn cpus(&self) -> Vec<Cpu> {
        let unplaced = |id| Cpu {
            id,
            core: None,
            socket: None,
            node: None,
        };
        let mut cpus: Vec<Cpu> = (0..self.cpu_count.min(MAX_CPUS)).map(unplaced).collect();
        place_in_cores(&mut cpus, Fields(&self.cores));
        place_in_nodes(&mut cpus, Fields(&self.nodes));
        cpus
    }
}

fn place_in_cores(cpus: &mut [Cpu], mut fields: Fields) -> Option<()> {
    for socket in 0..fields.u32()?.min(MAX_CPUS) {
        for_each_listed(cpus, string(&mut fields)?, |cpu| cpu.socket = Some(socket));
    }
    for core in 0..fields.u32()?.min(MAX_CPUS) {
        for_each_listed(cpus, string(&mut fields)?, |cpu| cpu.core = Some(core));
    }
    // From perf 4.4 the kernel's own numbers follow. An offline CPU has -1.
    let mut numbers = Fields(fields.words(cpus.len() as u64)?);
    for cpu in cpus {
        let mut number = || numbers.u32().filter(|&number| number != u32::MAX);
        (cpu.core, cpu.socket) = (number(), number());
    }
    Some(())
}

fn place_in_nodes(cpus: &mut [Cpu], mut fields: Fields) -> Option<()> {
    for _ in 0..fields.u32()?.min(MAX_CPUS) {
        let (node, _memory) = (fields.u32()?, fields.words(2)?);
        for_each_listed(cpus, string(&mut fields)?, |cpu| cpu.node = Some(node));
    }
    Some(())
}

/// A list reads `0-3,8`, and only ever goes up.
fn for_each_listed(cpus: &mut [Cpu], list: &[u8], mut place: impl FnMut(&mut Cpu)) -> Option<()> {
    let mut next = 0;
    for range in str::from_utf8(list).ok()?.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        cpus.get_mut(first.max(next)..=last)?
            .iter_mut()
            .for_each(&mut place);
        next = last + 1;
    }
    Some(())
}
