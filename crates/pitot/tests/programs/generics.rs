//! Keeps `rustc -O` busy for about three seconds.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;

fn exercise<T: Clone + Ord + Hash + Debug>(make: impl Fn(usize) -> T) {
    let mut items: Vec<T> = (0..std::env::args().count() * 9).map(make).collect();
    items.sort();
    let mut tree: BTreeMap<T, usize> = items.iter().cloned().zip(0..).collect();
    let table: HashMap<T, VecDeque<usize>> = tree.iter().map(|(key, &at)| (key.clone(), (0..at).collect())).collect();
    tree.retain(|key, _| table[key].len() % 2 == 0);
    println!("{tree:?} {table:?} {:?}", items.into_iter().collect::<BTreeSet<T>>());
}

fn main() {
    exercise(|n| n.to_string());
    exercise(|n| (n as u16, vec![n]));
}
