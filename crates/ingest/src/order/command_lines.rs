//! Reads the command lines of processes, which no record has, as soon as they are known to run.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use pitot_process::procfs::directory;
use pitot_result::{OsText, Secrets};
use pitot_runtimes::Clock;

const MAX_COMMAND_BYTES: usize = 32 << 10;
const MAX_ENVIRONMENT_BYTES: usize = 256 << 10;
/// An `exec` is reported before its arguments are in place. A kernel thread never has any.
const MAX_TRIES: u32 = 8;
const CUT: &[u8] = b"...";

pub(crate) struct Reading {
    pub pid: u32,
    /// On the records' clock, which tells between which two `exec`s it was read.
    pub time: Range<u64>,
    pub command: Command,
}

/// Masked only when a sample needs it.
pub(crate) struct Command {
    words: Vec<OsText>,
    /// Those of the process's own environment and of the recording.
    secrets: Secrets,
}

impl Command {
    pub fn masked(&self) -> Arc<str> {
        let quoted = |word: &OsText| match word.to_text() {
            word if word.is_empty()
                || word.contains(|c: char| c.is_whitespace() || "'\"\\$`;&|<>()".contains(c)) =>
            {
                format!("'{}'", word.replace('\'', r"'\''"))
            }
            word => word.into(),
        };
        match &self.secrets.clone().mask_arguments(&self.words)[..] {
            // A title, as in `nginx: worker process`.
            [only] => only.to_text().into(),
            words => Vec::from_iter(words.iter().map(quoted)).join(" ").into(),
        }
    }
}

pub(crate) struct CommandLines {
    clock: Clock,
    secrets: Secrets,
    /// Each process with its tries so far.
    wanted: Vec<(u32, u32)>,
}

impl CommandLines {
    pub fn new(clock: Clock, secrets: Secrets) -> Self {
        Self {
            clock,
            secrets,
            wanted: Vec::new(),
        }
    }

    pub fn want(&mut self, pid: u32) {
        self.wanted.push((pid, 0));
    }

    pub fn read(&mut self, mut found: impl FnMut(Reading)) {
        self.wanted.retain_mut(|&mut (pid, ref mut tries)| {
            let (start, process) = ((self.clock)(), directory(pid));
            let Some(bytes) = read_up_to(&process.join("cmdline"), MAX_COMMAND_BYTES + 1) else {
                return false;
            };
            let words = words(&bytes);
            if words.is_empty() {
                *tries += 1;
                return *tries < MAX_TRIES;
            }
            let environment = read_up_to(&process.join("environ"), MAX_ENVIRONMENT_BYTES);
            // The process has just gone, and what its variables would have masked is unknown.
            let has_gone =
                || read_up_to(&process.join("cmdline"), 1).is_none_or(|it| it.is_empty());
            let environment = environment.unwrap_or_default();
            if environment.is_empty() && has_gone() {
                return false;
            }
            let variables = environment.split(|&byte| byte == 0).filter_map(|variable| {
                let at = variable.iter().position(|&byte| byte == b'=')?;
                Some((&variable[..at], &variable[at + 1..]))
            });
            let mut secrets = Secrets::in_environment(variables);
            secrets.learn_from(&self.secrets);
            found(Reading {
                pid,
                time: start..(self.clock)(),
                command: Command { words, secrets },
            });
            false
        });
    }
}

fn read_up_to(path: &Path, limit: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)
        .ok()?
        .take(limit as u64)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(bytes)
}

/// An argument that is cut goes whole, since half a secret might not be known for one. A program
/// that sets its title leaves empty arguments behind it.
fn words(bytes: &[u8]) -> Vec<OsText> {
    let mut words = Vec::from_iter(bytes.split(|&byte| byte == 0));
    if let Some(last) = words.last_mut().filter(|_| bytes.len() > MAX_COMMAND_BYTES) {
        *last = CUT;
    }
    while words.pop_if(|last| last.is_empty()).is_some() {}
    words.into_iter().map(OsText::from_bytes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_has_no_padding_and_a_long_command_no_half_argument() {
        let line = |bytes: &[u8]| {
            Command {
                words: words(bytes),
                secrets: Secrets::default(),
            }
            .masked()
        };
        assert_eq!(&*line(b"app\0\0it's\0"), r"app '' 'it'\''s'");
        assert_eq!(
            &*line(b"nginx: worker --password x\0\0\0"),
            "nginx: worker --password ***"
        );
        let long = [b"app\0pg://me:", &[b'x'; MAX_COMMAND_BYTES][..]].concat();
        assert_eq!(&*line(&long), "app ...");
    }
}
