//! CPython with no option. `programs/python/scenes.py` prints the true stack of each of its paths.

use std::collections::BTreeMap;
use std::fs;

use pitot_testing::{Running, Sandbox, User, sandbox};

use crate::jdk::setting;
use crate::stacks::Stacks;

const DEBIAN: &str = "/usr/bin/python3";
const GAP: &str = "[unknown Python frames]";
/// In these, the addresses of the frames tell the callers apart.
const CLEAR_SCENES: &str = "distinct sizes generators coroutines callbacks recursion processes";
const CLEAR_PATHS: [u32; 16] = [
    10, 11, 12, 13, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 35, 36,
];
const HARD_SCENES: &str = "twins lopsided turns threads churn";
/// Twins too, but each has a thread of its own.
const THREAD_PATHS: [u32; 2] = [33, 34];
const TWIN_PATHS: [u32; 2] = [14, 15];

/// With the extension and the script, where any user can read them.
fn prepared(user: User) -> Sandbox {
    let sandbox = sandbox!(user);
    for name in ["scenes.py", "native.c", "embedded.c"] {
        fs::copy(sandbox.source("python").join(name), sandbox.path(name)).unwrap();
    }
    let build = "cc -O2 -shared -fPIC $(/usr/bin/python3-config --includes) native.c -o native.so";
    sandbox.shell(build).ok();
    sandbox
}

#[derive(Default, Debug)]
struct Tally {
    whole: u64,
    gapped: u64,
    wrong: u64,
    /// Of those with a gap or a wrong caller, the ones with the right innermost function.
    anchored: u64,
}

impl Tally {
    fn percent(&self, count: u64) -> f64 {
        let all = self.whole + self.gapped + self.wrong;
        assert!(all > 0, "no samples");
        100.0 * count as f64 / all as f64
    }
}

/// Each path's samples, judged by what Python printed.
struct Paths {
    tallies: BTreeMap<u32, Tally>,
    wrong: Vec<(u64, Vec<String>)>,
}

fn path_of(name: &str) -> Option<u32> {
    name.strip_prefix("path_")?.parse().ok()
}

/// A gap may stand for any frames.
fn fits(shown: &[&str], truth: &[&str]) -> bool {
    match shown.split_first() {
        None => truth.is_empty(),
        Some((&GAP, rest)) => (0..=truth.len()).any(|skipped| fits(rest, &truth[skipped..])),
        Some((first, rest)) => truth.first() == Some(first) && fits(rest, &truth[1..]),
    }
}

impl Paths {
    fn judge(printed: &str, stacks: Vec<(Vec<String>, u64)>) -> Self {
        let lines = printed.lines().map(|line| Vec::from_iter(line.split('\t')));
        let truths =
            BTreeMap::from_iter(lines.filter_map(|it| Some((path_of(it[0])?, it[2..].to_vec()))));
        let is_python = |name: &&str| {
            *name == GAP || name.ends_with(".py") || (name.contains(" <") && name.ends_with('>'))
        };
        let (mut tallies, mut wrong) = (BTreeMap::<u32, Tally>::new(), Vec::new());
        for (stack, samples) in stacks {
            let Some(path) = stack.iter().find_map(|name| path_of(name)) else {
                continue;
            };
            let mut shown = Vec::from_iter(stack.iter().map(String::as_str).filter(is_python));
            shown.dedup_by(|a, b| *a == GAP && *b == GAP);
            let (truth, tally) = (&truths[&path], tallies.entry(path).or_default());
            if shown == *truth {
                tally.whole += samples;
                continue;
            }
            tally.anchored += samples * u64::from(shown.last() == truth.last());
            if fits(&shown, truth) {
                tally.gapped += samples;
            } else {
                tally.wrong += samples;
                wrong.push((samples, stack));
            }
        }
        wrong.sort_unstable_by(|a, b| b.cmp(a));
        wrong.truncate(3);
        Self { tallies, wrong }
    }

