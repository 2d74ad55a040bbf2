//! What language runtimes are asked for. Only `--python` changes the program's environment, and
//! the maps that Python writes because of that are removed.

use std::ffi::OsStr;
use std::fs;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use pitot_result::{Recipe, Scope};

use crate::host;
use crate::launch::Environment;

/// The switches in a recipe's `runtime_flags`.
pub const NO_RUNTIME_OPTIONS: &str = "no-runtime-options";
pub const PYTHON_FRAMES: &str = "python";

const PYTHON_VARIABLE: &str = "PYTHONPERFSUPPORT";
/// Python reads it as 1. The spelling tells pitot's request from a script's own.
const PYTHON_VALUE: &str = "001";
/// Files are stamped by a clock that lags by up to a tick.
const LONGEST_TICK: Duration = Duration::from_millis(10);

/// Dropping it removes the maps.
pub(crate) struct Runtimes {
    /// What a sampled program gets in addition to its user's environment.
    pub variables: Environment,
    /// A JVM that pitot did not launch is never changed.
    pub sets_jvm_flag: bool,
    started: SystemTime,
    /// The processes that were seen to write a map only because pitot asked.
    asked: Mutex<Vec<u32>>,
}

impl Runtimes {
    pub fn new(recipe: &Recipe, environment: &Environment) -> Self {
        let has = |flag| recipe.runtime_flags.iter().any(|given| given == flag);
        let own = environment.get(OsStr::new(PYTHON_VARIABLE));
        let asks_python = has(PYTHON_FRAMES) && own.is_none_or(|own| own.is_empty() || own == "0");
        let variable = asks_python.then(|| (PYTHON_VARIABLE.into(), PYTHON_VALUE.into()));
        Self {
            variables: variable.into_iter().collect(),
            sets_jvm_flag: recipe.scope == Scope::Program && !has(NO_RUNTIME_OPTIONS),
            started: SystemTime::now() - LONGEST_TICK,
            asked: Mutex::default(),
        }
    }

    /// Notes a process that generates code.
    pub fn watch(&self, pid: u32) {
        if self.variables.is_empty() {
            return;
        }
        let words = |name| {
            let bytes = fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default();
            Vec::from_iter(
                String::from_utf8_lossy(&bytes)
                    .split('\0')
                    .map(String::from),
            )
        };
        let is_own_choice = |word: &String| word == "perf" || word.ends_with("Xperf");
        // In a container the map has another number, and goes with the container.
        let ids = host::field(&format!("/proc/{pid}/status"), "NSpid").unwrap_or_default();
        // The environment is read last: a process that has it was alive for the other answers.
        if !ids.contains(char::is_whitespace)
            && !words("cmdline").iter().any(is_own_choice)
            && words("environ").contains(&format!("{PYTHON_VARIABLE}={PYTHON_VALUE}"))
        {
            (self.asked.lock().unwrap_or_else(PoisonError::into_inner)).push(pid);
        }
    }
}

impl Drop for Runtimes {
    /// What cannot be removed is only litter.
    fn drop(&mut self) {
        let is_pythons =
            |line: &str| (line.splitn(3, ' ').nth(2)).is_some_and(|name| name.starts_with("py::"));
        for pid in self.asked.get_mut().unwrap_or_else(PoisonError::into_inner) {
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
