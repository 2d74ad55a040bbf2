//! `cargo bench -p pitot-events --bench plan`: 500 events are planned in under a second.
#![allow(
    clippy::print_stdout,
    clippy::unwrap_used,
    reason = "the figures are the output"
)]

use std::process::ExitCode;
use std::time::{Duration, Instant};

use pitot_events::{Catalogue, PlanOptions};

const EVENTS: usize = 500;
const LIMIT: Duration = Duration::from_secs(1);

fn main() -> ExitCode {
    let mut status = ExitCode::SUCCESS;
    for cpu in ["Nehalem-EP", "Sandy Bridge-EP", "Haswell", "Skylake-SP"] {
        let catalogue = Catalogue::for_cpu(cpu.parse().ok(), None);
        let listed = catalogue.search("").unwrap().into_iter();
        let mut names: Vec<String> = listed.map(|listing| listing.name).collect();
        // A fixed order that has nothing to do with the events' families.
        names.sort_by_key(|name| {
            name.bytes()
                .fold(0u32, |h, b| (h ^ u32::from(b)).wrapping_mul(0x0100_0193))
        });
        let mut events = catalogue.resolve_all(&names, &[]).0;
        events.truncate(EVENTS);
        let triples: Vec<Vec<usize>> = (0..events.len() / 6)
            .map(|n| (3 * n..3 * n + 3).collect())
            .collect();
        for together in [&[][..], &triples] {
            let start = Instant::now();
            let options = PlanOptions {
                multi_run: true,
                together,
            };
            let plan = catalogue.plan(&events, options, None).unwrap();
            let time = start.elapsed();
            println!(
                "{:7.1} ms  {cpu:16} {} events, {:2} metrics: {} runs{}",
                time.as_secs_f64() * 1e3,
                events.len(),
                together.len(),
                plan.runs.len(),
                if plan.is_optimal { ", the fewest" } else { "" },
            );
            if time > LIMIT {
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}
