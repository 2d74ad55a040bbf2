//! How `--data` gets each event's addresses on this machine.

use std::sync::Arc;

use pitot_events::{Catalogue, Event, EventKind, Work};
use pitot_ingest::{AddressSource, FindNode, latency_event};
use pitot_result::{DataColumn, Rate, Run};

use crate::prepare::PreparedEvent;
use crate::{ibs, probe, sys};

/// Intel's events that time loads, by their codes and masks.
const TIMED_LOADS: [u64; 3] = [0x01cd, 0x100b, 0x05d0];
/// From Sapphire Rapids on, only loads in a group that this leads tell their cache level.
const LOADS_LEADER: &str = "mem-loads-aux";

/// `None` for an event whose samples come too late to tell what caused them.
pub(crate) fn address_source(event: &Event, rate: Rate) -> Option<AddressSource> {
    let encoding = event.encodings.first().filter(|_| rate != Rate::Counted)?;
    match event.kind {
        _ if ibs::takes(event) => (encoding.pmu != "ibs_fetch").then_some(AddressSource::Ibs),
        EventKind::Clock => Some(AddressSource::Decoded),
        EventKind::Hardware if event.precise > 0 => {
            cfg!(target_arch = "x86_64").then_some(AddressSource::Pebs)
        }
        EventKind::Hardware => (event.work == Some(Work::Cycles)).then_some(AddressSource::Decoded),
        _ => {
            let watched = (encoding.breakpoint_type, encoding.config2);
            AddressSource::of_exact_event(encoding.perf_type?, encoding.config, watched)
        }
    }
}

/// What `--data` samples beside time, for a user who names no events.
pub fn data_events(catalogue: &Catalogue) -> Vec<String> {
    let has_addresses = |list: &str| {
        let (events, errors) = catalogue.resolve_all(&[list.into()], &[]);
        let works = |event: &Event| {
            !catalogue.is_for_this_machine() || probe::access(event).is_ok_and(|it| it.can_sample)
        };
        let is_precise = events.last().is_some_and(|event| event.precise > 0);
        errors.is_empty() && is_precise && events.iter().all(works)
    };
    let led = format!("{{{LOADS_LEADER},mem-loads}}");
    let ibs = Some("cycles:pp").filter(|_| *ibs::IS_PRESENT);
    let loads = [&*led, "mem-loads"]
        .into_iter()
        .chain(ibs)
        .find(|list| has_addresses(list));
    let stores = Some("mem-stores").filter(|list| has_addresses(list));
    let all = loads.into_iter().chain(stores).chain(["page-faults"]);
    all.map(String::from).collect()
}

pub(crate) fn times_loads(prepared: &PreparedEvent) -> bool {
    let mut encodings = prepared.event.encodings.iter();
    match prepared.addresses {
        Some(AddressSource::Pebs) => {
            encodings.any(|it| TIMED_LOADS.contains(&(it.config & 0xffff)))
        }
        source => source == Some(AddressSource::Ibs),
    }
}

/// The position of the event that [`add_latency`] gave the run.
pub(crate) fn latency_of(run: &Run) -> Option<usize> {
    let mut added = run
        .events
        .iter()
        .enumerate()
        .skip(run.setup.spellings.len());
    Some(
        added
            .find(|(_, it)| it.name == DataColumn::LATENCY_EVENT)?
            .0,
    )
}

/// Says whether any of the events times loads.
pub(crate) fn add_latency(run: &mut Run, events: &[PreparedEvent]) -> bool {
    let timed = events.iter().find(|prepared| times_loads(prepared));
    run.events
        .extend(timed.map(|timed| latency_event(&timed.stored())));
    timed.is_some()
}

pub(crate) fn node_finder() -> FindNode {
    let has_one = std::fs::read("/sys/devices/system/node/online").is_ok_and(|it| it == b"0\n");
    match has_one {
        true => Arc::new(|_, _, _| Some(0)),
        false => Arc::new(|pid, address, _| sys::numa::node_of(pid, address)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs a kernel with NUMA, and no filter of system calls"]
    fn a_page_in_use_has_a_node_and_an_unmapped_one_has_none() {
        let (used, pid) = (std::hint::black_box(Box::new(1u8)), std::process::id());
        let node = sys::numa::node_of(pid, &raw const *used as u64).unwrap();
        assert!(std::path::Path::new(&format!("/sys/devices/system/node/node{node}")).exists());
        assert_eq!(sys::numa::node_of(pid, 0x1000), None);
    }
}
