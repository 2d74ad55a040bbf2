//! A part and its runs.

use std::collections::HashMap;
use std::path::Path;

use pitot_result::{
    Column, ColumnType, Command, Cpu, DataColumn, Event, Exit, LogWriter, Machine, Manifest,
    Measure, OsText, Outcome, PartWriter, Process, Rank, Rate, Run, RunStatus, Sample, Span,
    SpanKind, Stacks, Thread, Totals, Unit,
};

use crate::stacks::StackTexts;

/// The period of every sample, unless a test gives another: a millisecond of a clock.
pub const MILLION: u64 = 1_000_000;
const CPUS: u32 = 8;

pub fn event(name: &str) -> Event {
    let unit = match name.contains("clock") || name == "wait-time" {
        true => Unit::Nanoseconds,
        false => Unit::Events,
    };
    Event {
        name: name.into(),
        unit,
        rate: Rate::Period(MILLION),
        user: true,
        kernel: false,
        measures: match name {
            "wait-time" => Measure::WaitTime,
            _ => Measure::of_name(name, unit),
        },
        columns: Vec::new(),
    }
}

pub fn wait_columns() -> Vec<Column> {
    vec![
        Column::new("wait", ColumnType::Text),
        Column::new("object", ColumnType::Text),
        Column::new("waker", ColumnType::Stack),
    ]
}

pub struct NewPart(PartWriter);

/// The fields after `log` say what the next samples are like.
pub struct NewRun {
    /// Whatever a test sets here stands; the rest is filled in from the samples.
    pub run: Run,
    pub log: LogWriter,
    pub event: u32,
    pub time_us: u64,
    pub cpu: u32,
    pub period: u64,
    cells: Vec<Option<u64>>,
    thread: u32,
    texts: StackTexts,
    processes: HashMap<u32, u32>,
    threads: HashMap<u32, u32>,
    sampled: Vec<(u64, u64)>,
    end_us: u64,
}

impl NewPart {
    /// On a machine with two sockets of four CPUs.
    pub fn create(result: &Path, rank: Option<Rank>) -> Self {
        let cpu = |id| Cpu {
            id,
            core: Some(id % 4),
            socket: Some(id / 4),
            node: Some(id / 4),
        };
        let machine = Machine {
            host: "synthetic".into(),
            kernel: "6.1".into(),
            arch: "x86_64".into(),
            cpus: (0..CPUS).map(cpu).collect(),
            ..Machine::default()
        };
        let command = Command {
            arguments: vec![OsText::Text("./sim".into())],
            directory: None,
        };
        let manifest = Manifest {
            rank,
            recipe: Some(pitot_result::Recipe::default()),
            ..Manifest::new("synthetic".into(), command, machine, Vec::new(), Vec::new())
        };
        Self(PartWriter::create(Some(result), manifest).unwrap())
    }

    /// A whole result of one run.
    pub fn only_run(result: &Path, events: &[&str], fill: impl FnOnce(&mut NewRun)) {
        Self::create(result, None).run(events, fill).finish();
    }

    pub fn with(mut self, change: impl FnOnce(&mut Manifest)) -> Self {
        change(self.0.manifest_mut());
        self
    }

    pub fn run(self, events: &[&str], fill: impl FnOnce(&mut NewRun)) -> Self {
        self.run_of(events.iter().map(|name| event(name)).collect(), fill)
    }

    /// A run that only counts.
    pub fn counts(self, counts: &[(&str, u64)]) -> Self {
        let events = counts.iter().map(|(name, _)| Event {
            rate: Rate::Counted,
            ..event(name)
        });
        self.run_of(events.collect(), |run| {
            for (event, &(_, count)) in counts.iter().enumerate() {
                run.totals(event).counted = Some(count);
            }
        })
    }

    pub fn run_of(mut self, events: Vec<Event>, fill: impl FnOnce(&mut NewRun)) -> Self {
        let manifest = self.0.manifest_mut();
        for event in &events {
            if !manifest.events.contains(&event.name) {
                manifest.events.push(event.name.clone());
            }
        }
        let (count, mut run) = (
            events.len(),
            Run::pending(manifest.runs.len() as u32 + 1, events, Stacks::Auto),
        );
        let log = self.0.start_run(&mut run).unwrap();
        (run.status, run.stack_bytes) = (RunStatus::Complete, 1 << 15);
        run.outcome = Some(Outcome {
            exit: Some(Exit::Code(0)),
            totals: vec![Totals::default(); count],
            ..Outcome::default()
        });
        let mut new = NewRun {
            run,
            log,
            event: 0,
            time_us: 0,
            cpu: 0,
            period: MILLION,
            cells: Vec::new(),
            thread: 0,
            texts: StackTexts::default(),
            processes: HashMap::new(),
            threads: HashMap::new(),
            sampled: vec![(0, 0); count],
            end_us: 0,
        };
        fill(&mut new);
        let outcome = new.run.outcome.as_mut().unwrap();
        outcome.duration_ns = 1000 * (new.end_us + 1).max(new.time_us);
        for (totals, (samples, count)) in outcome.totals.iter_mut().zip(new.sampled) {
            totals.samples = samples;
            totals.counted.get_or_insert(count);
        }
        self.0.finish_run(&mut new.run, new.log).unwrap();
        self
    }

