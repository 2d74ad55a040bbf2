//! `pitot selftest`

use pitot_collect::workloads;
use pitot_report::problem::Problem;

use crate::arguments::collection::{Selftest, Workload};

pub fn run(args: &Selftest) -> Result<u8, Problem> {
    let Some(workload) = args.workload else {
        return pitot_machine::selftest::run(args.format).map(|()| 0);
    };
    workloads::stay_on(args.on_cpu);
    match workload {
        Workload::Nothing => {}
        Workload::SplitTime => workloads::split_time(),
        Workload::SplitWork => workloads::split_work(),
        Workload::Loops => workloads::loops(workloads::LOOP_TURNS),
        Workload::LongLoops => workloads::loops(workloads::LONG_LOOP_TURNS),
        Workload::Bursts => workloads::bursts(),
        Workload::TinyCalls => workloads::tiny_calls(),
        Workload::Chain => workloads::chain(),
        Workload::CoinFlips => workloads::coin_flips(),
        Workload::Pages => workloads::pages(),
    }
    Ok(0)
}
