//! Exact answers for what every output rests on. They are quick, so that `tools/mutants` can run
//! them once for each fault that it plants.

mod attribution;
mod call_tree;
mod diff;
mod scaling;

use std::path::Path;

use pitot_result::StoredResult;

use crate::{Filter, Key, Profile, Query};

fn load(result: &Path, filter: &Filter, keys: &[Key]) -> Profile {
    let query = Query {
        filter,
        keys,
        recover_names: &|_| {},
    };
    Profile::load(&StoredResult::open(result).unwrap(), &query).unwrap()
}

/// All of the result that `write` makes, by function.
fn profile_of(write: impl FnOnce(&Path)) -> Profile {
    let directory = tempfile::tempdir().unwrap();
    let result = directory.path().join("r");
    write(&result);
    load(&result, &Filter::default(), &[Key::FUNCTION])
}