    pub fn finish(self) {
        self.0.close().unwrap();
    }
}

impl NewRun {
    /// Chooses the process and the thread of the next samples. After a `|` in its name, a process has its command line and a thread its role.
    pub fn on(&mut self, (process_name, pid): (&str, u32), (name, tid): (&str, u32)) -> &mut Self {
        let (next_process, next_thread) = (self.processes.len() as u32, self.threads.len() as u32);
        self.thread = *self.threads.entry(tid).or_insert_with(|| {
            let process = *self.processes.entry(pid).or_insert_with(|| {
                let (own, command) = process_name.split_once('|').unzip();
                self.log.define_process(
                    next_process,
                    Process {
                        pid,
                        name: own.unwrap_or(process_name).into(),
                        command: command.map(Into::into),
                    },
                );
                next_process
            });
            let (own, role) = name.split_once('|').unzip();
            self.log.define_thread(
                next_thread,
                Thread {
                    process,
                    tid,
                    name: own.unwrap_or(name).into(),
                    role: role.map(String::from),
                },
            );
            next_thread
        });
        self
    }

    /// So many samples of a stack, a millisecond apart. A stack is its frames, root first, with
    /// `;` between them, after `[truncated];` if it has no root. A frame is
    /// `MODULE!FUNCTION@FILE:LINE`, or just a function, and ` > ` leads to one inlined into it.
    /// A static function ends in ` of FILE`.
    pub fn add(&mut self, stack: &str, samples: u64) -> &mut Self {
        let stack = self.texts.id(stack, &mut self.log);
        for _ in 0..samples {
            self.sample(stack);
            self.time_us += 1000;
        }
        self
    }

    /// For a stack that the caller has put in the log.
    pub fn sample(&mut self, stack: u32) {
        if self.threads.is_empty() {
            self.on(("sim", 100), ("sim", 100));
        }
        let Self {
            event,
            thread,
            time_us,
            cpu,
            period,
            ..
        } = *self;
        let sample = Sample {
            event,
            thread,
            time_us,
            cpu,
            period,
            stack,
        };
        self.log.add_sample_with(sample, &self.cells);
        let (samples, count) = &mut self.sampled[event as usize];
        (*samples, *count, self.end_us) = (
            *samples + 1,
            count.saturating_add(period),
            self.end_us.max(time_us),
        );
    }

    /// For an event with [`wait_columns`]. `waker` is a stack, and what is empty is unknown.
    pub fn waiting(&mut self, kind: &str, object: &str, waker: &str) -> &mut Self {
        let [kind, object] =
            [kind, object].map(|text| (!text.is_empty()).then(|| self.log.string(&text.into())));
        let waker = (!waker.is_empty()).then(|| self.texts.id(waker, &mut self.log));
        self.cells = [kind, object, waker].map(|id| id.map(u64::from)).into();
        self
    }

    /// For an event with the columns of data. An address is in hexadecimal.
    pub fn touching(&mut self, values: &[(DataColumn, &str)]) -> &mut Self {
        self.cells = vec![None; DataColumn::ALL.len()];
        for &(column, text) in values {
            let value = match DataColumn::all()[column as usize].value_type {
                ColumnType::Address => u64::from_str_radix(text, 16).unwrap(),
                ColumnType::Number => text.parse().unwrap(),
                ColumnType::Stack => self.texts.id(text, &mut self.log).into(),
                _ => self.log.string(&text.into()).into(),
            };
            self.cells[column as usize] = Some(value);
        }
        self
    }

    /// After [`NewRun::waiting`], for an event that has all the columns of a recorded one.
    pub fn exactly(&mut self) -> &mut Self {
        self.cells.extend([None, Some(1)]);
        self
    }

    /// A task or a frame of the present thread, around the samples that `fill` adds.
    pub fn span(&mut self, kind: &str, name: &str, fill: impl FnOnce(&mut Self)) -> &mut Self {
        let (thread, start_us) = (self.thread, self.time_us);
        fill(self);
        let span = Span {
            thread,
            start_us,
            end_us: self.time_us,
        };
        let name = self.log.string(&name.into()).into();
        (self.log).add_span(&SpanKind::named(kind), span, &[Some(name)]);
        self
    }

    pub fn of_event(&mut self, event: u32) -> &mut Self {
        self.event = event;
        self
    }

    pub fn totals(&mut self, event: usize) -> &mut Totals {
        &mut self.run.outcome.as_mut().unwrap().totals[event]
    }

    pub fn mark(&mut self, label: &str) -> &mut Self {
        self.run.marks.push(pitot_result::Mark {
            label: label.into(),
            time_us: self.time_us,
        });
        self
    }

    pub fn exit(&mut self, code: i32) {
        self.run.outcome.as_mut().unwrap().exit = Some(Exit::Code(code));
    }

    pub fn fail(&mut self, cause: &str) {
        (self.run.status, self.run.error) = (RunStatus::Failed, Some(cause.into()));
    }
}
