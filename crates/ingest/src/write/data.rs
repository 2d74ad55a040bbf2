//! Makes the further columns of a sample that has a data address.

use pitot_access::Kind;
use pitot_result::{DataCells, DataColumn, LogWriter};

use crate::order::sequencer::PlacedSample;
use crate::unwind::data::Named;

/// `allocation` gives the stack that allocated the heap block at an address.
pub(crate) fn cells(
    log: &mut LogWriter,
    placed: &PlacedSample,
    named: &Named,
    allocation: impl FnOnce(u64) -> Option<u32>,
) -> Option<DataCells> {
    let (located, memory) = (placed.data.as_ref()?, &placed.sample.memory);
    // The kernel's addresses would give away where it was loaded.
    let address = located.address.filter(|address| address >> 63 == 0);
    let allocation = address
        .filter(|_| named.name.is_none() && located.in_thread.is_none())
        .and_then(allocation);
    let kind = allocation.map(|_| DataColumn::HEAP).or(named.kind);
    let access = located.kind.map(|kind| match kind {
        Kind::Read => DataColumn::READ,
        Kind::Write => DataColumn::WRITE,
        Kind::Update => DataColumn::UPDATE,
    });
    let mut text = |text: Option<&str>| Some(log.string(&text?.into()).into());
    Some(DataColumn::ALL.map(|column| match column {
        DataColumn::Address => address,
        DataColumn::Size => located.size.map(u64::from),
        DataColumn::Access => text(access),
        DataColumn::Source => text(located.source.map(|source| source.as_str())),
        DataColumn::Kind => text(kind),
        DataColumn::Name => text(named.name.as_deref()),
        DataColumn::Field => text(named.field.as_deref()),
        DataColumn::Allocation => allocation.map(u64::from),
        DataColumn::CacheLevel => text(memory.cache_level().as_deref()),
        DataColumn::Latency => memory.latency(),
        DataColumn::Node => named.node.map(u64::from),
    }))
}
