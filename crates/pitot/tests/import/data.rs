//! Data addresses from PEBS, IBS and SPE, and from perf's copies of registers.

use pitot_ingest::sample_field::*;
use pitot_testing::{Ran, Sandbox, sandbox, shared_data};
use serde_json::Value;

use crate::writer::{BASIC, Recording, USER, padded, record, string, words};
use crate::{import, totals};

/// Each row's values and its count, in the order of their text.
fn counts(sandbox: &Sandbox, event: &str, keys: &str, fields: &[&str]) -> Vec<String> {
    let report = sandbox.report(&["--event", event, "--by", keys]);
    let row = |row: &Value| {
        let values = Vec::from_iter(fields.iter().map(|&field| row[field].to_string()));
        format!("{} {}", values.join(" "), report.figure(row, "count")).replace('"', "")
    };
    let mut all = Vec::from_iter(report.rows().iter().map(row));
    all.sort();
    all
}

#[test]
fn pebs_and_ibs_give_addresses_levels_latencies_and_nodes() {
    let (load, store, hit, hitm) = (2, 4, 2 << 5, 0x10 << 19);
    let [l1, l3, remote_ram] = [0x08, 0x40, 0x100].map(|level| level << 5 | hit);
    for (cpu, source) in [
        ("GenuineIntel,6,85,4", "PEBS"),
        ("AuthenticAMD,25,17,1", "IBS"),
    ] {
        let fields = BASIC | ADDR | WEIGHT_STRUCT | DATA_SRC | REGS_INTR | PHYS_ADDR;
        let mut recording = Recording::of(&[0], fields);
        (recording.attrs[0][5], recording.attrs[0][12]) = (recording.attrs[0][5] | 2 << 15, 0b11);
        // Of the blocks of a GiB, node 0 has the first and node 1 the second.
        let nodes = words(&[1, 1 << 30, 2, 0, 2, 2, 0b01, 1, 2, 2, 0b10]);
        recording.machine("6.1", cpu).features.push((22, nodes));
        let table = [
            words(&[7 << 32 | 7, 0x5000_0000, 0x1000, 0]),
            padded("/absent/table"),
        ];
        recording
            .exec(1, 7, "sim")
            .other((1, USER | 1 << 13), 2, 0, &table.concat());
        for (time, (address, latency, source, physical)) in (10..).zip([
            (0x5000_0008, 5, load | l1, 0x1000),
            (0x5000_0040, 100, load | l3 | hitm, 0x2000),
            (0x6000_0000, 400, load | remote_ram, 1 << 30),
            (0x6000_0008, 9, store | l1, 1 << 30),
            (0xffff_8880_0000_0000, 6, load | l1, 0),
            (0, 0, 1, 0),
        ]) {
            let head = [0x1000, 7 << 32 | 7, time, address, 1, 16];
            let tail = [77 << 32 | latency, source, 2, 0, 0, physical];
            (recording.records).push(record(9, USER, &words(&[head, tail].concat())));
        }
        let sandbox = sandbox!();
        import(&sandbox, &recording.file(), &[])
            .ok()
            .says(&format!("83.3% of cycles ({source})"));
        let keys = "data-address,data,access,cache-level,latency,data-node";
        let fields = [
            "data_address",
            "data",
            "access",
            "cache_level",
            "latency",
            "data_node",
        ];
        assert_eq!(
            counts(&sandbox, "load-latency", keys, &fields),
            [
                "0x50000008 /absent/table read L1 4-7 0 80",
                "0x50000040 /absent/table read L3 HITM 64-127 0 1600",
                "0x60000000 null read remote RAM 256-511 1 6400",
                "null null read L1 4-7 null 96",
            ]
        );
        assert_eq!(
            counts(&sandbox, "cycles", "access", &["access"]),
            ["null 16", "read 64", "write 16"]
        );
    }
}

