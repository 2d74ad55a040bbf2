//! The tables of distinct values that most formats have.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub(crate) type Interner<T> = IndexSet<T, FxBuildHasher>;

/// Gives the value's position.
pub(crate) fn intern<T: Hash + Eq>(table: &mut Interner<T>, value: T) -> usize {
    table.insert_full(value).0
}
