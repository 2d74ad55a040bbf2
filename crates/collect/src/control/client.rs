//! Finds a live collection, and sends it a request.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::sys::socket::getsockopt;
use nix::sys::socket::sockopt::PeerCredentials;
use nix::unistd::Uid;
use pitot_result::StoredResult;

use super::protocol::{
    Action, MAX_LINE_BYTES, NOT_THE_OWNER, Origin, Reply, Request, SOCKET_VARIABLE, Status,
    address, socket_name,
};
use crate::{Failure, host};

/// Finishing a result means naming its last addresses, which huge debug files can make slow.
const FINISH_TIMEOUT: Duration = Duration::from_secs(120);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// A script may send a request as soon as it has put the recorder in the background.
const START_TIMEOUT: Duration = Duration::from_secs(2);

/// The recorders on this machine that write one result: one, or one for each rank.
#[derive(Debug, Clone)]
pub struct Collection {
    /// Absent for a `stat` that keeps none.
    pub result: Option<PathBuf>,
    /// The machines whose ranks cannot be reached from here.
    pub other_hosts: Vec<String>,
    pub pids: Vec<u32>,
    /// Set if this process is part of the collection's own program.
    own_socket: Option<String>,
}

impl Collection {
    /// The collection that launched this process.
    pub fn enclosing() -> Option<Self> {
        let name = std::env::var(SOCKET_VARIABLE).ok()?;
        let pids = vec![name.rsplit('/').next()?.parse().ok()?];
        Some(Self {
            result: None,
            other_hosts: Vec::new(),
            pids,
            own_socket: Some(name),
        })
    }

    pub fn of_recorder(pid: u32) -> Self {
        Self {
            result: None,
            other_hosts: Vec::new(),
            pids: vec![pid],
            own_socket: None,
        }
    }

    /// Waits briefly for a result that its recorder has yet to begin.
    pub fn at(path: &Path) -> Result<Self, Failure> {
        let open = || StoredResult::open(path);
        let may_be_starting = |_: &_| !path.is_file();
        Self::of_result(&patiently(Instant::now(), open, may_be_starting)?)
    }

    pub fn of_result(result: &StoredResult) -> Result<Self, Failure> {
        let name = result.path.display();
        let host: String = host::sysctl("hostname").unwrap_or_default();
        let live = result
            .parts
            .iter()
            .filter(|part| part.recorder_is_alive)
            .map(|part| &part.manifest);
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            live.partition(|manifest| manifest.machine.host == host);
        let mut other_hosts: Vec<_> = elsewhere
            .iter()
            .map(|manifest| manifest.machine.host.clone())
            .collect();
        other_hosts.sort();
        other_hosts.dedup();
        let pids: Vec<u32> = here
            .iter()
            .filter_map(|manifest| Some(manifest.recorder.as_ref()?.pid))
            .collect();
        if !pids.is_empty() {
            let own = Self::enclosing().filter(|own| own.pids == pids);
            let own_socket = own.and_then(|own| own.own_socket);
            return Ok(Self {
                result: Some(result.path.clone()),
                other_hosts,
                pids,
                own_socket,
            });
        }
        Err(if let Some(host) = other_hosts.first() {
            Failure::new(format!(
                "{name} is being recorded on another machine, {host}"
            ))
            .help("run `pitot control` there")
        } else if result
            .parts
            .iter()
            .any(|part| part.manifest.recorder.is_some())
        {
            Failure::new(format!(
                "{name} is not being recorded: its recorder has died"
            ))
            .help("`pitot report` shows what it had written, and `pitot retry` runs it again")
        } else {
            Failure::new(format!(
                "{name} is not being recorded: its collection has ended"
            ))
            .help("`pitot report` shows it")
        })
    }

    /// This user's live collections, wherever they were started.
    pub fn all() -> Vec<Self> {
        Self::matching(|_| true)
    }

