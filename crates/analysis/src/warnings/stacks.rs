//! Stacks that do not reach their root, and code without names.

use std::fmt::Display;

use pitot_result::StackEnd::{
    CopyExhausted, NoFramePointer, NoUnwindInfo, RootByGuess, StackUnreadable,
};
use pitot_result::{
    Caller, Diagnostic, DiagnosticCode, Measure, Module, StackEnd, Stacks, StoredResult, diagnostic,
};
use rustc_hash::FxHashMap;

use crate::text::percent;
use crate::{EventOverview, Overview, Profile, StackCounts, Status, Weight};

/// A smaller share of the samples changes no conclusion, and is left to the JSON.
const MIN_SHARE: f64 = 0.01;
/// The kernel copies little more than this.
const WHOLE_COPY: u32 = 60 << 10;
/// Of the stack of an allocation or of a waiting thread, pitot makes the copy.
const OWN_COPY: u32 = 256 << 10;
/// A C++ library takes less for itself as it starts.
const MIN_UNNAMED_BYTES: u64 = 256 << 10;
const INNER_ARE_RIGHT: &str = "the inner frames are right, and outer functions' totals are too low";

/// What a share is of. A sample of allocations stands for any number of bytes, so each of those
/// events goes by its own bytes, and all the others by their samples together.
#[derive(Clone, Copy, PartialEq)]
enum Whole {
    Samples,
    BytesOf(usize),
}

impl Whole {
    fn all(overview: &Overview) -> impl Iterator<Item = Self> {
        let events = overview.events.iter().enumerate();
        let of_bytes = events.filter(|(_, event)| event.is_of_allocations());
        (of_bytes.map(|(index, _)| Self::BytesOf(index))).chain([Self::Samples])
    }

    /// The share that `part` gives of each event, if it matters.
    fn share(self, overview: &Overview, part: impl Fn(usize) -> Weight) -> Option<f64> {
        let (own, all) = match self {
            Self::BytesOf(event) => (part(event).count, overview.events[event].weight.count),
            Self::Samples => (overview.events.iter().enumerate())
                .filter(|(_, it)| !it.is_of_allocations() && !it.measure.is_from_branch_stacks())
                .map(|(index, event)| (event.evened_samples(part(index)), event.weight.samples))
                .fold((0, 0), |sums, one| (sums.0 + one.0, sums.1 + one.1)),
        };
        Some(own as f64 / all as f64).filter(|&share| own > 1 && share >= MIN_SHARE)
    }