/// On a Neoverse N1, threads 7 and 8 take turns on CPU 0. A tick of its clock is 2 ns.
fn spe_recording() -> Recording {
    const PMU: u64 = 9;
    let mut recording = Recording::of(&[1], BASIC | CPU | ADDR | WEIGHT | DATA_SRC);
    recording.attrs[0][0] |= PMU;
    let pmus = [
        &1u32.to_le_bytes()[..],
        &(PMU as u32).to_le_bytes(),
        &string("arm_spe_0"),
    ];
    recording.features.extend([
        (6, string("aarch64")),
        (7, words(&[1 << 32 | 1])),
        (9, string("0x00000000413fd0c1")),
        (16, pmus.concat()),
    ]);
    let thread = |tid: u64| tid << 32 | 7;
    let other = |kind, misc, body: &[u8], tid, time| {
        record(
            kind,
            misc,
            &[body, &words(&[thread(tid), time, 1, 0])].concat(),
        )
    };
    let packet = |header: u8, value: u64| {
        [
            &[header][..],
            &value.to_le_bytes()[..1 << (header >> 4 & 3)],
        ]
        .concat()
    };
    let operation = |ticks, (class, kind), address, latency, events, source| {
        let packets = [
            (0xb0, 1 << 63 | 0x1000),
            (class, kind),
            (0x52, events),
            (0x99, 1),
            (0x98, latency),
            (0xb2, address),
            (0x53, source),
            (0x71, ticks),
        ];
        [
            packets
                .map(|(header, value)| packet(header, value))
                .concat(),
            vec![0; 23],
        ]
        .concat()
    };
    let (load, store, branch) = ((0x49, 0), (0x49, 1), (0x4a, 0));
    let trace = [
        operation(100, load, 0x5000_0000, 4, 0b110, 0x0),
        operation(110, load, 0x0a00_0000_5000_0040, 300, 0b11_0000_1110, 0xe),
        vec![0xff; 8],
        operation(300, store, 0x5000_0080, 7, 0b1110, 0),
        operation(310, load, 0x5000_00c0, 20, 0b1110, 0x8),
        operation(320, branch, 0, 1, 0b10, 0),
    ];
    let trace = trace.concat();
    let name = |tid| [words(&[thread(tid)]), padded("sim")].concat();
    recording.records.extend([
        record(79, 0, &words(&[1, 4, 1000, 0, 0, 1])),
        record(70, 0, &words(&[4, PMU, 1])),
        other(3, 0, &name(7), 7, 1001),
        other(3, 0, &name(8), 8, 1002),
        other(15, 1 << 13, &words(&[thread(7)]), 8, 1099),
        other(15, 0, &words(&[thread(8)]), 7, 1100),
        other(15, 1 << 13, &words(&[thread(8)]), 7, 1400),
        other(15, 0, &words(&[thread(7)]), 8, 1401),
        [
            record(
                71,
                0,
                &words(&[trace.len() as u64, 0, 0, 0xffff_ffff << 32, 0]),
            ),
            trace,
        ]
        .concat(),
        other(15, 1 << 13, &words(&[0]), 8, 2000),
    ]);
    recording
}

#[test]
fn spe_gives_each_operation_to_the_thread_that_had_its_cpu() {
    let recording = spe_recording();
    for bytes in [recording.file(), recording.pipe()] {
        let sandbox = sandbox!();
        import(&sandbox, &bytes, &[]).ok().says("(SPE)");
        let totals = totals(&sandbox.report(&[]));
        assert!(totals[0].ends_with(" 5/5000"), "{totals:?}");
        let (keys, fields) = (
            "thread,data-address,cache-level",
            ["tid", "data_address", "cache_level"],
        );
        assert_eq!(
            counts(&sandbox, "load-latency", keys, &fields),
            [
                "7 0x50000000 L1 4000",
                "7 0x50000040 RAM 300000",
                "8 0x500000c0 L2 20000"
            ]
        );
        let stores = sandbox.report(&["--access=write", "--by=cache-level"]);
        assert_eq!(stores.rows()[0]["cache_level"], "L1 miss");
    }
}

/// Two threads on two CPUs: in one line each has its own bytes, in the next both have the same,
/// and the last two are each one's own.
fn contended_recording() -> Recording {
    let (load, store, l1, hitm) = (2, 4, 0x0a << 5, 0x42 << 5 | 0x10 << 19);
    let mut recording = Recording::of(&[0], BASIC | ADDR | CPU | WEIGHT | DATA_SRC);
    recording.attrs[0][5] |= 2 << 15;
    let node = [&words(&[1, 0, 0])[..], &string("0-1")].concat();
    recording.machine("6.1", "GenuineIntel,6,85,4");
    recording.features.insert(1, (7, words(&[2 << 32 | 2])));
    recording.features.push((14, node));
    recording
        .exec(1, 7, "sim")
        .map(2, 7, 0x5000_0000, "/absent/table");
    for (round, cpu) in (0..40).map(|round| (round, round % 2)) {
        for (offset, level) in [(8 * cpu, hitm), (64, hitm), (128 + 64 * cpu, l1)] {
            for source in [load | level, store | l1] {
                let head = [
                    0x5000_1000,
                    (7 + cpu) << 32 | 7,
                    1000 * (round + 1),
                    0x5000_0000 + offset,
                ];
                let body = words(&[&head[..], &[1, cpu, 16, 100, source]].concat());
                recording.records.push(record(9, USER, &body));
            }
        }
    }
    recording
}

/// Each offset and thread in the lines that `perf c2c` finds contended.
fn contended_by_perf(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox
        .shell("perf c2c report -f --stdio --no-source --coalesce tid")
        .ok();
    let (_, table) = report.stdout.split_once("Distribution Pareto").unwrap();
    let (mut line, mut all) = ("", Vec::new());
    for row in table.lines() {
        let word = |is_it: fn(&&str) -> bool| row.split_whitespace().find(is_it);
        match (word(|it| it.starts_with("0x")), word(|it| it.contains(':'))) {
            (Some(address), None) => line = address,
            (Some(offset), Some(thread)) => {
                let offset = u64::from_str_radix(&offset[2..], 16).unwrap();
                all.push(format!(
                    "{line} {offset} {}",
                    thread.split(':').next().unwrap()
                ));
            }
            _ => {}
        }
    }
    all.sort();
    all
}

