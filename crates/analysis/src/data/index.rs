//! The first pass over a run's data addresses, and the verdicts that it leaves for each sample.

use std::cmp::Reverse;
use std::ops::Range;

use pitot_result::{Batch, Cell, DataCells, DataColumn, Part, Run, Sample, Tables};
use rustc_hash::FxHashMap;

use super::first_touch::{Faults, Toucher};
use super::sharing::{self, LINE_BYTES, Spot};
use crate::call_tree::{Set, intern};

/// The hottest so many of a run's shared lines get rows of their own.
const MAX_LINES: usize = 4096;

/// What a row has in the place of a line's position, which is added to the last of these.
pub(super) const NOT_SHARED: u64 = 0;
const MINOR_LINE: u64 = 1;
pub(super) const FIRST_LINE: u64 = 2;

/// The cells of a name and of an allocation.
pub(super) type Object = [Cell; 2];

#[derive(Default)]
pub(crate) struct DataIndex {
    /// By event.
    has_data: Vec<bool>,
    /// By thread.
    processes: Vec<u32>,
    fault: Cell,
    /// By process, and a line's address or an object.
    line_codes: FxHashMap<(u32, u64), u64>,
    toucher_ids: FxHashMap<(u32, Object), u32>,
    pub(super) lines: Vec<Line>,
    pub(super) touchers: Set<Toucher>,
    /// Samples, by event and the cell of their source.
    pub(super) sources: FxHashMap<(u32, Cell), u64>,
}

/// One that several threads touched.
pub(super) struct Line {
    pub address: u64,
    pub verdict: &'static str,
    pub spots: Vec<Spot>,
    /// For each spot: its event, its count and its object.
    pub costs: Vec<(u32, u64, Object)>,
    pub has_several_cpus: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Case {
    thread: u32,
    event: u32,
    address: u64,
    size: u32,
    access: Option<u32>,
}

struct Seen {
    count: u64,
    times_us: Vec<u64>,
    /// Absent once it differs.
    cpu: Option<u32>,
    source: Option<u32>,
    object: [Option<u32>; 2],
}

fn object(cells: &[Cell]) -> Object {
    [DataColumn::Name, DataColumn::Allocation].map(|column| cells[column as usize])
}

impl DataIndex {
    /// `None` if none of the run's events has addresses.
    pub fn read(part: &Part, run: &Run, time_us: &Range<u64>) -> Option<Self> {
        let mut index = Self {
            has_data: run.events.iter().map(|event| event.has_data()).collect(),
            ..Self::default()
        };
        index.has_data.contains(&true).then_some(())?;
        let is_repeat = |event: u32| run.events[event as usize].name == DataColumn::LATENCY_EVENT;
        let mut cases = FxHashMap::<Case, Seen>::default();
        let contents = part.read_batches(run, &mut |batch| {
            let Batch::Samples(samples, cells) = batch else {
                return;
            };
            for (row, sample) in samples.iter().enumerate() {
                if index.has_data(sample.event) && !is_repeat(sample.event) {
                    let cells = DataColumn::ALL.map(|column| cells.get(column as usize, row));
                    let source = cells[DataColumn::Source as usize];
                    *index.sources.entry((sample.event, source)).or_default() += 1;
                    add(
                        &mut cases,
                        sample,
                        &cells,
                        time_us.contains(&sample.time_us),
                    );
                }
            }
        });
        index.judge(cases, &contents.tables);
        Some(index)
    }

    pub(super) fn has_data(&self, event: u32) -> bool {
        self.has_data.get(event as usize) == Some(&true)
    }

