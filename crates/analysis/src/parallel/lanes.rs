//! Tells how many workers some threads make: one that starts after another's end takes its place.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// In seconds.
const MAX_OVERLAP: f64 = 0.01;

/// Gives each life its lane, counted from 0.
pub(super) fn assign(lives: &[Range<f64>]) -> Vec<usize> {
    // The times of short waits are rough, and must not make neighbours overlap.
    let middle = |life: &Range<f64>| {
        let margin = ((life.end - life.start) / 10.0).min(MAX_OVERLAP);
        life.start + margin..life.end - margin
    };
    let lives = Vec::from_iter(lives.iter().map(middle));
    let mut order = Vec::from_iter(0..lives.len());
    order.sort_by(|&a, &b| lives[a].start.total_cmp(&lives[b].start));
    let (mut lanes, mut ends) = (vec![0; lives.len()], BinaryHeap::new());
    let nanoseconds = |seconds: f64| (seconds * 1e9) as u64;
    for at in order {
        lanes[at] = match ends.peek() {
            Some(&Reverse((end, lane))) if end < nanoseconds(lives[at].start) => {
                ends.pop();
                lane
            }
            _ => ends.len(),
        };
        ends.push(Reverse((nanoseconds(lives[at].end), lanes[at])));
    }
    lanes
}

/// The time for which any of them lasts.
pub(super) fn covered(mut lives: Vec<Range<f64>>) -> f64 {
    lives.sort_by(|a, b| a.start.total_cmp(&b.start));
    let add = |(sum, reached): (f64, f64), life: Range<f64>| {
        (
            sum + (life.end - life.start.max(reached)).max(0.0),
            reached.max(life.end),
        )
    };
    lives.into_iter().fold((0.0, 0.0), add).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_rounds_of_two_threads_are_two_workers() {
        let lives = [0.0..1.0, 3.0..4.0, 0.5..2.0, 3.0..5.0];
        assert_eq!(assign(&lives), [0, 0, 1, 1]);
        assert_eq!(covered(lives.into()), 4.0);
        assert_eq!(assign(&[0.0..10.0, 0.1..0.5, 9.5..9.9]), [0, 1, 1]);
    }
}
