//! One run, from opening its events to the end of its log.

use std::time::{Duration, Instant, SystemTime};

use nix::sys::signal::Signal;
use pitot_ingest::{Config, Ingest};
use pitot_result::{HEARTBEAT_INTERVAL, Note, Outcome, Run, RunStatus};

use crate::counters::Counters;
use crate::host::{self, RecordClock};
use crate::prepare::SampledEvent;
use crate::program::Program;
use crate::reader::{CPUS_PER_READER, Readers};
use crate::rings::{Load, Rings};
use crate::session::Session;
use crate::{Failure, attr, sys};

const CPUS_PER_WORKER: usize = 8;
const BACKLOG_BYTES: usize = 32 << 20;
const BACKLOG_BYTES_PER_CPU: usize = 4 << 20;

/// After a signal most programs end at once, and then the result can say how.
const EXIT_GRACE: Duration = Duration::from_millis(500);

/// What the other threads tell the one that conducts the run.
pub(crate) enum Message {
    ChildChanged,
    Ending(Signal),
    WriteFailed,
}

/// A run whose program is running.
pub(crate) struct ActiveRun<'a> {
    program: Program,
    run: Run,
    events: &'a [SampledEvent],
    counters: Counters,
    readers: Readers,
    ingest: Ingest,
    started: Instant,
}

impl<'a> ActiveRun<'a> {
    pub fn start(
        session: &mut Session,
        mut run: Run,
        events: &'a [SampledEvent],
    ) -> Result<Self, Failure> {
        let mut program = Program::hold(&session.options.command, &session.signals)?;
        let cpus: Vec<u32> = session
            .part
            .manifest()
            .machine
            .cpus
            .iter()
            .map(|cpu| cpu.id)
            .collect();
        let rate = events.iter().map(SampledEvent::peak_rate).sum::<u64>() as usize;
        let rings = Rings::map(
            &cpus,
            Load {
                rate,
                stacks: run.stacks,
                stack_bytes: session.options.stack_bytes,
            },
        )?;
        let (counters, decoder) =
            Counters::open(events, run.stacks, program.pid().as_raw(), &rings)?;
        run.stack_bytes = rings.stack_bytes;
        let log = session.part.start_run(&mut run)?;

        let (clock, messages) = (RecordClock::new(), session.sender.clone());
        let start_ns = clock.now_ns();
        let config = Config {
            arch: attr::ARCH,
            stacks: run.stacks,
            decoder,
            event_count: events.len(),
            most_chain_entries: host::sysctl("perf_event_max_stack").unwrap_or(127),
            start_ns,
            clock_origin: SystemTime::now() - Duration::from_nanos(start_ns),
            vdso: sys::thread::vdso(),
            feed_count: cpus.len().div_ceil(CPUS_PER_READER),
            worker_count: cpus.len().div_ceil(CPUS_PER_WORKER),
            backlog_limit: BACKLOG_BYTES + BACKLOG_BYTES_PER_CPU * cpus.len(),
            on_write_failure: Box::new(move || drop(messages.send(Message::WriteFailed))),
        };
        let started = Instant::now();
        let (ingest, feeds) =
            Ingest::start(config, log).map_err(Failure::exhausted("start a thread"))?;
        let readers = Readers::start(rings.cpus, feeds, clock)
            .map_err(Failure::exhausted("start a thread"))?;
        program.release()?;
        Ok(Self {
            program,
            run,
            events,
            counters,
            readers,
            ingest,
            started,
        })
    }

    /// Returns when the program has ended, or collection must.
    pub fn watch(&mut self, session: &mut Session) {
        let mut next_heartbeat = Instant::now() + HEARTBEAT_INTERVAL;
        while self.program.try_wait().is_none() {
            match session.messages.recv_deadline(next_heartbeat) {
                Ok(Message::ChildChanged) => {}
                Ok(Message::Ending(signal)) => return self.end_early(session, signal),
                Ok(Message::WriteFailed) => return,
                Err(_) => {
                    // A missed heartbeat harms no sample, and the log's own writes report a full disk.
                    let _ = session.part.heartbeat();
                    next_heartbeat = Instant::now() + HEARTBEAT_INTERVAL;
                }
            }
        }
    }

    fn end_early(&mut self, session: &Session, signal: Signal) {
        self.counters.stop();
        let seconds = self.started.elapsed().as_secs_f64();
        self.run.notes.push(Note::new(format!(
            "collection was ended by {signal} after {seconds:.1} s"
        )));
        let deadline = Instant::now() + EXIT_GRACE;
        while self.program.try_wait().is_none() && session.messages.recv_deadline(deadline).is_ok()
        {
        }
    }

    /// The program may still be running afterwards.
    pub fn finish(self, session: &mut Session) -> (Program, Result<(), Failure>) {
        let Self {
            mut program,
            mut run,
            events,
            counters,
            readers,
            ingest,
            started,
        } = self;
        counters.stop();
        let duration_ns = started.elapsed().as_nanos() as u64;
        let mut totals = counters.totals(events);
        drop(readers);
        drop(counters);
        let Some(ingested) = ingest.finish() else {
            return (program, Err(bug()));
        };

        for (index, totals) in totals.iter_mut().enumerate() {
            let seen = ingested.losses.get(index).copied().unwrap_or_default();
            totals.samples = ingested.samples.get(index).copied().unwrap_or_default();
            totals.loss.throttled = seen.throttled;
            totals.loss.lost = totals.loss.lost.max(seen.lost);
        }
        let ended = program.try_wait();
        run.outcome = Some(Outcome {
            duration_ns,
            exit: ended.map(|ended| ended.exit.clone()),
            user_ns: ended.map_or(0, |ended| ended.user_ns),
            system_ns: ended.map_or(0, |ended| ended.system_ns),
            totals,
            ..Outcome::default()
        });
        run.notes.extend(ingested.notes);
        let collected = if ingested.is_whole {
            Ok(())
        } else {
            Err(bug())
        };
        run.error = collected
            .as_ref()
            .err()
            .map(|failure| failure.message.clone());
        run.status = if collected.is_ok() {
            RunStatus::Complete
        } else {
            RunStatus::Failed
        };
        let written = session
            .part
            .finish_run(&mut run, ingested.log)
            .map_err(Failure::from);
        (program, collected.and(written))
    }
}

fn bug() -> Failure {
    Failure::new("one of pitot's threads died of a bug, and samples are missing")
        .help("please report it, with the message above; what was written before still opens")
}
