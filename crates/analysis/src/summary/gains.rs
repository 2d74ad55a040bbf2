//! What could be changed, each with the most elapsed time that it would save.

use pitot_result::Measure;

use super::{Gain, MAX_GAINS, seconds};
use crate::call_tree::Zone;
use crate::findings::{MIN_SAMPLES, short};
use crate::parallel::Place;
use crate::text::{numbered, percent};
use crate::{Activity, Cell, Finding, Key, MpiCall, NextStep, Parallel, Profile, Region};

/// Of the elapsed time.
const MIN_SHARE: f64 = 0.03;
/// Of a function's count. Less in libc and the kernel may be mere interrupts.
const MIN_HELPERS_SHARE: f64 = 0.03;

fn gain(
    kind: &'static str,
    seconds: f64,
    source: Option<String>,
    text: String,
    next: Option<NextStep>,
) -> Gain {
    Gain {
        kind,
        seconds: Some(seconds),
        source,
        finding: Finding { text, next },
    }
}

fn at(place: &Place) -> String {
    let source = place.source.as_ref().map(|source| format!(" at {source}"));
    short(&place.function) + &source.unwrap_or_default()
}

impl Profile {
    /// Time in which workers do not compute, the longest first.
    pub(super) fn losses(&self) -> Vec<Gain> {
        let Some(elapsed) = (self.parallel.as_ref().map(|it| it.elapsed))
            .or(self.overview.time_account().map(|it| it.elapsed))
        else {
            return Vec::new();
        };
        let mut gains = match &self.parallel {
            Some(parallel) => parallel.losses(),
            None => Vec::from_iter(self.unrecorded_losses(elapsed)),
        };
        gains.extend(self.longest_idleness());
        gains.extend(self.other_waits(&gains, elapsed));
        gains.retain(|gain| gain.seconds >= Some(MIN_SHARE * elapsed));
        gains.sort_by(|a, b| {
            b.seconds
                .unwrap_or(0.0)
                .total_cmp(&a.seconds.unwrap_or(0.0))
        });
        gains
    }

    /// Waits in code that pitot does not know, such as a bare system call.
    fn other_waits(&self, known: &[Gain], elapsed: f64) -> Option<Gain> {
        self.parallel.as_ref().filter(|it| it.ranks == 0)?;
        let event = (self.overview.events.iter()).position(|it| it.is_elapsed_time())?;
        let (share, finding) = self.longest_wait(event);
        let waits = known
            .iter()
            .filter(|it| matches!(it.kind, "idle" | "lock" | "io"));
        let explained: f64 = waits.filter_map(|it| it.seconds).sum();
        (explained < share * elapsed / 2.0).then_some(Gain {
            kind: "waiting",
            seconds: Some(share * elapsed),
            source: None,
            finding: finding?,
        })
    }

    /// Those that a result without waits can only point to.
    fn unrecorded_losses(&self, elapsed: f64) -> Option<Gain> {
        let account = self
            .overview
            .time_account()
            .filter(|it| it.off_cpu.is_none() && !self.overview.is_filtered)?;
        let (idle, spinning) = (
            1.0 - account.cpus_used() / self.overview.summed_ranks(),
            self.share_in_runtimes(),
        );
        Some(match spinning >= MIN_SHARE {
            true => {
                let text = format!(
                    "OpenMP and MPI have {} of the CPU time. Another recording would show why.",
                    percent(spinning)
                );
                gain(
                    "runtime",
                    spinning * elapsed,
                    None,
                    text,
                    Some(NextStep::Record("--analysis parallel".into())),
                )
            }
            false => {
                let text =
                    "No thread was on a CPU. Another recording would show what they wait for."
                        .into();
                gain(
                    "off-cpu",
                    idle * elapsed,
                    None,
                    text,
                    Some(NextStep::Record("--waits".into())),
                )
            }
        })
    }

