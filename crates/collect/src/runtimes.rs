//! Asks language runtimes, through the environment, to describe their code, and removes the
//! files that they write because of that.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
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

/// Plain `--perf-basic-prof` would also leave a log in the program's working directory.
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

/// Dropping it removes the maps.
pub(crate) struct Runtimes {
    requests: Vec<&'static Request>,
    /// What a sampled program gets in addition to its user's environment.
    pub variables: Environment,
    /// Each with the marks of the runtimes that would write it only because they were asked.
    maps: Mutex<Vec<(String, Vec<&'static str>)>>,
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
            maps: Mutex::default(),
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
            let mut maps = self.maps.lock().unwrap_or_else(PoisonError::into_inner);
            maps.push((format!("/tmp/perf-{pid}.map"), marks));
        }
    }
}

impl Request {
    fn is_chosen_in(&self, text: &str) -> bool {
        self.own_choices.iter().any(|choice| text.contains(choice))
    }
}

impl Drop for Runtimes {
    fn drop(&mut self) {
        for (path, marks) in self.maps.get_mut().unwrap_or_else(PoisonError::into_inner) {
            let mut start = Vec::new();
            let file = File::options()
                .read(true)
                .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
                .open(&path);
            let is_read = file
                .and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start))
                .is_ok();
            let start = String::from_utf8_lossy(&start);
            if is_read && marks.iter().any(|mark| start.contains(mark)) {
                // It is only litter.
                let _ = fs::remove_file(path);
            }
        }
    }
}
