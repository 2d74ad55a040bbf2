//! Gives every launch the same standard input: a file is rewound, and a pipe is replayed.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::unistd::{pipe2, read, write};
use pitot_result::Input;

use super::fingerprint;
use crate::Failure;

const MAX_REPLAYED_BYTES: u64 = 4 << 30;

pub(crate) enum Stdin {
    Untouched,
    Rewound(File, u64),
    Replayed(Arc<Mutex<Spool>>),
}

/// What has been read from the pipe so far. It is read only as fast as a program takes it, so a
/// pipe that never ends does no harm.
pub(crate) struct Spool {
    file: File,
    length: u64,
    /// Why the file lacks some of what was read.
    fault: Option<io::Error>,
}

/// Feeds one launch until it is dropped.
pub(crate) struct Feeder {
    stop: Arc<EventFd>,
    thread: Option<JoinHandle<()>>,
}

fn stdin_file() -> Option<File> {
    io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .ok()
        .map(File::from)
}

pub(crate) fn describe_stdin() -> Input {
    let describe = || {
        let mut stdin = stdin_file()?;
        let kind = stdin.metadata().ok()?.file_type();
        if !kind.is_file() {
            return (kind.is_fifo() || kind.is_socket()).then_some(Input::Pipe);
        }
        let file = fs::read_link("/proc/self/fd/0")
            .ok()
            .and_then(|path| fingerprint(&path));
        let offset = stdin.stream_position().ok()?;
        // A shell's here-document is a file with no name.
        Some(file.map_or(Input::Pipe, |file| Input::File { file, offset }))
    };
    describe().unwrap_or(Input::Device)
}

impl Stdin {
    /// pitot's own, made ready for several launches.
    pub fn repeatable() -> Result<Self, Failure> {
        let Some((mut stdin, kind)) =
            stdin_file().and_then(|file| file.metadata().ok().map(|data| (file, data.file_type())))
        else {
            return Ok(Self::Untouched);
        };
        if kind.is_fifo() || kind.is_socket() {
            let file = tempfile::tempfile().map_err(|error| cannot_replay(&error))?;
            return Ok(Self::Replayed(Arc::new(Mutex::new(Spool {
                file,
                length: 0,
                fault: None,
            }))));
        }
        Ok(match stdin.stream_position() {
            Ok(offset) if kind.is_file() => Self::Rewound(stdin, offset),
            _ => Self::Untouched,
        })
    }

    /// What to give the next launch in place of pitot's own.
    pub(super) fn open(&self) -> Result<(Option<OwnedFd>, Option<Feeder>), Failure> {
        let open = || match self {
            Self::Untouched => Ok((None, None)),
            Self::Rewound(file, offset) => {
                let mut file = file.try_clone()?;
                file.seek(SeekFrom::Start(*offset))?;
                Ok((Some(file.into()), None))
            }
            Self::Replayed(spool) => {
                if let Some(fault) = &spool.lock().unwrap_or_else(PoisonError::into_inner).fault {
                    return Err(io::Error::other(fault.to_string()));
                }
                let (reader, writer) = pipe2(OFlag::O_CLOEXEC)?;
                fcntl(&writer, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
                let stop = Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC)?);
                let (spool, stopped) = (spool.clone(), stop.clone());
                let feed = move || {
                    spool
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .feed(&writer, &stopped);
                };
                let thread = Some(
                    thread::Builder::new()
                        .name("pitot-stdin".into())
                        .spawn(feed)?,
                );
                Ok((Some(reader), Some(Feeder { stop, thread })))
            }
        };
        open().map_err(|error| cannot_replay(&error))
    }
}

impl Spool {
    /// Returns at the end of the input, or when the program wants no more.
    fn feed(&mut self, pipe: &OwnedFd, stop: &EventFd) -> Option<()> {
        let (mut buffer, mut position) = (vec![0; 64 << 10], 0);
        loop {
            let count = if position < self.length {
                self.file.read_at(&mut buffer, position).ok()?
            } else {
                let stdin = io::stdin();
                let count = when_ready(stdin.as_fd(), PollFlags::POLLIN, stop, |fd| {
                    read(fd, &mut buffer)
                })?;
                self.keep(&buffer[..count]);
                count
            };
            position += count as u64;
            let mut rest = buffer.get(..count).filter(|bytes| !bytes.is_empty())?;
            while !rest.is_empty() {
                rest = &rest
                    [when_ready(pipe.as_fd(), PollFlags::POLLOUT, stop, |fd| write(fd, rest))?..];
            }
        }
    }

    /// A failure spares the present launch, and is reported to the next.
    fn keep(&mut self, bytes: &[u8]) {
        if self.fault.is_some() {
        } else if self.length + bytes.len() as u64 > MAX_REPLAYED_BYTES {
            self.fault = Some(io::Error::other(format!(
                "the pipe gave more than {} GiB",
                MAX_REPLAYED_BYTES >> 30
            )));
        } else {
            match self.file.write_all(bytes) {
                Ok(()) => self.length += bytes.len() as u64,
                Err(error) => self.fault = Some(error),
            }
        }
    }
}

fn when_ready(
    fd: BorrowedFd,
    readiness: PollFlags,
    stop: &EventFd,
    mut transfer: impl FnMut(BorrowedFd) -> nix::Result<usize>,
) -> Option<usize> {
    loop {
        let mut waits = [
            PollFd::new(stop.as_fd(), PollFlags::POLLIN),
            PollFd::new(fd, readiness),
        ];
        let polled = poll(&mut waits, PollTimeout::NONE);
        if waits[0].any() == Some(true) {
            return None;
        }
        match polled.and_then(|_| transfer(fd)) {
            Err(Errno::EAGAIN | Errno::EINTR) => {}
            done => return done.ok(),
        }
    }
}

impl Drop for Feeder {
    fn drop(&mut self) {
        let _ = self.stop.write(1);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn cannot_replay(error: &io::Error) -> Failure {
    Failure::new(format!(
        "cannot give each run the same standard input: {error}"
    ))
    .note("a pipe is kept in a file under $TMPDIR")
    .help("give the input as a file (`< FILE`), or `< /dev/null` if the program reads none")
}
