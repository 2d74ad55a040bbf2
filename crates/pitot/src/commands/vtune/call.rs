//! A pitot command that stands for one of VTune's, and what the user is told about it.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::Parser;
use pitot_result::{Note, OsText, Secrets};

use crate::commands::Cli;
use crate::output::{message, summary};
use crate::problem::Problem;

#[derive(Default)]
pub struct Voice {
    pub is_quiet: bool,
    is_silent: bool,
    said: HashSet<String>,
}

impl Voice {
    pub fn silent() -> Self {
        Self {
            is_silent: true,
            ..Self::default()
        }
    }

    /// Says each thing once.
    pub fn warn(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.is_silent && !self.said.contains(&text) {
            message::warnings(&[Note::new(&text)]);
            self.said.insert(text);
        }
    }

    pub fn pass_over(&mut self, what: &str) {
        self.warn(format!("{what} only tunes VTune, and is passed over"));
    }

    pub fn announce(&self, call: &Call) {
        if !self.is_quiet {
            message::note(&format!("in pitot's own words: {}", call.to_shell()));
        }
    }

    /// Gives the command's status.
    pub fn run(&self, call: &Call) -> Result<u8, Problem> {
        self.announce(call);
        call.parse()?.command.run()
    }
}

#[derive(Clone, Default)]
pub struct Call {
    words: Vec<OsString>,
    /// Where a recorder is to run, if not here.
    pub directory: Option<PathBuf>,
}

impl Call {
    pub fn new(command: &str) -> Self {
        Self {
            words: vec![command.into()],
            directory: None,
        }
    }

    pub fn arg(&mut self, word: impl AsRef<OsStr>) -> &mut Self {
        self.words.push(word.as_ref().into());
        self
    }

    pub fn args(&mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.words
            .extend(words.into_iter().map(|word| word.as_ref().into()));
        self
    }

    pub fn option(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        match value.as_ref().as_encoded_bytes().starts_with(b"-") {
            true => self.arg([name.as_ref(), value.as_ref()].join("=".as_ref())),
            false => self.arg(name).arg(value),
        }
    }

    pub fn interval_ms(&mut self, ms: f64) -> &mut Self {
        self.option("--interval", format!("{}ms", ms.clamp(0.001, 1000.0)))
    }

    fn to_shell(&self) -> String {
        // It ends up in the logs of jobs, and `vtl run` has it from an earlier call.
        let text = |word: &OsString| OsText::from_bytes(word.as_encoded_bytes());
        let words = Secrets::default().mask_arguments(&Vec::from_iter(self.words.iter().map(text)));
        let words = Vec::from_iter(words.iter().map(|word| summary::quoted(&word.to_text())));
        match &self.directory {
            Some(directory) => format!(
                "(cd {} && pitot {})",
                summary::quoted(&directory.to_string_lossy()),
                words.join(" ")
            ),
            None => format!("pitot {}", words.join(" ")),
        }
    }

    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    pub fn parse(&self) -> Result<Cli, Problem> {
        Cli::try_parse_from([&"pitot".into()].into_iter().chain(&self.words)).map_err(|error| {
            let text = error.to_string();
            let cause = text
                .lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            Problem::new(
                cause,
                format!("the arguments were taken to mean: {}", self.to_shell()),
            )
        })
    }
}
