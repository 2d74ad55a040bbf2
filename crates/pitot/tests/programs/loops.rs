//! Every instruction that controls the loop is inlined from the standard library.

#[no_mangle]
pub fn loops_gather(values: &[u64], order: &[usize], count: usize) -> u64 {
    let mut sum = 0;
    for position in 0..count { // range
        sum = sum * 31 + values[order[position]];
    }
    sum
}