    /// The sleep, or the wait for a child or a signal, during which nothing ran for longest.
    fn longest_idleness(&self) -> Option<Gain> {
        let next = Some(NextStep::Only(
            Key::ACTIVITY,
            Activity::Idle.as_str().into(),
            Key::WAIT,
        ));
        if let Some(parallel) = self.parallel.as_ref().filter(|it| it.ranks > 1) {
            let place =
                (parallel.sleeps.iter()).max_by(|a, b| a.max_seconds.total_cmp(&b.max_seconds))?;
            let text = format!("{} waits outside MPI.", at(place));
            return Some(gain(
                "idle",
                place.max_seconds,
                place.source.clone(),
                text,
                next,
            ));
        }
        let event = self
            .overview
            .events
            .iter()
            .position(|it| it.is_elapsed_time())?;
        let is_idle = |node| {
            self.tree.activity(node) == Some(Activity::Idle)
                && self.tree.phase(node).zone == Zone::Program
        };
        let (_, place) = self.places(event, is_idle).into_iter().next()?;
        let text = format!("{} waits while no other thread runs.", at(&place));
        Some(gain(
            "idle",
            place.seconds / 1e9 / self.overview.summed_ranks(),
            place.source,
            text,
            next,
        ))
    }

    /// Without waits, the ranks' own work still shows it.
    pub(super) fn uneven_ranks(&self) -> Option<Gain> {
        if self.parallel.is_some() || self.overview.ranks.is_none() {
            return None;
        }
        let (event, mut rows) = (self.work_event(), self.rows(&[Key::FUNCTION]));
        rows.retain(|row| {
            row.site
                .is_some_and(|site| self.tree.is_programs(site.function))
        });
        let is_time = self.overview.events.get(event)?.measure == Measure::CpuTime;
        let (finding, excess) = self.worst_imbalance(&rows, event)?;
        Some(Gain {
            kind: "rank-imbalance",
            seconds: is_time.then_some(excess / 1e9),
            source: None,
            finding,
        })
    }

    /// The elapsed time of a share of the CPU time, if the ranks and threads divide it evenly.
    pub(super) fn seconds_of(&self, share: f64) -> Option<f64> {
        let account = (self.overview.time_account()).filter(|_| !self.overview.is_filtered)?;
        let sharers =
            (self.parallel.as_ref()).map_or(account.cpus_used().max(1.0), |it| it.workers as f64);
        Some(share * account.cpu() / sharers)
    }

    pub(super) fn hot_functions(&self) -> Vec<Gain> {
        let event = self.work_event();
        let Some(overview) =
            (self.overview.events.get(event)).filter(|it| it.weight.samples >= MIN_SAMPLES)
        else {
            return Vec::new();
        };
        let is_time = matches!(overview.measure, Measure::CpuTime | Measure::Cycles);
        let account = self
            .overview
            .time_account()
            .filter(|_| is_time && !self.overview.is_filtered);
        let whole = self.overview.whole_count(event).max(1) as f64;
        let is_work = |node| match self.parallel {
            Some(_) => self.tree.activity(node) == Some(Activity::Compute),
            None => !self.tree.is_in_runtime(node),
        };
        let places = self.places(event, is_work).into_iter();
        let hot = |(function, place): (u32, Place)| {
            let share = place.seconds / whole;
            let mut text = format!(
                "{} has {} of {}",
                short(&place.function),
                percent(share),
                overview.name
            );
            let is_own = |cell: &&Cell| {
                cell.event as usize == event && self.tree.function_at(cell.node) == function
            };
            let own: f64 = self
                .cells
                .iter()
                .filter(is_own)
                .map(|cell| cell.weight.count as f64)
                .sum();
            if place.seconds - own > MIN_HELPERS_SHARE * place.seconds {
                text += " with its calls of the system's code";
            }
            text += &place.source.as_ref().map_or(".".into(), |source| {
                format!(", and {source} has most of that.")
            });
            let next = match place.source {
                Some(_) => NextStep::Annotate(place.function, function),
                None if self.overview.stacks.has_callers() => {
                    NextStep::Callers(place.function, function)
                }
                None => NextStep::Annotate(place.function, function),
            };
            let longest = (self.parallel.as_ref()).and_then(|it| it.longest_work.get(&function));
            let mean = self.seconds_of(share).filter(|_| is_time);
            let seconds = mean.map(|mean| mean.max(longest.copied().unwrap_or(0.0)));
            let is_long = (seconds.zip(account.as_ref()))
                .is_none_or(|(own, all)| own >= MIN_SHARE * all.elapsed);
            (share >= MIN_SHARE && is_long).then_some(Gain {
                kind: "hot-function",
                seconds,
                source: place.source,
                finding: Finding {
                    text,
                    next: Some(next),
                },
            })
        };
        places.filter_map(hot).collect()
    }