    fn sum<'a>(&self, paths: impl IntoIterator<Item = &'a u32>) -> Tally {
        let tallies = paths.into_iter().map(|path| &self.tallies[path]);
        tallies.fold(Tally::default(), |sum, one| Tally {
            whole: sum.whole + one.whole,
            gapped: sum.gapped + one.gapped,
            wrong: sum.wrong + one.wrong,
            anchored: sum.anchored + one.anchored,
        })
    }

    #[track_caller]
    fn assert_seldom_wrong(&self) {
        let all = self.sum(self.tallies.keys());
        assert!(
            all.percent(all.wrong) < 1.0,
            "{:?} {:#?}",
            self.tallies,
            self.wrong
        );
    }

    /// Gaps are left until a few snapshots have seen a path, which is much of so short a run.
    #[track_caller]
    fn assert_mostly_whole(&self, paths: &[u32]) {
        let sum = self.sum(paths);
        assert!(sum.percent(sum.whole) > 80.0, "{:?}", self.tallies);
        assert!(
            sum.percent(sum.whole + sum.anchored) > 97.0,
            "{:?}",
            self.tallies
        );
        let is_seen_whole = |path| self.tallies[path].whole > 0;
        assert!(paths.iter().all(is_seen_whole), "{:?}", self.tallies);
    }
}

fn record(sandbox: &Sandbox, options: &[&str], python: &str, scenes: &str) -> String {
    let command = ["--", python, "scenes.py"]
        .into_iter()
        .chain(scenes.split(' '));
    sandbox
        .record(&[options, &Vec::from_iter(command)].concat())
        .stdout
}

fn assert_scenes(sandbox: &Sandbox, python: &str, seconds: f64) -> Paths {
    let scenes = format!("{seconds} {CLEAR_SCENES} {HARD_SCENES}");
    let printed = record(sandbox, &["--interval", "500us"], python, &scenes);
    let paths = Paths::judge(&printed, sandbox.stacks(&[]));
    paths.assert_seldom_wrong();
    paths.assert_mostly_whole(&CLEAR_PATHS);
    let threads = paths.sum(&THREAD_PATHS);
    assert!(threads.whole > threads.gapped / 2, "{threads:?}");
    assert_lines(sandbox, &printed);
    paths
}

/// The extension's time stands under the line that called it, and that under its caller's line.
fn assert_lines(sandbox: &Sandbox, printed: &str) {
    let script = fs::read_to_string(sandbox.path("scenes.py")).unwrap();
    let line_of = |text| 1 + script.lines().position(|line| line == text).unwrap() as u64;
    assert!(printed.contains(&format!("path_21\t{}\t", line_of("    work(path, CALL)"))));
    for (leaf, function, text) in [
        ("path_20", "produce", "        work(20, CALL)"),
        ("path_21", "produce", "        shared(21)"),
        ("path_22", "generators", "        work(22, CALL)"),
    ] {
        let report = sandbox.report(&["--by", "line", "--function", leaf]);
        let rows = report.rows().iter().filter(|row| !row["line"].is_null());
        let rows = rows.filter(|row| row["function"] == format!("{function} scenes.py"));
        let most = rows.max_by_key(|row| report.figure(row, "total_samples"));
        assert_eq!(most.unwrap()["line"], line_of(text), "{leaf}");
    }
}

fn assert_conda(variable: &str, seconds: f64) -> Paths {
    assert_scenes(&prepared(User::Current), &setting(variable), seconds)
}

#[test]
#[ignore = "needs Python 3.9 and 3.10"]
fn before_3_11_a_sample_shows_every_caller() {
    for variable in ["PITOT_TEST_PYTHON_3_9", "PITOT_TEST_PYTHON_3_10"] {
        assert_conda(variable, 0.08).assert_mostly_whole(&TWIN_PATHS);
    }
}

#[test]
#[ignore = "needs Python 3.12"]
fn stacks_of_3_12_are_whole_or_show_a_gap() {
    assert_conda("PITOT_TEST_PYTHON_3_12", 0.2);
}

#[test]
#[ignore = "needs Python 3.13"]
fn stacks_of_3_13_are_whole_or_show_a_gap() {
    assert_conda("PITOT_TEST_PYTHON", 0.2);
}

#[test]
#[ignore = "needs Python 3.14"]
fn stacks_of_3_14_are_whole_or_show_a_gap() {
    assert_conda("PITOT_TEST_PYTHON_3_14", 0.2);
}

#[test]
#[ignore = "needs Debian's Python"]
fn a_stripped_python_needs_no_root() {
    // Without priority, snapshots come less often on a busy machine.
    assert_scenes(&prepared(User::Unprivileged), DEBIAN, 0.35);
}

