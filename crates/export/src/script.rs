//! Samples as `perf script` prints them, in order of time.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use pitot_analysis::{CallTree, Parent, Sample, Samples, Site, TRUNCATED};
use pitot_result::ModuleKind;

use crate::printable;

/// How many samples are put in order at once. More take another pass over the result.
const MAX_SORTED: usize = 1 << 20;
const UNKNOWN: &str = "[unknown]";

/// With perf's names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScriptField {
    Comm,
    Pid,
    Tid,
    Cpu,
    Time,
    Period,
    Event,
    Addr,
    Ip,
    Sym,
    Symoff,
    Dso,
    Srcline,
}

use ScriptField::*;

impl ScriptField {
    pub const ALL: [(&str, Self); 13] = [
        ("comm", Comm),
        ("pid", Pid),
        ("tid", Tid),
        ("cpu", Cpu),
        ("time", Time),
        ("period", Period),
        ("event", Event),
        ("addr", Addr),
        ("ip", Ip),
        ("sym", Sym),
        ("symoff", Symoff),
        ("dso", Dso),
        ("srcline", Srcline),
    ];
    pub const DEFAULT: [Self; 10] = [Comm, Tid, Cpu, Time, Period, Event, Ip, Sym, Symoff, Dso];
}

pub struct Script<'a> {
    pub fields: &'a [ScriptField],
    /// If not, a sample is one line.
    pub has_stacks: bool,
    pub max_frames: usize,
    pub has_inlined: bool,
    pub is_in_nanoseconds: bool,
}

impl Script<'_> {
    pub fn write(&self, samples: &Samples, out: &mut dyn Write) -> io::Result<()> {
        let tree = &samples.profile.tree;
        let starts = BTreeMap::from_iter(tree.function_starts());
        // By site, once it has been needed.
        let mut frames = vec![String::new(); tree.sites().count()];
        let has_frames = [Ip, Sym, Dso, Srcline].iter().any(|&it| self.has(it));
        let (mut text, has_stacks) = (String::new(), self.has_stacks && has_frames);
        let max_frames = match has_stacks {
            true => self.max_frames,
            false => has_frames.into(),
        };
        let indent = if has_stacks { "\n\t" } else { " " };
        let truncated = self.frame_of(0, TRUNCATED, UNKNOWN);
        in_order(samples, MAX_SORTED, |time_us, sample| {
            text.clear();
            self.write_heading(samples, sample, (time_us, has_stacks), &mut text);
            let (mut next, mut left) = (Parent::Node(sample.node), max_frames);
            while left > 0 {
                let frame = match std::mem::replace(&mut next, Parent::None) {
                    Parent::Node(node) => {
                        let node = tree.node(node);
                        let (site, frame) = (tree.site(node.site), &mut frames[node.site as usize]);
                        next = node.parent();
                        if site.is_inlined && !(self.has_inlined && has_stacks) {
                            continue;
                        }
                        if frame.is_empty() {
                            *frame = self.frame(tree, site, &starts);
                        }
                        &*frame
                    }
                    Parent::Truncated => &truncated,
                    Parent::None => break,
                };
                text.extend([indent, frame]);
                left -= 1;
            }
            text += if has_stacks { "\n\n" } else { "\n" };
            out.write_all(text.as_bytes())
        })
    }

    fn has(&self, field: ScriptField) -> bool {
        self.fields.contains(&field)
    }

    fn write_heading(
        &self,
        samples: &Samples,
        sample: &Sample,
        (time_us, has_stacks): (u64, bool),
        text: &mut String,
    ) {
        let thread = &samples.threads[sample.thread as usize];
        let (pid, tid) = (thread.process.id, thread.thread.id);
        let mut add = |is_wanted: bool, piece: std::fmt::Arguments| {
            // A string takes whatever it is given.
            let _ = is_wanted.then(|| text.write_fmt(piece));
        };
        let name = printable(&thread.stored.name);
        // Readers would take the line for a comment or a frame.
        let is_misread = name.is_empty() || name.starts_with(['#', ' ']);
        let mark = if is_misread { "_" } else { "" };
        let width = if has_stacks { 0 } else { 16 };
        add(self.has(Comm), format_args!("{mark}{name:>width$} "));
        match (self.has(Pid), self.has(Tid)) {
            (true, true) => add(true, format_args!("{pid:5}/{tid:<5} ")),
            (true, false) => add(true, format_args!("{pid:5} ")),
            (false, has_tid) => add(has_tid, format_args!("{tid:5} ")),
        }
        let has_cpu = self.has(Cpu) && sample.cpu != u32::MAX;
        add(has_cpu, format_args!("[{:03}] ", sample.cpu));
        let (seconds, us) = (time_us / 1_000_000, time_us % 1_000_000);
        let ns = if self.is_in_nanoseconds { "000" } else { "" };
        add(self.has(Time), format_args!("{seconds:5}.{us:06}{ns}: "));
        add(self.has(Period), format_args!("{:10} ", sample.period));
        let event = printable(&samples.profile.overview.events[sample.event as usize].name);
        add(self.has(Event), format_args!("{event}: "));
        let address = sample.data_address.unwrap_or(0);
        add(self.has(Addr), format_args!("{address:16x}"));
    }

    fn frame(&self, tree: &CallTree, site: Site, starts: &BTreeMap<(u32, u64), u32>) -> String {
        let function = tree.function(site.function);
        let mut name = match function.has_name {
            true => printable(&function.name).into_owned(),
            false => UNKNOWN.into(),
        };
        if let Some((&(_, start), &holder)) =
            starts.range(..=(function.module, site.address)).next_back()
            && holder == site.function
            && self.has(Symoff)
            && function.has_name
            && site.has_address()
            && !site.is_inlined
        {
            name += &format!("+{:#x}", site.address.wrapping_sub(start));
        }
        let module = match site.module_kind {
            _ if site.is_inlined => "inlined".into(),
            ModuleKind::Kernel => "[kernel.kallsyms]".into(),
            // Readers drop a frame whose module has a blank.
            _ => printable(tree.module_path(function.module)).replace(' ', r"\x20"),
        };
        let mut text = self.frame_of(site.address, &name, &module);
        if let Some((file, line)) = site.line.filter(|_| self.has(Srcline)) {
            let file = tree.file(file).rsplit('/').next().unwrap_or_default();
            text += &format!("\n  {}:{line}", printable(file));
        }
        text
    }

    fn frame_of(&self, address: u64, name: &str, module: &str) -> String {
        let mut text = String::from_iter(self.has(Ip).then(|| format!("{address:16x}")));
        text.extend(self.has(Sym).then(|| format!(" {name}")));
        text.extend(self.has(Dso).then(|| format!(" ({module})")));
        text
    }
}

