//! perf's `mem-loads` and `mem-stores`, which the kernel names only on a live Intel PMU.

use pitot_diagnostic::diagnostic;

use crate::tables::definition::LOAD_LATENCY_REGISTER;
use crate::{Catalogue, Encoding, Event, EventKind, Precision};

/// The kernel's choice, and the least that Intel allows.
const MIN_LATENCY: u64 = 3;

/// Each with its meaning and its events, best first.
pub(crate) const MEMORY_EVENTS: [(&str, &str, &[&str]); 2] = [
    (
        "mem-loads",
        "Loads, sampled precisely where the CPU can. Intel's picks some at random, among those \
         that take more than `ldlat` cycles",
        &[
            "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4",
            "MEM_UOPS_RETIRED.LOAD_LATENCY_GT_4",
            "MEM_INST_RETIRED.LATENCY_ABOVE_THRESHOLD_4",
            "MEM_UOPS_RETIRED.ALL_LOADS",
            "INST_RETIRED.LOADS",
            "ls_dispatch.ld_dispatch:u0x5",
            "LD_SPEC",
            "L1-dcache-loads",
        ],
    ),
    (
        "mem-stores",
        "Stores, sampled precisely where the CPU can",
        &[
            "MEM_TRANS_RETIRED.STORE_SAMPLE",
            "MEM_TRANS_RETIRED.PRECISE_STORE",
            "MEM_UOPS_RETIRED.STORE_LATENCY",
            "MEM_INST_RETIRED.ALL_STORES",
            "MEM_UOPS_RETIRED.ALL_STORES",
            "MEM_INST_RETIRED.STORES",
            "INST_RETIRED.STORES",
            "ls_dispatch.ld_dispatch:u0x6",
            "ST_SPEC",
            "L1-dcache-stores",
        ],
    ),
];

impl Catalogue {
    pub(super) fn memory_event(&self, name: &str) -> Option<Event> {
        let name = name.replace('_', "-");
        let is_it = |(own, ..): &(&str, _, _)| own.eq_ignore_ascii_case(&name);
        let (name, meaning, choices) = MEMORY_EVENTS.into_iter().find(is_it)?;
        let mut event = Event {
            description: meaning.into(),
            source: "perf's name for this CPU's event".into(),
            ..Event::new(EventKind::Hardware, Vec::new())
        };
        for pmu in self.machine.core_pmus() {
            let mut found = choices.iter().map(|own| self.encoding_on(&pmu.name, own));
            let mut encoding = found.find_map(|encoding| encoding)?;
            // The driver knows more of a CPU that is newer than pitot.
            if encoding.is_generic && pmu.alias(name).is_some() {
                return None;
            }
            if measures_latency(&encoding) {
                encoding.config1 = MIN_LATENCY;
            }
            event.encodings.push(encoding);
        }
        let is_precise =
            |own: &Encoding| matches!(own.precision, Precision::Available | Precision::Required);
        // The kernel's tables do not say what is precise, but all of Intel's `MEM_` events are.
        let is_intels = |own: &Encoding| !own.is_generic && own.config & 0xff >= 0xcd;
        if (event.encodings.iter()).all(|own| is_precise(own) || is_intels(own)) {
            (event.precise, event.precise_max) = (1, true);
        } else {
            event.caveats.push(diagnostic!(
                ImpreciseSamples,
                "this CPU has no precise event for {name}, so a sample may land some instructions late",
                name
            ));
        }
        Some(event)
    }
}

fn measures_latency(encoding: &Encoding) -> bool {
    let registers = &encoding.constraints.extra_registers;
    registers.contains(&LOAD_LATENCY_REGISTER)
}
