//! Signals sent to pitot: the program gets each exactly once, and pitot stops when told.
//!
//! A terminal or a batch scheduler signals every process of the job, while `kill PID` reaches
//! pitot alone, and nothing in the signal tells which it was. So an idle witness process stands
//! beside the program. If the witness got the signal too, so did the program; if not, pitot
//! passes it on.
//!
//! pitot never leaves a running program for a signal to the whole job. The shell would take the
//! terminal back from a program that, like any REPL, lives through ^C.

use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};
use nix::unistd::{Pid, getpgid, getpgrp};

use crate::message::Message;
use crate::sys::process::{self, Inherited};
use crate::{Failure, limits};

const ENDING: [Signal; 3] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];
/// Requests to the program, for a thread dump or a checkpoint. Collection goes on.
const PASSED_ON: [Signal; 3] = [Signal::SIGQUIT, Signal::SIGUSR1, Signal::SIGUSR2];

/// How far apart a sender may reach pitot and the witness.
const WITNESS_WINDOW: Duration = Duration::from_millis(150);
/// `timeout` signals its child and then its whole group, and systemd follows SIGTERM with
/// SIGHUP. Each is one request, not two.
const ECHO_WINDOW: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub(crate) struct Signals {
    pub inherited: Inherited,
    witness: Arc<Mutex<Option<Pid>>>,
    is_ending: Arc<AtomicBool>,
    /// The lock keeps the id from being reaped, and so reused, while it is being signalled.
    program: Arc<Mutex<Option<Pid>>>,
}

struct Watcher {
    signals: Signals,
    messages: Sender<Message>,
    /// Not yet passed on, oldest first.
    received: Vec<Received>,
    witnessed: Vec<(Signal, Instant)>,
    first_ending: Option<Instant>,
}

struct Received {
    signal: Signal,
    at: Instant,
    /// It asks for an end that has been asked for already.
    insists: bool,
}

/// Carries the witness's reports. Real-time signals queue, so none is lost.
fn report_signal() -> i32 {
    libc::SIGRTMAX()
}

impl Signals {
    /// Must be called before any thread starts, since threads inherit the mask, and before
    /// anything is opened, since the witness would keep it open.
    pub fn watch(messages: Sender<Message>) -> Result<Self, Failure> {
        let failed = || limits::exhausted("watch for signals");
        let mut watched: SigSet = ENDING.into_iter().chain(PASSED_ON).collect();
        // Under `nohup`, a closed terminal must not end the collection.
        if process::is_ignored(Signal::SIGHUP) {
            watched.remove(Signal::SIGHUP);
        }
        let read = process::with_signal(watched | Signal::SIGCHLD, report_signal());
        // With SIGXFSZ blocked, a log that passes `ulimit -f` is a write error like any other.
        let signal_mask = (read | Signal::SIGXFSZ)
            .thread_swap_mask(SigmaskHow::SIG_BLOCK)
            .map_err(failed())?;
        let ignores_children = process::is_ignored(Signal::SIGCHLD);
        process::set_ignored(Signal::SIGCHLD, false);
        let open_file_limits = getrlimit(Resource::RLIMIT_NOFILE).map_err(failed())?;
        // If this is refused, running out of descriptors has its own message.
        let _ = setrlimit(
            Resource::RLIMIT_NOFILE,
            open_file_limits.1,
            open_file_limits.1,
        );
        // Without a few, even a look at the machine fails, and for no reason that it could give.
        if limits::lacks_descriptors() {
            return Err(limits::out_of_descriptors(None));
        }

        let inherited = Inherited {
            signal_mask,
            ignores_children,
            open_file_limits,
        };
        let witness = process::fork_witness(&watched, report_signal())
            .map_err(limits::exhausted("start a helper process"))?;
        let signals = Self {
            inherited,
            witness: Arc::new(Mutex::new(Some(witness))),
            is_ending: Arc::default(),
            program: Arc::default(),
        };
        let source = SignalFd::with_flags(&read, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)
            .map_err(failed())?;
        let watcher = Watcher {
            signals: signals.clone(),
            messages,
            received: Vec::new(),
            witnessed: Vec::new(),
            first_ending: None,
        };
        let thread = thread::Builder::new().name("pitot-signals".into());
        thread
            .spawn(move || watcher.run(&source))
            .map_err(limits::exhausted("start a thread"))?;
        Ok(signals)
    }

