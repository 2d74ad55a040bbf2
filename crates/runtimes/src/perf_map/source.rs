//! Opens a JIT's file if it can be trusted, and reads what has been added to it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pitot_process::files::{self, Root};
use pitot_process::{Task, procfs};
use pitot_result::{Diagnostic, diagnostic};

use super::jitdump::Dump;
use super::leftover::Leftover;
use super::map;
use super::table::{MAX_PIECES, Table};
use crate::context::Context;

const BYTES_PER_READ: u64 = 1 << 20;
const MAX_RECORD_BYTES: usize = 80 << 20;
const MAX_LINE_BYTES: usize = 1 << 20;
/// The kernel stamps a file with the time of its last tick.
const STAMP_LAG_NS: u64 = 10_000_000;

/// What is needed to find a process's files after it has ended.
pub(super) struct Owner {
    pid: u32,
    pub own_id: u32,
    user: Option<u32>,
    root: Root,
    /// It wrote no file before this. Unknown for an imported process.
    started: Option<SystemTime>,
}

impl Owner {
    pub fn new(pid: u32, context: &Context) -> Owner {
        let is_live = context.is_live();
        // One that has ended already was not attached to.
        let started = is_live.then(|| procfs::start_time(pid).unwrap_or(context.started));
        let status = is_live
            .then(|| procfs::status(Task { pid, tid: pid }))
            .flatten();
        Owner {
            pid,
            own_id: status.as_ref().map_or(pid, |status| status.own_id),
            user: status.as_ref().map(|status| status.user),
            root: status.map(|_| Root::of(pid)).unwrap_or_default(),
            started: started.and_then(|it| it.checked_sub(Duration::from_nanos(STAMP_LAG_NS))),
        }
    }
}

pub(super) struct Source {
    file: File,
    path: PathBuf,
    /// `None` for a map.
    dump: Option<Dump>,
    /// The start of a record or a line whose end has yet to be written.
    unfinished: Vec<u8>,
    length: u64,
    /// So many bytes at its start are an earlier process's.
    leftover_length: u64,
    /// All the code made before this time has been read.
    whole_until: u64,
    has_failed: bool,
}

impl Source {
    /// `None` if the process has written no file yet. `leftover` is kept from call to call.
    pub fn open(
        owner: &Owner,
        dump: Option<&[u8]>,
        leftover: &mut Option<Leftover>,
    ) -> Result<Option<Source>, Diagnostic> {
        let map = || format!("/tmp/perf-{}.map", owner.own_id).into();
        let path = dump.map_or_else(map, procfs::path_from_bytes);
        let opened = match dump.is_some_and(|path| path.starts_with(b"/memfd:")) {
            true if owner.started.is_none() => Err(io::Error::other("it was only in memory")),
            true => files::open_descriptor(owner.pid, &path),
            false => files::open_trusted(&owner.root.resolve(&path), owner.user),
        };
        let file = match opened {
            Err(error) if error.kind() == io::ErrorKind::NotFound && dump.is_none() => return Ok(None),
            opened => opened.map_err(|error| {
                diagnostic!(
                    JitNamesMissing,
                    "the names of JIT code in {file} were not used: {error}",
                    file = path.display(),
                    error
                )
                    .with_help("it must be a plain file that pitot can read, owned by the program's user, by you or by root")
            })?,
        };
        if let Some(found) = owner.started.and_then(|time| Leftover::of(&file, time)) {
            *leftover = Some(found);
            return Ok(None);
        }
        Ok(Some(Source {
            leftover_length: leftover.take().map_or(0, |it| it.length_in(&file)),
            file,
            path,
            dump: dump.map(|_| Dump::default()),
            unfinished: Vec::new(),
            length: 0,
            whole_until: 0,
            has_failed: false,
        }))
    }

    pub fn is_dump(&self) -> bool {
        self.dump.is_some()
    }

    pub fn whole_until(&self) -> u64 {
        self.whole_until
    }

    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> bool {
        files::read_at(&self.file, offset, bytes)
    }

