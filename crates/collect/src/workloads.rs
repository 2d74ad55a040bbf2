//! Programs whose answer is known, for pitot to check itself against on any machine.

use std::hint::black_box;

use nix::time::ClockId;

use crate::host;
pub use crate::host::first_allowed_of;
use crate::sys::loops;

pub const SPLIT_SECONDS: f64 = 1.0;
pub const LOOP_TURNS: u64 = 100_000_000;
/// Long enough for many events to take many turns on the counters.
pub const LONG_LOOP_TURNS: u64 = 400_000_000;
pub const COIN_FLIPS: u64 = 10_000_000;
pub const PAGES: u64 = 4000;
/// The stack that [`tiny_calls`] runs under, from the leaf.
pub const TINY_CALLS: [&str; 3] = ["known_tiny", "known_caller", "tiny_calls"];

/// So that a workload keeps to one kind of core. If that is refused, it runs where it may.
pub fn stay_on(cpu: Option<u32>) {
    let cpu = cpu.or_else(|| Some(nix::sched::sched_getcpu().ok()? as u32));
    let _ = cpu.and_then(|cpu| host::bind_to(&[cpu]));
}

/// 60, 30 and 10 % of its CPU time in `known_sixty`, `known_thirty` and `known_ten`.
pub fn split_time() {
    split(spin);
}

/// The same split of its turns, and so of its cycles, however the clock's speed changes.
pub fn split_work() {
    split(work);
}

type Burn = fn(share: f64);

fn split(burn: Burn) {
    under_frames(100, burn);
    known_thirty(burn);
    std::thread::scope(|scope| {
        drop(std::thread::Builder::new().spawn_scoped(scope, || known_ten(burn)))
    });
}

#[inline(never)]
fn under_frames(depth: u32, burn: Burn) {
    match depth {
        0 => known_sixty(burn),
        _ => under_frames(black_box(depth - 1), burn),
    }
    black_box(depth);
}

// `black_box` keeps each call from becoming a jump, which would leave no frame.
#[inline(never)]
fn known_sixty(burn: Burn) {
    burn(0.6);
    black_box(());
}

#[inline(never)]
fn known_thirty(burn: Burn) {
    burn(0.3);
    black_box(());
}

#[inline(never)]
fn known_ten(burn: Burn) {
    burn(0.1);
    black_box(());
}

#[inline(never)]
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
        loops::add_in_a_chain(12_000);
    }
}

#[inline(never)]
fn work(share: f64) {
    loops::add_in_a_chain((share * 10e6) as u64);
}

/// Three quarters of its turns in `known_long_loop`, and the rest in `known_short_loop`.
pub fn loops(turns: u64) {
    known_long_loop(turns);
    known_short_loop(turns);
}

#[inline(never)]
fn known_long_loop(turns: u64) {
    loops::count_down(turns / 4 * 3);
}

#[inline(never)]
fn known_short_loop(turns: u64) {
    loops::count_down(turns / 4);
}

/// Half of its user-mode instructions come in bursts, in `known_burst`. The rest trickle between system calls.
pub fn bursts() {
    const ROUNDS: u64 = 10_000;
    for _ in 0..20 {
        known_burst(ROUNDS * 1005 / 2);
        loops::count_down_between_system_calls(ROUNDS);
    }
}

#[inline(never)]
fn known_burst(turns: u64) {
    loops::count_down(turns);
}

/// First a loop of calls, pushes, pops and returns. Then `known_heavy` and `known_light` take turns to
/// call `known_shared`, for which the second is a small part of the work.
#[inline(never)]
pub fn tiny_calls() {
    known_caller();
    for _ in 0..500_000 {
        known_heavy();
        known_light();
    }
}

#[inline(never)]
fn known_heavy() {
    known_shared(black_box(true));
    black_box(());
}

#[inline(never)]
fn known_light() {
    known_shared(black_box(false));
    black_box(());
}

#[inline(never)]
fn known_shared(is_heavy: bool) {
    if is_heavy {
        loops::add_in_a_chain(5);
    }
}

#[inline(never)]
fn known_caller() {
    let mut left = black_box(5_000_000u32);
    while left > 0 {
        known_tiny();
        left -= 1;
    }
}

#[inline(never)]
fn known_tiny() {
    loops::use_a_saved_register();
}

/// No predictor gets more than half of them right.
pub fn coin_flips() {
    loops::flip_coins(COIN_FLIPS);
}

/// One instruction retires in each cycle, and the rest of the core waits for it.
pub fn chain() {
    loops::add_in_a_chain(10_000_000);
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