#[test]
#[ignore = "needs Debian's Python"]
fn a_shared_python_is_attached_to() {
    let sandbox = prepared(User::Current);
    let flags = "$(/usr/bin/python3-config --includes --ldflags --embed)";
    sandbox
        .shell(&format!("cc embedded.c {flags} -o embedded"))
        .ok();
    let mut command = sandbox.command(sandbox.path("embedded"));
    let python = Running::start(
        command
            .args(["scenes.py", "0", "forever"])
            .env("PYTHONHOME", "/usr"),
    );
    python.wait_for("path_11");
    sandbox.record(&["-p", &python.pid().to_string(), "--duration", "1s"]);
    let paths = Paths::judge(&python.stdout(), sandbox.stacks(&[]));
    paths.assert_seldom_wrong();
    paths.assert_mostly_whole(&[10, 11]);
}

#[test]
#[ignore = "needs Debian's Python"]
fn functions_with_the_same_bytecode_get_their_shares() {
    let sandbox = prepared(User::Current);
    let printed = record(&sandbox, &["--interval", "200us"], DEBIAN, "1 arithmetic");
    let truth: f64 = printed
        .trim()
        .strip_prefix("solve\t")
        .unwrap()
        .parse()
        .unwrap();
    let stacks = Stacks(sandbox.stacks(&[]));
    let [solve, assemble] = ["solve", "assemble"]
        .map(|name| stacks.holding(&["arithmetic scenes.py", &format!("{name} scenes.py")]) as f64);
    let share = 100.0 * solve / (solve + assemble);
    assert!((share - truth).abs() < 3.0, "{share} for {truth}");
}

#[test]
#[ignore = "needs Debian's Python"]
fn blocked_threads_have_python_frames_and_name_the_gil() {
    let sandbox = prepared(User::Unprivileged);
    let printed = record(&sandbox, &["--waits"], DEBIAN, "0.6 waits threads");
    let mut stacks = sandbox.stacks(&["-e", "wait-time"]);
    stacks.retain(|(stack, _)| {
        stack
            .iter()
            .any(|name| name == "path_37" || name == "path_38")
    });
    Paths::judge(&printed, stacks).assert_mostly_whole(&[37]);
    let objects = sandbox.report(&["-e", "wait-time", "--by", "object"]);
    assert!(
        objects.sum("object", "GIL", "count") > 300_000_000,
        "{}",
        objects.0
    );
}

#[test]
#[ignore = "needs Python 3.12 to 3.14"]
fn a_wait_has_its_frames_whichever_registers_hold_them() {
    let sandbox = prepared(User::Current);
    for suffix in ["_3_12", "", "_3_14"] {
        let python = setting(&format!("PITOT_TEST_PYTHON{suffix}"));
        record(&sandbox, &["--waits"], &python, "0.15 stalls");
        let stacks = Stacks(sandbox.stacks(&["-e", "wait-time"]));
        for function in ["rest scenes.py", "reap scenes.py"] {
            let path = ["<module> scenes.py", "stalls scenes.py", function];
            assert!(stacks.holding(&path) > 0, "{python}: {stacks:?}");
        }
    }
}

#[test]
#[ignore = "needs Python 3.13"]
fn trampolines_close_the_gaps() {
    let (sandbox, python) = (prepared(User::Current), setting("PITOT_TEST_PYTHON"));
    let printed = record(&sandbox, &["--python"], &python, "0.2 twins callbacks");
    let paths = Paths::judge(&printed, sandbox.stacks(&[]));
    paths.assert_seldom_wrong();
    paths.assert_mostly_whole(&TWIN_PATHS);
}

#[test]
#[ignore = "needs Debian's Python and a free-threaded one"]
fn missing_frames_are_explained() {
    let sandbox = prepared(User::Current);
    let codes = || sandbox.report(&[]).0["diagnostics"].to_string();
    record(&sandbox, &[], DEBIAN, "0.2 twins");
    assert!(codes().contains("callers-unknown"), "{}", codes());
    let python = setting("PITOT_TEST_PYTHON_FREE_THREADED");
    sandbox.record(&["--", &python, "-c", "for _ in range(5_000_000): pass"]);
    assert!(codes().contains("free-threaded build"), "{}", codes());
    assert_eq!(
        sandbox
            .report(&[])
            .sum("module", "[python]", "total_samples"),
        0
    );
}