    /// Whether pitot has been told to end.
    pub fn is_ending(&self) -> bool {
        self.is_ending.load(Ordering::Relaxed)
    }

    /// For when the last program has ended. Where no init reaps orphans, it would stay a zombie.
    pub fn dismiss_witness(&self) {
        if let Some(witness) = self
            .witness
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
        {
            let _ = kill(witness, Signal::SIGKILL);
            let _ = process::reap(witness);
        }
    }

    /// The process that signals are passed on to.
    pub fn program(&self) -> MutexGuard<'_, Option<Pid>> {
        self.program.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watcher {
    fn run(mut self, source: &SignalFd) {
        loop {
            let due = self.received.first().map(|oldest| {
                WITNESS_WINDOW.saturating_sub(oldest.at.elapsed()) + Duration::from_millis(1)
            });
            let timeout = due
                .and_then(|due| due.try_into().ok())
                .unwrap_or(PollTimeout::NONE);
            let _ = poll(
                &mut [PollFd::new(source.as_fd(), PollFlags::POLLIN)],
                timeout,
            );
            while let Ok(Some(info)) = source.read_signal() {
                self.receive(&info);
            }
            self.pass_on();
        }
    }

    fn receive(&mut self, info: &siginfo) {
        let now = Instant::now();
        match Signal::try_from(info.ssi_signo as i32) {
            Err(_) => self
                .witnessed
                .extend(Signal::try_from(info.ssi_int).map(|signal| (signal, now))),
            Ok(Signal::SIGCHLD) => drop(self.messages.send(Message::ChildChanged)),
            Ok(signal)
                if self
                    .received
                    .iter()
                    .any(|last| last.signal == signal && now - last.at < ECHO_WINDOW) => {}
            Ok(signal) => {
                let insists = ENDING.contains(&signal) && self.end(signal, now);
                self.received.push(Received {
                    signal,
                    at: now,
                    insists,
                });
            }
        }
    }

    /// Says whether the end had been asked for before.
    fn end(&mut self, signal: Signal, now: Instant) -> bool {
        match self.first_ending {
            Some(first) if now - first < ECHO_WINDOW => false,
            Some(_) if self.signals.program().is_some_and(process::is_running) => true,
            Some(_) => self.leave(signal),
            None => {
                self.first_ending = Some(now);
                self.signals.is_ending.store(true, Ordering::Relaxed);
                let _ = self.messages.send(Message::Ending(signal));
                false
            }
        }
    }

    fn leave(&self, signal: Signal) -> ! {
        self.signals.dismiss_witness();
        process::exit_now(128 + signal as i32)
    }

    fn pass_on(&mut self) {
        let is_due = |received: &mut Received| received.at.elapsed() >= WITNESS_WINDOW;
        for received in Vec::from_iter(self.received.extract_if(.., is_due)) {
            let was_witnessed = (self.witnessed.iter())
                .any(|&(seen, at)| seen == received.signal && at + WITNESS_WINDOW >= received.at);
            if received.insists && !was_witnessed {
                self.leave(received.signal);
            }
            if let Some(program) = *self.signals.program()
                && (!was_witnessed || getpgid(Some(program)) != Ok(getpgrp()))
            {
                let _ = kill(program, received.signal);
            }
        }
        self.witnessed
            .retain(|(_, at)| at.elapsed() < 2 * WITNESS_WINDOW);
    }
}