    /// This user's live collections that were started in `directory`.
    pub fn started_in(directory: &Path) -> Vec<Self> {
        Self::matching(|pid| {
            fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd == directory)
        })
    }

    fn matching(is_wanted: impl Fn(u32) -> bool) -> Vec<Self> {
        let sockets = fs::read("/proc/net/unix").unwrap_or_default();
        let prefix = format!("@{}", socket_name(0));
        let pid = |line: &str| {
            line.rsplit(' ')
                .next()?
                .strip_prefix(prefix.strip_suffix('0')?)?
                .parse()
                .ok()
        };
        let mut pids: Vec<u32> = String::from_utf8_lossy(&sockets)
            .lines()
            .filter_map(pid)
            .collect();
        pids.sort_unstable();
        pids.dedup();
        let is_mine = |pid: u32| {
            fs::metadata(format!("/proc/{pid}"))
                .is_ok_and(|process| process.uid() == Uid::effective().as_raw())
        };
        let mut all = Vec::<Self>::new();
        for pid in pids
            .into_iter()
            .filter(|&pid| is_mine(pid) && is_wanted(pid))
        {
            let request = Request {
                action: Action::Status,
                origin: Origin::User,
                label: None,
            };
            let asked = connect(pid).and_then(|stream| ask(stream, &request));
            let result = match asked.and_then(answer) {
                Ok(Reply { result, .. }) => result,
                // Suspended, and still one of the user's.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
                Err(_) => continue,
            };
            match all
                .iter_mut()
                .find(|known| result.is_some() && known.result == result)
            {
                Some(known) => known.pids.push(pid),
                None => all.push(Self {
                    result,
                    ..Self::of_recorder(pid)
                }),
            }
        }
        all
    }

    /// Returns once every recorder has done it, with the status of the first.
    pub fn send(&self, action: Action, label: Option<String>) -> Result<Status, Failure> {
        let origin = if self.own_socket.is_some() {
            Origin::Program
        } else {
            Origin::User
        };
        let request = Request {
            action,
            origin,
            label,
        };
        let since = Instant::now();
        let open = |pid: u32| match &self.own_socket {
            // The program may be in a namespace in which its recorder has no id.
            Some(name) => UnixStream::connect_addr(&address(name)?),
            None => patiently(
                since,
                || connect(pid),
                |error| {
                    error.kind() == io::ErrorKind::ConnectionRefused
                        && host::task_stat(pid).is_some()
                },
            ),
        };
        // All are asked before any is waited for, so that ranks act together.
        let asked: Vec<_> = self
            .pids
            .iter()
            .map(|&pid| open(pid).and_then(|stream| ask(stream, &request)))
            .collect();
        let outcome = |(stream, pid): (io::Result<UnixStream>, &u32)| match stream.and_then(answer)
        {
            Ok(reply) => reply.outcome.map_err(|why| {
                Failure::new(format!("the recorder (pid {pid}) refused: {why}")).help(match &*why {
                    NOT_THE_OWNER => "run this as the user who started it, or as root",
                    _ => "`pitot control status` shows how it stands",
                })
            }),
            Err(error) => Err(unreachable(*pid, &error)),
        };
        let mut outcomes: Vec<_> = asked.into_iter().zip(&self.pids).map(outcome).collect();
        // A rank that has just ended is no failure.
        outcomes.sort_by_key(Result::is_err);
        outcomes
            .into_iter()
            .next()
            .unwrap_or_else(|| Err(Failure::new("there is no recorder")))
    }
}

fn patiently<T, E>(
    since: Instant,
    attempt: impl Fn() -> Result<T, E>,
    may_be_starting: impl Fn(&E) -> bool,
) -> Result<T, E> {
    loop {
        match attempt() {
            Err(error) if since.elapsed() < START_TIMEOUT && may_be_starting(&error) => {
                std::thread::sleep(Duration::from_millis(10))
            }
            outcome => return outcome,
        }
    }
}

fn connect(pid: u32) -> io::Result<UnixStream> {
    let stream = UnixStream::connect_addr(&address(&socket_name(pid))?)?;
    if getsockopt(&stream, PeerCredentials)?.pid() != pid as i32 {
        return Err(io::Error::other("another process holds its socket's name"));
    }
    Ok(stream)
}

fn ask(mut stream: UnixStream, request: &Request) -> io::Result<UnixStream> {
    let ends = matches!(request.action, Action::Stop | Action::Cancel);
    stream.set_read_timeout(Some(if ends { FINISH_TIMEOUT } else { ANSWER_TIMEOUT }))?;
    // A recorder that refuses this user has answered already, and does not read.
    let _ = stream.write_all(format!("{}\n", serde_json::to_string(request)?).as_bytes());
    Ok(stream)
}

fn answer(stream: UnixStream) -> io::Result<Reply> {
    let mut replies =
        serde_json::Deserializer::from_reader(io::BufReader::new(stream.take(MAX_LINE_BYTES)))
            .into_iter();
    Ok(replies.next().ok_or(io::ErrorKind::ConnectionReset)??)
}

fn unreachable(pid: u32, error: &io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::ConnectionRefused | io::ErrorKind::ConnectionReset => {
            Failure::new(format!("the collection of pid {pid} has ended, or is in another container"))
                .help("`pitot info` shows its result")
        }
        io::ErrorKind::WouldBlock => Failure::new(format!("the recorder (pid {pid}) does not answer"))
            .note("it may be suspended, and will then act on this request when it goes on")
            .help(format!("`kill -CONT {pid}` continues it; `kill -KILL {pid}` ends it, and the result still opens")),
        _ => Failure::new(format!("cannot reach the recorder (pid {pid}): {error}"))
            .help(format!("`kill {pid}` ends the collection, and is passed on to its program")),
    }
}