#[test]
#[ignore = "needs the public test data and perf"]
fn shared_lines_are_those_of_perf_c2c() {
    let sandbox = sandbox!();
    let public = std::fs::read(shared_data("perf-data/quipper-weight_struct.data")).unwrap();
    let verdicts = [
        "false-sharing",
        "false-sharing",
        "true-sharing",
        "true-sharing",
    ];
    for (bytes, expected) in [(public, &[][..]), (contended_recording().file(), &verdicts)] {
        import(&sandbox, &bytes, &[]).ok();
        let report = sandbox.report(&["--by=cache-line,offset,thread"]);
        let shared = report
            .rows()
            .iter()
            .filter(|row| !row["cache_line"].is_null());
        let mut shared = Vec::from_iter(shared.map(|row| {
            let place = format!("{} {} {}", row["cache_line"], row["offset"], row["tid"]);
            (place.replace('"', ""), row["sharing"].as_str().unwrap())
        }));
        shared.sort();
        let (places, found): (Vec<_>, Vec<_>) = shared.into_iter().unzip();
        assert_eq!((places, &*found), (contended_by_perf(&sandbox), expected));
    }
}

/// Each load as perf prints it, in the form of [`counts`].
fn loads_by_perf(sandbox: &Sandbox, options: &str, period: u64) -> Vec<String> {
    let fields = "-F tid,addr,data_src,weight";
    let script = sandbox
        .shell(&format!("perf script -f {options} {fields}"))
        .ok()
        .stdout;
    let load = |line: &str| {
        let words = Vec::from_iter(line.split_whitespace());
        let level = line.split("|LVL ").nth(1).unwrap().split([' ', '/']);
        let level = level
            .clone()
            .find(|word| ["L1", "L2", "L3", "LFB", "RAM"].contains(word));
        let address = match words[1].starts_with("ffff") {
            true => "null".into(),
            false => format!("0x{}", words[1]),
        };
        let latency: u64 = words.last().unwrap().parse().unwrap();
        (
            format!("{} {address} {}", words[0], level.unwrap()),
            latency * period,
        )
    };
    let mut sums = std::collections::BTreeMap::<String, u64>::new();
    for (row, count) in script
        .lines()
        .filter(|line| line.contains("OP LOAD"))
        .map(load)
    {
        *sums.entry(row).or_default() += count;
    }
    sums.iter()
        .map(|(row, count)| format!("{row} {count}"))
        .collect()
}

#[test]
#[ignore = "needs the public test data and perf"]
fn loads_are_where_perf_has_them() {
    let sandbox = sandbox!();
    let public = std::fs::read(shared_data("perf-data/quipper-weight_struct.data")).unwrap();
    for (bytes, options, period) in [
        (spe_recording().file(), "--itrace=M", 1000),
        (public, "", 10009),
    ] {
        import(&sandbox, &bytes, &[]).ok();
        let (keys, fields) = (
            "thread,data-address,cache-level",
            ["tid", "data_address", "cache_level"],
        );
        let own = counts(&sandbox, "load-latency", keys, &fields);
        assert_eq!(own, loads_by_perf(&sandbox, options, period));
    }
    let mut command = sandbox.command("perf");
    let by_level = Ran::of(command.args(["mem", "report", "-f", "--stdio", "--sort=mem"])).ok();
    let report = sandbox.report(&["--event=load-latency", "--by=cache-level"]);
    assert_eq!(report.rows().len(), 4);
    for row in report.rows() {
        let share =
            report.figure(row, "count") as f64 / report.0["events"][0]["count"].as_f64().unwrap();
        let (share, level) = (
            format!("{:.2}%", 100.0 * share),
            row["cache_level"].as_str().unwrap(),
        );
        let mut lines = by_level.stdout.lines();
        assert!(
            lines.any(|it| it.contains(&share) && it.contains(level)),
            "{level} {share} {}",
            by_level.stdout
        );
    }
}

#[test]
#[ignore = "needs perf"]
fn perfs_registers_give_addresses_when_asked() {
    let sandbox = sandbox!();
    sandbox.build("data", &[]);
    let record = "perf record -qNo perf.data -e cpu-clock -F 2000 --call-graph dwarf,512 ./data sharing 0.015";
    sandbox.shell(record).ok();
    let bytes = std::fs::read(sandbox.path("perf.data")).unwrap();
    import(&sandbox, &bytes, &[]).ok();
    assert!(sandbox.report(&[]).0["data_addresses"].is_null());
    import(&sandbox, &bytes, &["--data"]).ok().says("(decoded)");
    let report = sandbox.report(&["--by=data", "--data=packed.second"]);
    assert!(report.samples() > 0 && report.rows().len() == 1);
}
