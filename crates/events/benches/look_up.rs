//! `cargo bench -p pitot-events [-- TABLES]`: a look-up from a cold catalogue stays under 50 ms.
//! `TABLES` is a copy of intel/perfmon, which adds the cases that read tables on disk.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::hint::black_box;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use pitot_events::Catalogue;

const LOOK_UP: Duration = Duration::from_millis(50);
/// Less than it takes to unpack the smallest table.
const GENERIC: Duration = Duration::from_micros(500);

fn main() -> ExitCode {
    let tables = std::env::args()
        .skip(1)
        .find(|arg| !arg.starts_with('-'))
        .map(PathBuf::from);
    let mut cases = vec![
        ("", "cpu-clock,page-faults", None, GENERIC),
        ("Sandy Bridge-EP", "INST_RETIRED.ANY", None, LOOK_UP),
        (
            "Sandy Bridge-EP",
            "OFFCORE_RESPONSE.DEMAND_RFO.LLC_MISS.REMOTE_HITM",
            None,
            LOOK_UP,
        ),
        ("Sandy Bridge-EP", "SNOOP_RESPONSE.HIT", None, LOOK_UP),
        ("Skylake-SP", "UNC_M_CAS_COUNT.RD", None, LOOK_UP),
        ("Skylake-SP", "UNC_M_CAS_COUNT.WRONG", None, LOOK_UP),
        ("Ice Lake-SP", "L2_RQSTS.ALL_RFO", None, LOOK_UP),
    ];
    if tables.is_some() {
        cases.push(("", "cycles,cpu-clock", tables.clone(), LOOK_UP / 25));
        cases.push((
            "Sapphire Rapids",
            "OCR.DEMAND_DATA_RD.L3_MISS",
            tables.clone(),
            LOOK_UP,
        ));
        cases.push(("Sapphire Rapids", "NO_SUCH.EVENT", tables, LOOK_UP));
    }
    let mut status = ExitCode::SUCCESS;
    for (cpu, name, tables, limit) in cases {
        let once = || {
            let start = Instant::now();
            let catalogue = Catalogue::for_cpu(cpu.parse().ok(), tables.clone());
            black_box(catalogue.resolve_all(&[name.to_owned()], &[]));
            start.elapsed()
        };
        let mut times: Vec<Duration> = (0..21).map(|_| once()).collect();
        times.sort();
        let (median, source) = (
            times[10],
            if tables.is_some() {
                "on disk"
            } else {
                "built in"
            },
        );
        let verdict = if median <= limit { "" } else { "  TOO SLOW" };
        println!(
            "{:7.3} ms  {source:8}  {cpu:16} {name}{verdict}",
            median.as_secs_f64() * 1e3
        );
        if median > limit {
            status = ExitCode::FAILURE;
        }
    }
    status
}
