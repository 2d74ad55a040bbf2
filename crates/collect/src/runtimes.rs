//! Asks language runtimes, through the environment, to describe their code, and removes the
//! files that they write because of that.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::host;
use crate::launch::Environment;

/// The switches in a recipe's `runtime_flags`.
pub const NO_RUNTIME_OPTIONS: &str = "no-runtime-options";
pub const PYTHON_FRAMES: &str = "python";

/// Enough of a map to tell which runtime wrote it.
const SNIFFED_BYTES: u64 = 64 << 10;

struct Request {
    variable: &'static str,
    options: &'static str,
    /// Options that show the user to have made this choice already.
    own_choices: &'static [&'static str],
    /// What shows a `/tmp/perf-PID.map` to be this runtime's.
    map_marks: &'static [&'static str],
}

const JAVA: Request = Request {
    variable: "JAVA_TOOL_OPTIONS",
    options: "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
    own_choices: &["DebugNonSafepoints"],
    map_marks: &[],
};

/// With plain `--perf-basic-prof`, older releases too would write a log in the working directory.
const NODE: Request = Request {
    variable: "NODE_OPTIONS",
    options: "--perf-basic-prof-only-functions --interpreted-frames-native-stack",
    own_choices: &["--perf-basic-prof", "--perf_basic_prof", "--jitless"],
    map_marks: &[" node:", " internal/", " Builtin:"],
};

const PYTHON: Request = Request {
    variable: "PYTHONPERFSUPPORT",
    options: "1",
    own_choices: &["-Xperf", "-X\0perf"],
    map_marks: &[" py::"],
};

/// Dropping it removes the files.
pub(crate) struct Runtimes {
    requests: Vec<&'static Request>,
    /// What a sampled program gets in addition to its user's environment.
    pub variables: Environment,
    watched: Mutex<Vec<Watched>>,
}

/// A process that may write files only because it was asked to.
struct Watched {
    pid: u32,
    map_marks: Vec<&'static str>,
    directory: PathBuf,
}

impl Runtimes {
    pub fn new(flags: &[String], command: &[OsString], environment: &Environment) -> Self {
        let has = |flag| flags.iter().any(|given| given == flag);
        let own_value = |request: &Request| {
            let value = environment.get(OsStr::new(request.variable));
            value.filter(|value| !value.is_empty()).cloned()
        };
        let arguments = command.join(OsStr::new("\0"));
        let is_open = |request: &&Request| {
            let said = [own_value(request).unwrap_or_default(), arguments.clone()];
            !command.is_empty()
                && !said
                    .iter()
                    .any(|text| request.is_chosen_in(&text.to_string_lossy()))
        };
        let mut requests = match has(NO_RUNTIME_OPTIONS) {
            true => Vec::new(),
            // A recent V8 writes its log to the program's stdout if it cannot create it here.
            false if tempfile::tempfile_in(".").is_err() => vec![&JAVA],
            false => vec![&JAVA, &NODE],
        };
        let is_python_off = own_value(&PYTHON).is_none_or(|value| value == "0");
        requests.extend((has(PYTHON_FRAMES) && is_python_off).then_some(&PYTHON));
        requests.retain(is_open);
        let variable = |request: &&Request| {
            let own = own_value(request).filter(|_| request.variable != PYTHON.variable);
            let words: Vec<OsString> = own.into_iter().chain([request.options.into()]).collect();
            (request.variable.into(), words.join(OsStr::new(" ")))
        };
        Self {
            variables: requests.iter().map(variable).collect(),
            requests,
            watched: Mutex::default(),
        }
    }

    /// Notes a process that generates code. One that has ended `may_be_launched`, or a stranger.
    pub fn watch(&self, pid: u32, may_be_launched: bool) {
        let read = |name| {
            let bytes = fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let (environment, arguments) = (read("environ"), read("cmdline"));
        let was_asked = |request: &&&Request| {
            let value = (environment.split('\0'))
                .find_map(|entry| entry.strip_prefix(request.variable)?.strip_prefix('='));
            match value.and_then(|value| value.split_once(request.options)) {
                Some((before, after)) => ![before, after, &arguments]
                    .iter()
                    .any(|text| request.is_chosen_in(text)),
                None => environment.is_empty() && may_be_launched,
            }
        };
        let asked = self.requests.iter().filter(was_asked);
        let marks: Vec<_> = asked
            .flat_map(|request| request.map_marks)
            .copied()
            .collect();
        // In a container the map has another number, and goes with the container.
        let ids = host::field(&format!("/proc/{pid}/status"), "NSpid").unwrap_or_default();
        if !marks.is_empty() && !ids.contains(char::is_whitespace) {
            let mut watched = self.watched.lock().unwrap_or_else(PoisonError::into_inner);
            watched.push(Watched {
                pid,
                map_marks: marks,
                directory: fs::read_link(format!("/proc/{pid}/cwd")).unwrap_or(".".into()),
            });
        }
    }
}

impl Request {
    fn is_chosen_in(&self, text: &str) -> bool {
        self.own_choices.iter().any(|choice| text.contains(choice))
    }
}

impl Drop for Runtimes {
    /// What cannot be removed is only litter.
    fn drop(&mut self) {
        let mut writers = BTreeMap::<&Path, BTreeSet<u32>>::new();
        for process in self
            .watched
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
        {
            let map = PathBuf::from(format!("/tmp/perf-{}.map", process.pid));
            let start = start_of(&map);
            if process.map_marks.iter().any(|mark| start.contains(mark)) {
                let _ = fs::remove_file(map);
                writers
                    .entry(&process.directory)
                    .or_default()
                    .insert(process.pid);
            }
        }
        for (directory, pids) in writers {
            for file in fs::read_dir(directory).into_iter().flatten().flatten() {
                let is_caused =
                    v8_log_writer(&file.file_name()).is_some_and(|pid| pids.contains(&pid));
                // A log with code in it is from the user's own `--prof` or `--log-code`.
                if is_caused && !start_of(&file.path()).contains("\ncode-creation,") {
                    let _ = fs::remove_file(file.path());
                }
            }
        }
    }
}

/// The process id in `isolate-ADDRESS-PID-v8.log`.
fn v8_log_writer(name: &OsStr) -> Option<u32> {
    let middle = name
        .to_str()?
        .strip_prefix("isolate-0x")?
        .strip_suffix("-v8.log")?;
    middle.split_once('-')?.1.parse().ok()
}

/// Empty if it cannot be read.
fn start_of(path: &Path) -> String {
    let mut start = Vec::new();
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    if let Ok(file) = File::options().read(true).custom_flags(flags).open(path) {
        let _ = file.take(SNIFFED_BYTES).read_to_end(&mut start);
    }
    String::from_utf8_lossy(&start).into_owned()
}
