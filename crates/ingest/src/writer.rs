//! The one thread that touches the log. It flushes on time whatever the others are doing.

use std::collections::BTreeMap;
use std::mem;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use pitot_result::{Code, FrameName, LogWriter, Note, Sample};

use crate::interner::Interner;
use crate::namer::Request;
use crate::processes::Definition;
use crate::runtime::ThreadNames;
use crate::worker::Unwound;

/// With the readers' delay, a sample is in the log within a quarter of a second.
const FLUSH_INTERVAL: Duration = Duration::from_millis(200);

pub(crate) enum Message {
    Unwound(Unwound),
    /// Every worker has ended.
    AllUnwound,
    /// Frame id, address and name.
    Names(Vec<(u32, u64, FrameName)>),
    /// The namer's last word.
    AllNamed {
        code: Vec<Code>,
        notes: Vec<Note>,
    },
}

pub(crate) struct Written {
    pub log: LogWriter,
    pub samples: Vec<u64>,
    pub notes: Vec<Note>,
}

pub(crate) struct Writer {
    pub written: Written,
    pub interner: Interner,
    pub threads: ThreadNames,
    pub start_ns: u64,
    pub namer: Sender<Request>,
    pub on_failure: Option<Box<dyn FnOnce() + Send>>,
}

impl Writer {
    pub fn run(mut self, messages: &Receiver<Message>) -> Written {
        let (mut early, mut next_job) = (BTreeMap::new(), 0);
        let mut next_flush = Instant::now() + FLUSH_INTERVAL;
        loop {
            match messages.recv_timeout(next_flush.saturating_duration_since(Instant::now())) {
                Ok(Message::Unwound(unwound)) => {
                    early.insert(unwound.job.number, unwound);
                    while let Some(unwound) = early.remove(&next_job) {
                        self.write(unwound);
                        next_job += 1;
                    }
                }
                Ok(Message::AllUnwound) => {
                    // Jobs are left only if a worker died with an earlier one.
                    mem::take(&mut early)
                        .into_values()
                        .for_each(|unwound| self.write(unwound));
                    self.flush();
                    self.ask_namer(Request::Finish {
                        leaf_samples: self.interner.leaf_samples.clone(),
                    });
                }
                Ok(Message::Names(names)) => {
                    names.iter().for_each(|(id, address, name)| {
                        self.written.log.name_frame(*id, *address, name)
                    });
                }
                Ok(Message::AllNamed { code, notes }) => {
                    code.into_iter()
                        .for_each(|code| self.written.log.add_code(code));
                    self.written.notes = notes;
                    return self.written;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return self.written,
            }
            if Instant::now() >= next_flush {
                self.flush();
                next_flush = Instant::now() + FLUSH_INTERVAL;
            }
        }
    }

    fn write(
        &mut self,
        Unwound {
            job,
            frames,
            stacks,
            java_threads,
        }: Unwound,
    ) {
        let Written { log, samples, .. } = &mut self.written;
        for definition in job.definitions {
            match definition {
                Definition::Process(id, process) => log.define_process(id, process),
                Definition::Thread(id, thread) => self.threads.define(log, id, thread),
            }
        }
        for (id, name) in java_threads {
            self.threads.found_in_jvm(log, id, name);
        }
        self.threads.forget(&job.ended_threads);
        for (placed, (range, end)) in job.samples.iter().zip(stacks) {
            let (sample, thread) = (&placed.sample, placed.context.thread);
            let stack =
                self.interner
                    .stack(log, thread, &frames[range], end, &placed.context.space);
            let time_us = placed.time.saturating_sub(self.start_ns) / 1000;
            for charge in &job.charges[placed.charges.clone()] {
                let (Some(stack), Some(count)) = (stack, samples.get_mut(charge.event as usize))
                else {
                    continue;
                };
                log.add_sample(Sample {
                    event: charge.event,
                    thread,
                    time_us,
                    cpu: sample.cpu,
                    period: charge.count,
                    stack,
                });
                *count += 1;
            }
        }
        if let Some(losses) = job.losses {
            log.set_losses(losses);
        }
        if !self.interner.new_frames.is_empty() {
            let frames = mem::take(&mut self.interner.new_frames);
            self.ask_namer(Request::Name(frames));
        }
    }

    fn ask_namer(&self, request: Request) {
        // Without the namer the samples are still written, and readers look for the names.
        let _ = self.namer.send(request);
    }

    fn flush(&mut self) {
        self.interner.write_late_names(&mut self.written.log);
        if self.written.log.flush().is_err()
            && let Some(on_failure) = self.on_failure.take()
        {
            on_failure();
        }
    }
}
