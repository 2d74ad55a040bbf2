//! Asks Python for a perf map, and removes the maps that it wrote only because of that.

use std::ffi::OsStr;
use std::fs;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use crate::setup::{Environment, PYTHON_FRAMES, Setup};
use crate::state::lock;

const VARIABLE: &str = "PYTHONPERFSUPPORT";
/// Python reads it as 1. The spelling tells pitot's request from a script's own.
const VALUE: &str = "001";
/// Files are stamped by a clock that lags by up to a tick.
const MAX_TICK: Duration = Duration::from_millis(10);

/// Dropping it removes them.
struct Maps {
    started: SystemTime,
    /// The processes that were seen to write a map only because pitot asked.
    asked: Mutex<Vec<u32>>,
}

pub(super) fn prepare(setup: &mut Setup, environment: &Environment) {
    let own = environment.get(OsStr::new(VARIABLE));
    if setup.has(PYTHON_FRAMES) && own.is_none_or(|own| own.is_empty() || own == "0") {
        setup.variables.insert(VARIABLE.into(), VALUE.into());
        // This notes the time.
        setup.state.get::<Maps>();
    }
}

/// Notes a process that generates code.
pub(super) fn watch(setup: &Setup, pid: u32) {
    let words = |name| {
        let bytes = fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        Vec::from_iter(text.split('\0').map(String::from))
    };
    let is_own_choice = |word: &String| word == "perf" || word.ends_with("Xperf");
    // The environment is read last: a process that has it was alive for the other answers.
    if setup.variables.contains_key(OsStr::new(VARIABLE))
        && !words("cmdline").iter().any(is_own_choice)
        && words("environ").contains(&format!("{VARIABLE}={VALUE}"))
    {
        lock(&setup.state.get::<Maps>().asked).push(pid);
    }
}

impl Default for Maps {
    fn default() -> Self {
        Self {
            started: SystemTime::now() - MAX_TICK,
            asked: Mutex::default(),
        }
    }
}

impl Drop for Maps {
    /// What cannot be removed is only litter.
    fn drop(&mut self) {
        let is_pythons =
            |line: &str| (line.splitn(3, ' ').nth(2)).is_some_and(|name| name.starts_with("py::"));
        for pid in &*lock(&self.asked) {
            let map = format!("/tmp/perf-{pid}.map");
            // Python appends to the map of an earlier process that had its id.
            let is_new = fs::symlink_metadata(&map).is_ok_and(|file| {
                file.is_file() && file.created().is_ok_and(|time| time >= self.started)
            });
            if is_new && fs::read_to_string(&map).is_ok_and(|text| text.lines().all(is_pythons)) {
                let _ = fs::remove_file(map);
            }
        }
    }
}