    /// The innermost functions of the program, with what libc and the kernel do for them. Their
    /// figures are counts of the event.
    fn places(&self, event: usize, is_wanted: impl Fn(u32) -> bool) -> Vec<(u32, Place)> {
        let tree = &self.tree;
        let cells = self.cells.iter();
        let counts = (cells.filter(|cell| cell.event as usize == event && is_wanted(cell.node)))
            .map(|cell| {
                let own = tree.programs_site(cell.node);
                (
                    tree.site(own.unwrap_or(tree.node(cell.node).site)),
                    cell.weight.count as f64,
                )
            })
            .filter(|(site, _)| &*tree.function(site.function).name != "[unknown]");
        Place::by_function(tree, counts).take(MAX_GAINS).collect()
    }
}

impl Parallel {
    fn losses(&self) -> Vec<Gain> {
        let mut gains = Vec::from_iter(self.regions.iter().take(MAX_GAINS).map(of_region));
        gains.extend(self.mpi_calls.iter().take(MAX_GAINS).map(of_call));
        gains.extend(self.stalls.iter().take(MAX_GAINS).map(|(activity, place)| {
            let (kind, what) = match activity {
                Activity::Lock => ("lock", "waits for a lock"),
                _ => ("io", "does input or output"),
            };
            let next = NextStep::Only(Key::ACTIVITY, activity.as_str().into(), Key::OBJECT);
            gain(
                kind,
                place.max_seconds,
                place.source.clone(),
                format!("{} {what}.", at(place)),
                Some(next),
            )
        }));
        let longest = self.serial_code.first();
        let mut text = "One thread works while the others are idle".to_owned();
        text += &longest.map_or(".".into(), |it| {
            format!(", for {} in {}.", seconds(it.seconds), at(it))
        });
        let next = longest.map_or(NextStep::By(Key::THREAD), |it| {
            NextStep::Callers(it.function.clone(), it.function_id)
        });
        gains.push(gain(
            "serial",
            self.serial_loss(),
            longest.and_then(|it| it.source.clone()),
            text,
            Some(next),
        ));
        if self.regions.is_empty() && self.ranks == 0 {
            let text = format!(
                "The threads have unequal work: the mean has {} of the greatest.",
                percent(self.load_balance)
            );
            let uneven =
                self.elapsed * self.communication * (1.0 - self.load_balance) - self.serial_loss();
            gains.push(gain(
                "imbalance",
                uneven,
                None,
                text,
                Some(NextStep::By(Key::THREAD)),
            ));
        }
        gains.extend(self.last_rank.map(|(rank, seconds)| {
            let text = format!("The others end early, and wait in MPI_Finalize for rank {rank}.");
            gain(
                "rank-imbalance",
                seconds,
                None,
                text,
                Some(NextStep::ByRank),
            )
        }));
        let text =
            "Workers that could run had no CPU. Use fewer, or a machine with more that are free.";
        gains.push(gain(
            "cpus",
            self.queued,
            None,
            text.into(),
            Some(NextStep::By(Key::CPU)),
        ));
        gains
    }
}

fn of_region(region: &Region) -> Gain {
    let name = short(&region.name);
    let (kind, text, key) = match region.uneven() >= region.gain / 2.0 {
        true => {
            let less = percent(region.imbalance);
            let text = format!(
                "In the region {name}, the mean thread has {less} less work than the busiest. If it is a loop, try schedule(dynamic)."
            );
            ("imbalance", text, Key::THREAD)
        }
        false => {
            let text = format!(
                "In the region {name}, threads wait though they have as much work in all. Look for barriers, locks, small chunks, and an imbalance that shifts."
            );
            ("region-overhead", text, Key::ACTIVITY)
        }
    };
    let source = region
        .name
        .rsplit_once(' ')
        .map(|(_, line)| line)
        .filter(|it| it.contains(':'));
    gain(
        kind,
        region.gain,
        source.map(Into::into),
        text,
        Some(NextStep::Only(Key::REGION, region.name.to_string(), key)),
    )
}

fn of_call(
    MpiCall {
        call,
        call_id,
        caller,
        awaited,
        ..
    }: &MpiCall,
) -> Gain {
    let (called, call, place) = (call, short(call), at(caller));
    let (kind, text, next) = match awaited.is_empty() {
        true => (
            "mpi",
            format!("{call} in {place} takes time, and no rank is clearly the cause."),
            NextStep::Callers(called.clone(), *call_id),
        ),
        false => (
            "rank-imbalance",
            format!(
                "{call} in {place} waits for {} to get there.",
                numbered("rank", awaited)
            ),
            NextStep::ByRank,
        ),
    };
    gain(
        kind,
        caller.seconds,
        caller.source.clone(),
        text,
        Some(next),
    )
}