    /// After a failure it reads no more, and later code has no names.
    pub fn read(
        &mut self,
        table: &mut Table,
        now: u64,
        context: &Context,
    ) -> Result<(), Diagnostic> {
        if self.has_failed {
            return Ok(());
        }
        let outcome = self.read_to_end(table, now, context);
        self.has_failed = outcome.is_err();
        // A writer with a buffer leaves its file empty, or cut in the middle of a record.
        if !self.has_failed && self.length > 0 && self.unfinished.is_empty() {
            self.whole_until = now;
        } else if let Some(dump) = &self.dump {
            self.whole_until = self.whole_until.max(dump.newest);
        }
        if self.has_failed {
            table.distrust_from(mem::replace(&mut self.whole_until, u64::MAX));
        }
        outcome.map_err(|error| {
            diagnostic!(
                JitNamesMissing,
                "{file} was read only up to byte {length}: {error}",
                file = self.path.display(),
                length = self.length,
                error
            )
            .with_help("JIT code that ran after that has no name")
        })
    }

    fn read_to_end(&mut self, table: &mut Table, now: u64, context: &Context) -> io::Result<()> {
        let metadata = self.file.metadata()?;
        // A JVM writes its whole map afresh each time that it is asked.
        if metadata.len() < self.length {
            (self.length, self.leftover_length, self.unfinished) = (0, 0, Vec::new());
            self.dump = self.dump.take().map(|_| Dump::default());
            self.file.rewind()?;
        }
        let written = metadata
            .modified()?
            .duration_since(context.clock_origin)
            .ok();
        let written = written.and_then(|written| u64::try_from(written.as_nanos()).ok());
        let latest = match written {
            _ if !context.is_live() => u64::MAX,
            Some(written) => context.now().min(written.saturating_add(STAMP_LAG_NS)),
            None => now,
        };
        let made = self.whole_until..=latest.max(self.whole_until);
        while self.length < metadata.len() {
            let is_own = self.length >= self.leftover_length;
            let end = if is_own {
                metadata.len()
            } else {
                self.leftover_length
            };
            let wanted = BYTES_PER_READ.min(end - self.length);
            let start = self.length - self.unfinished.len() as u64;
            match (&self.file)
                .take(wanted)
                .read_to_end(&mut self.unfinished)?
            {
                0 => break,
                count => self.length += count as u64,
            }
            let mut add = |code, made| {
                if is_own && !table.is_full() {
                    table.add(Arc::new(code), made);
                }
            };
            let (used, longest) = match &mut self.dump {
                Some(dump) => (
                    dump.parse(&self.unfinished, start, &made, &mut add)?,
                    MAX_RECORD_BYTES,
                ),
                None => (
                    map::parse(&self.unfinished, |code| add(code, made.clone())),
                    MAX_LINE_BYTES,
                ),
            };
            self.unfinished.drain(..used);
            if self.unfinished.len() > longest {
                return Err(io::Error::other(format!(
                    "an entry is longer than {} MiB",
                    longest >> 20
                )));
            }
            if table.is_full() {
                return Err(io::Error::other(format!(
                    "it announces more than {MAX_PIECES} functions or 16 GiB of code"
                )));
            }
        }
        Ok(())
    }

    pub fn cut_short(&self) -> Option<Diagnostic> {
        let warning = diagnostic!(
            JitNamesMissing,
            "{file} is cut short in the middle of a record, so later JIT code has no name",
            file = self.path.display()
        );
        (!self.has_failed && !self.unfinished.is_empty()).then(|| {
            warning.with_help("let the program end normally, check that its disk has room, or have it write a perf map too")
        })
    }

    /// A map's last line may lack its end.
    pub fn finish(&mut self, table: &mut Table) {
        if self.dump.is_none() && !self.has_failed {
            self.unfinished.push(b'\n');
            map::parse(&self.unfinished, |code| {
                table.add(Arc::new(code), self.whole_until..=u64::MAX)
            });
        }
    }
}
