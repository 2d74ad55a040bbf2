//! Programs whose answer is known, for pitot to check itself against on any machine.

use std::hint::black_box;

use nix::time::ClockId;

use crate::host;
use crate::sys::loops::{branch_on, count_down};

pub const SPLIT_SECONDS: f64 = 1.0;
pub const LOOP_TURNS: u64 = 400_000_000;
pub const COIN_FLIPS: u64 = 10_000_000;
pub const PAGES: u64 = 4000;

/// 60, 30 and 10 % of its CPU time in `known_sixty`, `known_thirty` and `known_ten`.
pub fn split() {
    under_frames(100);
    known_thirty();
    std::thread::scope(|scope| drop(std::thread::Builder::new().spawn_scoped(scope, known_ten)));
}

#[inline(never)]
fn under_frames(depth: u32) {
    match depth {
        0 => known_sixty(),
        _ => under_frames(black_box(depth - 1)),
    }
    black_box(depth);
}

#[inline(never)]
fn known_sixty() {
    spin(0.6);
}

#[inline(never)]
fn known_thirty() {
    spin(0.3);
}

#[inline(never)]
fn known_ten() {
    spin(0.1);
}

#[inline(always)]
fn spin(share: f64) {
    let seconds = || {
        ClockId::CLOCK_THREAD_CPUTIME_ID
            .now()
            .map_or(f64::NAN, |now| {
                now.tv_sec() as f64 + now.tv_nsec() as f64 / 1e9
            })
    };
    let end = seconds() + share * SPLIT_SECONDS;
    while seconds() < end {
        count_down(200_000);
    }
}

/// Three quarters of its turns in `known_long_loop`, and the rest in `known_short_loop`.
pub fn loops() {
    known_long_loop();
    known_short_loop();
}

#[inline(never)]
fn known_long_loop() {
    count_down(LOOP_TURNS / 4 * 3);
}

#[inline(never)]
fn known_short_loop() {
    count_down(LOOP_TURNS / 4);
}

/// No predictor gets more than half of them right.
pub fn coin_flips() {
    let mut state = 1u64;
    for _ in 0..COIN_FLIPS {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        branch_on(state >> 63);
    }
}

/// One fault for each.
pub fn pages() {
    // If this is refused, huge pages may make the count too low, and the check says so.
    let _ = nix::sys::prctl::set_thp_disable(true);
    let mut memory = vec![0u8; PAGES as usize * host::page_size()];
    memory
        .iter_mut()
        .step_by(host::page_size())
        .for_each(|byte| *byte = 1);
    black_box(memory);
}
