//! A whole recording: its result, its runs and its program.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crossbeam_channel::{Receiver, Sender};
use pitot_result::{Command, Manifest, OsText, PartWriter, Run, Stacks, unix_now_ms};

use crate::prepare::{Prepared, SampledEvent};
use crate::program::Program;
use crate::run::{ActiveRun, Message};
use crate::signals::Signals;
use crate::{Failure, counters, host};

pub struct Options {
    pub command: Vec<OsString>,
    pub output: Option<PathBuf>,
    pub stacks: Stacks,
    pub stack_bytes: Option<u32>,
}

pub(crate) struct Session {
    pub options: Options,
    pub part: PartWriter,
    pub signals: Signals,
    pub sender: Sender<Message>,
    pub messages: Receiver<Message>,
}

/// A result that is finished, as far as it could be. The program may still be running.
pub struct Recorded {
    pub result: PathBuf,
    pub failure: Option<Failure>,
    program: Program,
}

impl Recorded {
    /// The program's process id, if it has not ended.
    pub fn running_program(&mut self) -> Option<i32> {
        let pid = self.program.pid().as_raw();
        self.program.try_wait().is_none().then_some(pid)
    }

    /// Waits for the program, and gives the status that pitot should exit with.
    pub fn wait(mut self) -> u8 {
        let status = self
            .program
            .wait()
            .map_or(0, |ended| ended.exit.status() as u8);
        self.failure.map_or(status, |failure| failure.exit_status)
    }
}

/// An error means that the program never ran, and no result is left.
pub fn record(prepared: Prepared, options: Options) -> Result<Recorded, Failure> {
    let (sender, messages) = crossbeam_channel::unbounded();
    let signals = Signals::watch(sender.clone())?;
    let machine = host::machine();
    if machine.cpus.is_empty() {
        return Err(
            Failure::new("cannot find this machine's CPUs in /sys/devices/system/cpu")
                .help("mount sysfs at /sys"),
        );
    }
    counters::check_descriptors(prepared.events.len(), machine.cpus.len())?;

    let events: Vec<_> = prepared.events.iter().map(SampledEvent::stored).collect();
    let names = events.iter().map(|event| event.name.clone()).collect();
    let run = Run {
        notes: prepared.notes,
        ..Run::pending(1, events, options.stacks)
    };
    let job = format!("{}:{}:{}", machine.host, std::process::id(), unix_now_ms());
    let command = Command {
        arguments: options
            .command
            .iter()
            .map(|argument| OsText::from_bytes(argument.as_bytes()))
            .collect(),
        directory: std::env::current_dir()
            .ok()
            .map(|directory| OsText::from_bytes(directory.as_os_str().as_bytes())),
    };
    let part = PartWriter::create(
        options.output.as_deref(),
        Manifest::new(job, command, machine, names, vec![run.clone()]),
    )?;

    let mut session = Session {
        options,
        part,
        signals,
        sender,
        messages,
    };
    let mut active = match ActiveRun::start(&mut session, run, &prepared.events) {
        Ok(active) => active,
        Err(failure) => {
            session.part.discard();
            return Err(failure);
        }
    };
    active.watch(&mut session);
    let (program, finished) = active.finish(&mut session);
    let result = session.part.result_path().to_owned();
    let closed = session.part.close().map_err(Failure::from);
    Ok(Recorded {
        result,
        failure: finished.and(closed).err(),
        program,
    })
}
