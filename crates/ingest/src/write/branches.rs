//! Writes a sample's branch stack as samples of their own, each at its branch.

use pitot_result::{Cell, Sample};
use pitot_unwind::Frame;

use super::writer::Writer;
use crate::decode::branches::{Branch, branches};
use crate::order::module_table::KERNEL;
use crate::order::sequencer::PlacedSample;
use crate::unwind::worker::user_frame;

impl Writer {
    pub(super) fn write_branches(&mut self, placed: &PlacedSample) {
        let (sample, space) = (&placed.sample, &*placed.context.space);
        let Some(quirks) = self.quirks.get(sample.event as usize) else {
            return;
        };
        let Some(events) = quirks.branches else {
            return;
        };
        let is_kernels = |address: u64| address >> 63 == 1;
        let mut all = Vec::from_iter(branches(sample.branches.of(placed.sample.bytes())));
        // The return from the kernel ends in user mode, so the hardware may note it.
        all.retain(|branch| !(quirks.is_user_only && is_kernels(branch.from)));
        all.sort_unstable();
        let place = |branch: &Branch| (branch.from, branch.to, branch.run_start);
        for alike in all.chunk_by(|a, b| place(a) == place(b)) {
            let (from, to, run_start) = place(&alike[0]);
            let frame = match is_kernels(from) {
                true => Frame {
                    module: KERNEL,
                    address: from,
                },
                false => user_frame(space, from),
            };
            let beside = |address: Option<u64>| {
                let own = user_frame(space, address?);
                (own.module == frame.module && own.module != Frame::UNMAPPED).then_some(own.address)
            };
            let cells = [to, run_start.filter(|_| events.has_every_kind)].map(beside);
            let (log, count) = (&mut self.written.log, alike.len() as u64);
            let stack = self.interner.branch(log, frame, count, space);
            let mut write = |event: u32, period: u64, cells: &[Cell]| {
                let row = Sample {
                    event,
                    thread: placed.context.thread,
                    time_us: placed.time.saturating_sub(self.start_ns) / 1000,
                    cpu: sample.cpu,
                    period: period * u64::from(sample.weight()),
                    stack,
                };
                log.add_sample_with(row, cells);
                self.written.samples[event as usize] += 1;
            };
            write(events.all, count, &cells);
            let missed = alike.iter().filter(|it| it.is_mispredicted == Some(true));
            if let (Some(event), missed @ 1..) = (events.mispredicted, missed.count()) {
                write(event, missed as u64, &[]);
            }
        }
    }
}