    /// The one of which `part` is the greatest share.
    fn worst(overview: &Overview, part: impl Fn(usize) -> Weight) -> Option<(Self, f64)> {
        let shares = Self::all(overview).filter_map(|own| Some((own, own.share(overview, &part)?)));
        shares.max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

pub(super) fn stack_ends(result: &StoredResult, profile: &Profile) -> Vec<Diagnostic> {
    let overview = &profile.overview;
    let is_by_frame_pointer = (overview.runs.iter()).any(|run| run.run.stacks == Stacks::Fp);
    let in_runtimes = ends_in_runtimes(profile);
    let stack_bytes = overview
        .runs
        .iter()
        .map(|run| run.run.stack_bytes)
        .max()
        .unwrap_or(0);
    let chosen_size = (result.parts.iter())
        .filter_map(|part| part.manifest.recipe.as_ref()?.stack_bytes)
        .min();
    let is_size_chosen = chosen_size.is_some_and(|chosen| chosen / 8 * 8 <= stack_bytes);
    let mut ends: Vec<_> = overview.stacks.ends().collect();
    ends.sort_by_key(|&(_, samples)| std::cmp::Reverse(samples));
    let note = |(end, samples): (StackEnd, u64)| {
        let (mut what, help) = explain(end, stack_bytes)?;
        let worst = Whole::worst(overview, |event| {
            overview.events[event].by_end[end as usize]
        });
        let of_all = (
            Whole::Samples,
            samples as f64 / overview.stacks.total() as f64,
        );
        let (whole, share) = worst.or((end == StackEnd::ThirtyTwoBit).then_some(of_all))?;
        let own_copy = match whole {
            Whole::BytesOf(_) => explain_allocations(end, chosen_size),
            Whole::Samples if end == CopyExhausted => explain_waits(overview, stack_bytes),
            Whole::Samples => None,
        };
        let runtime = (in_runtimes.iter())
            .find_map(|(runtime, ends)| (2 * ends.of(end) > samples).then_some(runtime));
        let only_in_copy = runtime.map(|runtime| {
            format!(
                "{runtime} frames are walked only in the copy; the inner ones are right, and outer functions' totals are too low"
            )
        });
        let mut help = match end {
            _ if overview.is_imported => perf_remedy(end).unwrap_or(help),
            CopyExhausted | StackUnreadable if is_by_frame_pointer => "use `--stacks auto`",
            NoFramePointer if runtime.is_some() => "use `--stacks auto`",
            CopyExhausted if stack_bytes < WHOLE_COPY && is_size_chosen => {
                "raise --stack-size, or leave it out for a copy of up to 64 KiB"
            }
            CopyExhausted if stack_bytes < WHOLE_COPY => help,
            CopyExhausted | StackUnreadable => only_in_copy.as_deref().unwrap_or(help),
            _ => help,
        };
        if let Some((own_what, own_help)) = own_copy {
            (what, help) = (own_what, own_help.unwrap_or(help));
        }
        let share = percent(share);
        let stacks = match whole {
            Whole::Samples => format!("{share} of the stacks"),
            Whole::BytesOf(event) => {
                format!("the stacks of {share} of {}", overview.events[event].name)
            }
        };
        let code = match end.is_truncated() {
            true => DiagnosticCode::StacksTruncated,
            false => DiagnosticCode::StacksInferred,
        };
        let figures: [(_, &dyn Display); 2] = [("share", &share), ("what", &what)];
        Some(Diagnostic::new(code, format!("{stacks} {what}"), &figures).with_help(help))
    };
    ends.into_iter().filter_map(note).collect()
}

/// For each runtime, the ends of the stacks whose outermost frame is its own.
fn ends_in_runtimes(profile: &Profile) -> FxHashMap<&str, StackCounts> {
    let (tree, mut counts) = (&profile.tree, FxHashMap::<_, StackCounts>::default());
    // By module, since a frame that its runtime could not identify has no tier.
    let runtimes: FxHashMap<u32, &str> = (tree.sites())
        .filter_map(|site| {
            tree.tier(site)
                .map(|tier| (tree.module_of(site), &*tier.runtime))
        })
        .collect();
    if runtimes.is_empty() {
        return counts;
    }
    let mut ends: Vec<Option<(u32, StackEnd)>> = Vec::with_capacity(tree.node_count());
    for node in tree.nodes() {
        ends.push(match node.caller {
            Caller::Stack(caller) => ends[caller as usize],
            Caller::End(end) => {
                let module = tree.module_of(tree.site(node.site));
                runtimes.contains_key(&module).then_some((module, end))
            }
        });
    }
    for cell in &profile.cells {
        if let Some((module, end)) = ends[cell.node as usize] {
            let of_runtime = counts.entry(runtimes[&module]).or_default();
            of_runtime.add(end, cell.weight.samples);
        }
    }
    counts
}

fn perf_remedy(end: StackEnd) -> Option<&'static str> {
    match end {
        CopyExhausted | StackUnreadable | NoFramePointer => {
            Some("record with `perf record --call-graph dwarf,65528`")
        }
        RootByGuess | NoUnwindInfo => {
            Some("import where the recorded binaries are, and build them with unwind tables")
        }
        _ => None,
    }
}

fn size(bytes: u32) -> String {
    match bytes % 1024 {
        1.. if bytes < WHOLE_COPY => format!("{bytes} bytes"),
        _ => format!("{} KiB", bytes.div_ceil(1024)),
    }
}

/// These two give other words than [`explain`], and perhaps another remedy, where the kernel made no copy.
fn explain_allocations(
    end: StackEnd,
    chosen_size: Option<u32>,
) -> Option<(String, Option<&'static str>)> {
    let (what, help) = match (end, chosen_size) {
        (CopyExhausted, Some(bytes)) => (
            format!("are truncated: they are deeper than the {} that pitot copied", size(bytes)),
            "raise --stack-size, or leave it out for a copy of up to 256 KiB",
        ),
        (CopyExhausted, None) => (
            format!("are truncated: they are deeper than the {} that pitot copies, or the 32 KiB of a coroutine", size(OWN_COPY)),
            INNER_ARE_RIGHT,
        ),
        (StackUnreadable, _) => (
            "are truncated where pitot's copy stopped, at a guard page or because of the program's seccomp filter".into(),
            INNER_ARE_RIGHT,
        ),
        (StackEnd::Overloaded, _) => (explain(end, 0)?.0, "leave pitot a free CPU"),
        _ => return None,
    };
    Some((what, Some(help)))
}

/// Elapsed time has stacks of both kinds.
fn explain_waits(overview: &Overview, stack_bytes: u32) -> Option<(String, Option<&'static str>)> {
    let is_cut = |is_meant: fn(&EventOverview) -> bool| {
        (overview.events.iter())
            .any(|it| is_meant(it) && it.by_end[CopyExhausted as usize].samples > 0)
    };
    let waiting = is_cut(|it| it.measure == Measure::WaitTime);
    let running = is_cut(|it| !it.is_from_switches() && !it.is_of_allocations());
    let what = format!(
        "are truncated: they are deeper than the {} that pitot copies of a waiting thread",
        size(OWN_COPY)
    );
    match (waiting, running) {
        _ if overview.is_imported => None,
        (false, true) => None,
        (true, false) => Some((what, Some(INNER_ARE_RIGHT))),
        _ => Some((
            format!(
                "{what}, or the {} that the kernel copied of a running one",
                size(stack_bytes)
            ),
            None,
        )),
    }
}

fn explain(end: StackEnd, stack_bytes: u32) -> Option<(String, &'static str)> {
    const FRAME_POINTERS: &str =
        "build with -fno-omit-frame-pointer, and pitot follows frame pointers from there";
    const UPGRADE: &str = "upgrade pitot to learn which";
    const NOT_PRECISE: &str =
        "the sampled instructions are exact; for callers, sample without `:p`";
    let (what, help) = match end {
        // The last has rows of its own.
        StackEnd::Root | StackEnd::NotRequested | StackEnd::Unseen => return None,
        StackEnd::CopyExhausted => {
            let size = size(stack_bytes);
            let what =
                format!("are truncated: they are deeper than the {size} that the kernel copied");
            let more = "allow more locked memory (`ulimit -l`) or lengthen --interval, for a copy of up to 64 KiB";
            return Some((
                what,
                if stack_bytes < WHOLE_COPY {
                    more
                } else {
                    FRAME_POINTERS
                },
            ));
        }
        StackEnd::RootByGuess => (
            "are inferred: they cross code without unwind tables by its frame pointer, and may lack a caller",
            "`--stacks dwarf` cuts them there instead",
        ),
        StackEnd::RootByInference => (
            "are inferred: they go on beyond the kernel's copy, and their outer callers were read from the running program",
            "a caller is kept only if the code allows no other, or many snapshots of the stack show no other, so a very rare one may be missed; `--no-infer` cuts the stacks instead",
        ),
        StackEnd::RootByTiming => (
            "are inferred: the program had run on by a precise sample's interrupt, and its caller is the likeliest one",
            NOT_PRECISE,
        ),
        StackEnd::Overtaken => (
            "are truncated: by a precise sample's interrupt, its function had returned",
            NOT_PRECISE,
        ),
        StackEnd::StackUnreadable => (
            "are truncated where the kernel's copy stopped, at an untouched page or the end of a signal stack",
            FRAME_POINTERS,
        ),
        StackEnd::NoUnwindInfo => (
            "are truncated in code that has no unwind tables",
            "build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer",
        ),
        StackEnd::BadFrame => (
            "are truncated where unwinding led outside any code",
            "look for assembly with wrong CFI, or switched stacks, at the roots in `pitot export --to folded`",
        ),
        StackEnd::ChainLimit => (
            "are truncated at the kernel's limit on frame-pointer chains",
            "ask for a higher `sysctl kernel.perf_event_max_stack`",
        ),
        StackEnd::NoFramePointer => (
            "are truncated at a function that keeps no frame pointer",
            "use `--stacks auto`, and build all the code with -fno-omit-frame-pointer if the stacks are very deep",
        ),
        StackEnd::Overloaded => (
            "were truncated because pitot fell behind",
            "sample less often (--interval, -c), or leave pitot a free CPU",
        ),
        StackEnd::ThirtyTwoBit => (
            "are of a 32-bit process, for which pitot names the sampled function but not its callers",
            "build it for 64 bits to get whole stacks",
        ),
        StackEnd::Other => (
            "are truncated for a reason that a newer pitot recorded",
            UPGRADE,
        ),
        StackEnd::RootByOther => ("are inferred in a way that a newer pitot recorded", UPGRADE),
        StackEnd::Damaged => (
            "lost their callers to damage, and are under [damaged]",
            "copy the result again if the original is whole",
        ),
    };
    Some((what.into(), help))
}

pub(super) fn unnamed(result: &StoredResult, profile: &Profile) -> Option<Diagnostic> {
    let tree = &profile.tree;
    let has_waits = profile.overview.has_waits();
    let (overview, mut by_module) = (&profile.overview, FxHashMap::<_, Weight>::default());
    let mut by_event = vec![Weight::default(); overview.events.len()];
    for cell in &profile.cells {
        let function = tree.function(tree.function_at(cell.node));
        // The activity says all that the inner names of OpenMP and MPI would.
        let is_explained = has_waits && tree.is_in_runtime(cell.node);
        let event = &overview.events[cell.event as usize];
        if !function.has_name && !is_explained && !event.measure.is_from_branch_stacks() {
            let of_bytes = event.is_of_allocations().then_some(cell.event as usize);
            *by_module.entry((of_bytes, function.module)).or_default() += cell.weight;
            by_event[cell.event as usize] += cell.weight;
        }
    }
    let (whole, share) = {
        let is_slight = |event: usize| {
            overview.events[event].is_of_allocations() && by_event[event].count < MIN_UNNAMED_BYTES
        };
        Whole::worst(overview, |event| {
            if is_slight(event) {
                Weight::default()
            } else {
                by_event[event]
            }
        })?
    };
    let ((of_bytes, module), _) = (by_module.into_iter())
        .filter(|((of_bytes, _), _)| whole == of_bytes.map_or(Whole::Samples, Whole::BytesOf))
        .max_by_key(|&((of_bytes, module), weight)| {
            (
                of_bytes.map_or(weight.samples, |_| weight.count),
                tree.module_name(module),
            )
        })?;
    let lacks_names = tree.modules_lacking_names.contains(&module);
    let resolve = format!(
        "install its debug symbols or put them in a directory, and run {}",
        resolve_command(result)
    );
    let help = match tree.module_name(module) {
        "[anon]" if tree.modules().any(is_node) => {
            "that is WebAssembly, a regular expression, or JavaScript in a process whose memory pitot could not read; \
             start Node with --perf-basic-prof to have it name them"
        }
        "[anon]"
            if tree
                .modules()
                .any(|module| module.name() == "libcoreclr.so") =>
        {
            "that is .NET's code; set DOTNET_PerfMapEnabled=1 in the program's environment to have it named"
        }
        "[anon]" if tree.modules().any(is_php) => {
            "that is code from PHP's JIT, or a regular expression; start PHP with `-d opcache.jit_debug=16` to have the JIT name its code"
        }
        "[anon]" => {
            "no file backs that code, and nothing announced it; have its runtime write a perf map or a jitdump, \
             or record with --itt-jit if it supports VTune"
        }
        "[unknown]" => "no file backs that code, so there is nothing to name it from",
        _ if lacks_names && profile.overview.status == Status::Recording => {
            "the recorder has yet to write the names; look again in a moment"
        }
        _ if lacks_names && profile.overview.status == Status::Partial => {
            "the names are in what the log has lost; `pitot resolve --debug-dir DIR` finds them again, with the binary in DIR"
        }
        "[jit]" => {
            "its runtime did not announce that code in its map or jitdump; the callers show what ran it"
        }
        _ if profile.overview.is_imported => {
            "import on the machine that has the recorded binaries, or name it with `pitot resolve --debug-dir DIR`"
        }
        "[kernel]" => "run as root, or ask for `sysctl kernel.kptr_restrict=0`",
        "[vdso]" => {
            "the kernel ships the vDSO without its inner names; the callers show which call it was"
        }
        _ if tree.module(module).build_id.is_empty() => {
            "build it without stripping, and record again; with -Wl,--build-id, `pitot resolve` could name it from its debug file"
        }
        _ => &resolve,
    };
    let (share, module) = (percent(share), tree.module_path(module));
    let warning = match of_bytes.map(|event| &overview.events[event].name) {
        None => diagnostic!(
            UnnamedCode,
            "{share} of the samples are in unnamed code, most in {module}",
            share,
            module
        ),
        Some(event) => diagnostic!(
            UnnamedCode,
            "{share} of {event} is from unnamed code, most in {module}",
            share,
            event,
            module
        ),
    };
    Some(warning.with_help(help))
}

/// Without a path, `resolve` would take whichever result is the newest.
fn resolve_command(result: &StoredResult) -> String {
    let path = result.path.to_string_lossy();
    let here = if path.starts_with('-') { "./" } else { "" };
    let path = shlex::try_quote(&path).unwrap_or("RESULT".into());
    let copy = if result.is_packed() { " -o FILE" } else { "" };
    format!("`pitot resolve {here}{path} --debug-dir DIR{copy}`")
}

fn is_php(module: &Module) -> bool {
    module.name().trim_start_matches("lib").starts_with("php")
}

fn is_node(module: &Module) -> bool {
    let name = module.name();
    matches!(&*name, "node" | "nodejs") || name.starts_with("libnode.so")
}