    fn judge(&mut self, cases: FxHashMap<Case, Seen>, tables: &Tables) {
        let id = |text: &str| tables.strings.iter().position(|own| **own == *text);
        let [read, write, update, fault] = [
            DataColumn::READ,
            DataColumn::WRITE,
            DataColumn::UPDATE,
            DataColumn::FAULT,
        ]
        .map(|text| id(text).map(|id| id as u32));
        self.fault = fault.map(u64::from);
        self.processes = tables.threads.iter().map(|it| it.process).collect();
        let mut faults = FxHashMap::<_, Faults>::default();
        let mut others = Vec::new();
        for (case, seen) in cases {
            let Some(&process) = self.processes.get(case.thread as usize) else {
                continue;
            };
            if fault.is_some() && seen.source == fault {
                let own = faults.entry((process, seen.object.map(|id| id.map(u64::from))));
                own.or_default().add(case.thread, seen.count);
            } else if !seen.times_us.is_empty() {
                others.push(((process, case.address & !(LINE_BYTES - 1)), case, seen));
            }
        }
        faults.retain(|(_, object), _| *object != [None; 2]);
        for (key, faults) in faults {
            let toucher = faults.toucher().map(|it| intern(&mut self.touchers, it));
            self.toucher_ids.extend(toucher.map(|id| (key, id)));
        }

        others.sort_unstable_by_key(|(line, case, _)| (*line, case.thread));
        let lines = others.chunk_by(|a, b| a.0 == b.0);
        let mut shared =
            Vec::from_iter(lines.filter(|all| all[0].1.thread != all[all.len() - 1].1.thread));
        shared.sort_by_cached_key(|all| {
            Reverse(all.iter().map(|it| it.2.times_us.len()).sum::<usize>())
        });
        for (position, all) in shared.into_iter().enumerate() {
            let (key, _, first) = &all[0];
            if position >= MAX_LINES {
                self.line_codes.insert(*key, MINOR_LINE);
                continue;
            }
            let spot = |(_, case, seen): &(_, Case, Seen)| Spot {
                thread: case.thread,
                offset: (case.address % LINE_BYTES) as u32,
                size: case.size,
                reads: case.access.is_some() && [read, update].contains(&case.access),
                writes: case.access.is_some() && [write, update].contains(&case.access),
                times_us: seen.times_us.clone(),
            };
            let cost = |(_, case, seen): &(_, Case, Seen)| {
                (
                    case.event,
                    seen.count,
                    seen.object.map(|id| id.map(u64::from)),
                )
            };
            let spots = Vec::from_iter(all.iter().map(spot));
            self.line_codes.insert(*key, FIRST_LINE + position as u64);
            self.lines.push(Line {
                address: key.1,
                verdict: sharing::verdict(&spots),
                spots,
                costs: all.iter().map(cost).collect(),
                has_several_cpus: all
                    .iter()
                    .any(|it| it.2.cpu.is_none() || it.2.cpu != first.cpu),
            });
        }
    }

    /// `row` ends with the sample's cells, from `first` on. This blurs those that nearly always
    /// differ, and adds one for its line and one for its object's first touch.
    pub fn condense(&self, sample: &Sample, row: &mut Vec<Cell>, first: usize) {
        if !self.has_data(sample.event) || row.len() < first + DataColumn::ALL.len() {
            return;
        }
        let (cells, process) = (
            &mut row[first..],
            self.processes.get(sample.thread as usize),
        );
        let is_fault = self.fault.is_some() && cells[DataColumn::Source as usize] == self.fault;
        let address = &mut cells[DataColumn::Address as usize];
        let line = (address.zip(process).filter(|_| !is_fault)).map(|(address, &process)| {
            let key = (process, address & !(LINE_BYTES - 1));
            self.line_codes.get(&key).copied().unwrap_or(NOT_SHARED)
        });
        *address = address.filter(|_| line >= Some(FIRST_LINE));
        cells[DataColumn::Size as usize] = None;
        let latency = &mut cells[DataColumn::Latency as usize];
        *latency = latency
            .and_then(u64::checked_ilog2)
            .map(|bit| 1 << bit.min(30));
        let toucher = process.and_then(|&process| self.toucher_ids.get(&(process, object(cells))));
        row.extend([line, toucher.copied().map(u64::from)]);
    }

    /// Of the sample in a batch's `row`.
    pub fn address(&self, sample: &Sample, cells: &pitot_result::Cells, row: usize) -> Cell {
        (cells.get(DataColumn::Address as usize, row)).filter(|_| self.has_data(sample.event))
    }
}

/// A first touch counts even outside the chosen time.
fn add(cases: &mut FxHashMap<Case, Seen>, sample: &Sample, cells: &DataCells, is_in_time: bool) {
    let small = |column: DataColumn| cells[column as usize].and_then(|cell| cell.try_into().ok());
    let Some(address) = cells[DataColumn::Address as usize] else {
        return;
    };
    let case = Case {
        thread: sample.thread,
        event: sample.event,
        address,
        size: small(DataColumn::Size).unwrap_or(1),
        access: small(DataColumn::Access),
    };
    let seen = cases.entry(case).or_insert_with(|| Seen {
        count: 0,
        times_us: Vec::new(),
        cpu: Some(sample.cpu),
        source: small(DataColumn::Source),
        object: [DataColumn::Name, DataColumn::Allocation].map(small),
    });
    seen.count = seen.count.saturating_add(sample.period);
    if is_in_time {
        seen.times_us.push(sample.time_us);
        seen.cpu = seen.cpu.filter(|&cpu| cpu == sample.cpu);
    }
}
