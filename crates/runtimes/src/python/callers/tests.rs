use std::hash::{DefaultHasher, Hash, Hasher};

use super::*;
use crate::python::snapshot::SeenFrame;

const MOMENTS: u64 = 20_000;
/// How many moments of snapshots follow a sample by the time that it is unwound.
const LAG: u64 = 40;

fn chance(moment: u64) -> f64 {
    let mut hasher = DefaultHasher::new();
    moment.hash(&mut hasher);
    hasher.finish() as f64 / u64::MAX as f64
}

/// Its functions are letters. All frames are of one size, except that of `w`.
struct Program {
    codes: Vec<Arc<Code>>,
    history: History,
    starts: Starts,
}

impl Program {
    fn new() -> Self {
        let code = |name: char| Code::plain(&name.to_string(), if name == 'w' { 104 } else { 96 });
        Self {
            codes: ('a'..='z').map(|name| Arc::new(code(name))).collect(),
            history: History::default(),
            starts: Starts::default(),
        }
    }

    /// `path` is outermost first. Each thread has called into C from `z`.
    fn runs(&self, thread: u64, path: &str) -> [SeenRun; 2] {
        let mut end = thread << 20;
        let mut frames = Vec::from_iter("z".bytes().chain(path.bytes()).map(|name| {
            let (code, address) = (self.codes[usize::from(name - b'a')].clone(), end);
            end += code.stack_bytes();
            SeenFrame {
                code,
                address,
                instruction: 0,
            }
        }));
        frames.reverse();
        let outer = frames.split_off(path.len());
        [frames, outer].map(|frames| SeenRun {
            entry: thread,
            frames,
        })
    }

    fn snapshot(&mut self, time: u64, thread: u64, path: &str) {
        self.history.add(time, &self.runs(thread, path), false);
    }

    /// With `?` for a gap.
    fn sample(&mut self, time: u64, thread: u64, path: &str) -> String {
        let [top, outer] = self.runs(thread, path).map(|mut run| run.frames.remove(0));
        let (origin, base) = Origin::of(thread, Some((&outer.code, outer.address)));
        let inquiry = Inquiry {
            history: &self.history,
            origin,
            base,
            time,
            inlines_generators: true,
        };
        let innermost = Call::from((&top.code, None));
        let calls = inquiry.calls(Some(&innermost), Some(top.address - base), &mut self.starts);
        let names = calls
            .iter()
            .rev()
            .map(|it| it.as_ref().map_or("?", |it| &it.code.identity.function));
        names.collect()
    }
}

/// `m` calls `l` through `a` or another function. Snapshots are at the even moments, and samples
/// at the odd ones. Gives the percentages that are whole and that are wrong.
fn outcome(other: &str, is_other: impl Fn(u64) -> bool) -> (f64, f64) {
    let path_at = |moment| if is_other(moment) { other } else { "mal" };
    let (mut program, mut whole, mut wrong) = (Program::new(), 0, 0);
    for time in (1..MOMENTS).step_by(2) {
        program.snapshot(time + LAG - 1, 1, path_at(time + LAG - 1));
        match &*program.sample(time, 1, path_at(time)) {
            shown if shown == path_at(time) => whole += 1,
            "m?l" | "?l" => {}
            _ => wrong += 1,
        }
    }
    let percent = |count| 200.0 * f64::from(count) / MOMENTS as f64;
    (percent(whole), percent(wrong))
}

#[test]
fn callers_of_one_size_are_seldom_confused_whatever_their_shares() {
    for share in [0.001, 0.003, 0.006, 0.01, 0.02, 0.1, 0.5] {
        let (_, wrong) = outcome("mbl", |moment| chance(moment) < share);
        assert!(wrong < 0.7, "{wrong} % are wrong at a share of {share}");
    }
}

#[test]
fn a_steady_past_does_not_vouch_for_short_turns() {
    let (_, wrong) = outcome("mbl", |moment| {
        moment % 1000 > 800 && [4, 6].contains(&(moment % 8))
    });
    assert_eq!(wrong, 0.0);
}

#[test]
fn callers_are_told_apart_by_their_sizes_or_their_turns() {
    let (whole, wrong) = outcome("mwl", |moment| chance(moment) < 0.5);
    assert!(whole > 99.0 && wrong == 0.0, "{whole} {wrong}");
    let (whole, wrong) = outcome("mbl", |moment| moment / 50 % 2 == 0);
    assert!(whole > 94.0 && wrong < 0.2, "{whole} {wrong}");
}

#[test]
fn a_torn_snapshot_costs_twin_threads_only_the_samples_beside_it() {
    let mut program = Program::new();
    for time in 0..40 {
        program.snapshot(4 * time, 1, if time == 20 { "mxl" } else { "mal" });
        program.snapshot(4 * time + 2, 2, "mbl");
    }
    for time in 0..39 {
        let first = if (19..=20).contains(&time) {
            "m?l"
        } else {
            "mal"
        };
        assert_eq!(program.sample(4 * time + 3, 1, "mal"), first, "{time}");
        assert_eq!(program.sample(4 * time + 3, 2, "mbl"), "mbl", "{time}");
    }
}

#[test]
fn the_callers_of_a_past_phase_are_not_taken_for_an_unseen_one() {
    let mut program = Program::new();
    (0..100).for_each(|time| program.snapshot(2 * time, 1, "mal"));
    assert_eq!(program.sample(199, 1, "mal"), "mal");
    assert_eq!(program.sample(300, 1, "mbl"), "?l");
}

#[test]
fn a_path_that_no_snapshot_shows_is_put_together_from_its_calls() {
    let mut program = Program::new();
    for time in 0..400 {
        program.snapshot(
            2 * time,
            1,
            ["mvavl", "mvwvl", "mvl", "mk"][time as usize % 4],
        );
    }
    assert_eq!(program.sample(401, 1, "mvavavl"), "mvavavl");
    // The order of `a` and `w` does not change the address.
    let shown = program.sample(401, 1, "mvavwvl");
    assert!(
        shown.starts_with("mv?") && shown.ends_with("?vl"),
        "{shown}"
    );
    // Nothing was seen to call `x`.
    assert_eq!(program.sample(401, 1, "mvx"), "m?x");
}
