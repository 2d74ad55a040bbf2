//! A function that is named after its bytes allocates just so many.

use std::hint::black_box;

#[inline(never)]
fn zeroed_8000000() {
    black_box(vec![0u64; black_box(1_000_000)]);
}

#[inline(never)]
fn collected_4004() {
    black_box((0..black_box(1001u32)).collect::<Vec<_>>());
}

fn main() {
    zeroed_8000000();
    std::thread::spawn(collected_4004).join().unwrap();
}