/// Gives each sample with its time. A part's runs follow each other, and ranks run side by side.
fn in_order(
    samples: &Samples,
    max_sorted: usize,
    mut visit: impl FnMut(u64, &Sample) -> io::Result<()>,
) -> io::Result<()> {
    let mut starts_us = Vec::new();
    for runs in (samples.profile.overview.runs).chunk_by(|a, b| a.part == b.part) {
        let mut start_us = 0u64;
        for run in runs {
            starts_us.push(start_us);
            start_us = start_us.saturating_add(run.duration_us);
        }
    }
    // A place is a time, and then a position in the result.
    let mut first = Some((0, 0u64));
    while let Some(start) = first {
        let (mut held, mut end, mut position) = (Vec::new(), None, 0);
        samples.for_each(|sample| {
            let time_us = starts_us[sample.run as usize].saturating_add(sample.time_us);
            let place = (time_us, position);
            position += 1;
            if place >= start && end.is_none_or(|end| place < end) {
                held.push((place, sample));
            }
            if held.len() == 2 * max_sorted {
                end = Some(held.select_nth_unstable_by_key(max_sorted, |it| it.0).1.0);
                held.truncate(max_sorted);
            }
        });
        held.sort_unstable_by_key(|(place, _)| *place);
        (held.iter()).try_for_each(|((time_us, _), sample)| visit(*time_us, sample))?;
        first = end;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use pitot_analysis::{Filter, Query};
    use pitot_result::StoredResult;
    use pitot_synthetic::NewPart;

    use super::*;

    #[test]
    fn several_passes_give_each_sample_once_and_in_order() {
        let directory = tempfile::tempdir().unwrap();
        NewPart::only_run(&directory.path().join("r"), &["cycles"], |run| {
            for tid in 1..=3 {
                run.time_us = 0;
                run.on(("sim", 1), ("sim", tid)).add("f", 10);
            }
        });
        let result = StoredResult::open(&directory.path().join("r")).unwrap();
        let query = Query {
            filter: &Filter::default(),
            keys: &[],
            recover_names: &|_| {},
        };
        let samples = Samples::open(&result, &query).unwrap();
        let expected = (0..30).map(|n| (n / 3 * 1000, n as u32 % 3 + 1));
        for max_sorted in [1, 4, 15, 100] {
            let mut seen = Vec::new();
            let visit = |time_us, sample: &Sample| {
                seen.push((time_us, samples.threads[sample.thread as usize].thread.id));
                Ok(())
            };
            in_order(&samples, max_sorted, visit).unwrap();
            assert_eq!(seen, Vec::from_iter(expected.clone()), "{max_sorted}");
        }
    }
}
