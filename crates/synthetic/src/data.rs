//! A result with data addresses.

use std::path::Path;

use pitot_result::DataColumn::{
    self, Access, Address, Allocation, CacheLevel, Field, Kind, Latency, Name, Node, Size, Source,
};
use pitot_result::Event;

use crate::{NewPart, NewRun, event};

const GRID: &str = "main;make_grid@/s/grid.c:12;/lib/libstdc++.so.6!operator new(unsigned long)";

/// Of 100 samples, threads 10 and 11 have 56 in the two fields of `stats`, which share a line, and
/// 14 in `queue`, which one writes and the other reads. 11 has 16 in a grid that 10 first touched.
pub fn write_shared_data(result: &Path) {
    let with_data = |name| Event {
        columns: DataColumn::all(),
        ..event(name)
    };
    let events = vec![with_data("cpu-clock"), with_data("page-faults")];
    let part = NewPart::create(result, None).run_of(events, |run| {
        let on = |run: &mut NewRun, tid| {
            run.on(("sim", 10), (if tid == 10 { "sim" } else { "worker" }, tid))
                .cpu = tid % 2;
        };
        let decoded = [(Source, "decoded"), (Size, "8")];
        let mut add = |tid, cells: &[(DataColumn, &str)], stack, samples| {
            on(run, tid);
            run.touching(&[&decoded, cells].concat())
                .add(stack, samples);
        };
        let [stats, queue] = ["stats", "queue"].map(|name| [(Kind, "global"), (Name, name)]);
        for _ in 0..2 {
            let hits = [(Address, "4040"), (Field, "hits"), (Access, "read-write")];
            add(10, &[&stats[..], &hits].concat(), "main;hit", 16);
            let misses = [(Address, "4048"), (Field, "misses"), (Access, "write")];
            add(11, &[&stats[..], &misses].concat(), "work;miss", 12);
            let [push, pop] = ["write", "read"].map(|access| [(Address, "5010"), (Access, access)]);
            add(10, &[queue, push].concat(), "main;push", 4);
            add(11, &[queue, pop].concat(), "work;pop", 3);
        }
        let grid = [(Kind, "heap"), (Allocation, GRID), (Node, "1")];
        let load = [(Address, "90000"), (CacheLevel, "RAM"), (Latency, "300")];
        add(11, &[grid, load].concat(), "work;sweep", 16);
        run.touching(&[])
            .add("work", 8)
            .on(("other", 20), ("other", 20));
        let other = [(Address, "4050"), (Kind, "anonymous"), (Access, "write")];
        run.touching(&[&decoded[..], &other].concat())
            .add("main", 6);
        on(run, 10);
        for page in ["90000", "91000", "92000", "93000"] {
            let fault = [
                (Address, page),
                (Source, DataColumn::FAULT),
                (Access, "write"),
            ];
            run.of_event(1)
                .touching(&[grid, fault].concat())
                .add("main;fill", 1);
        }
    });
    part.finish();
}
