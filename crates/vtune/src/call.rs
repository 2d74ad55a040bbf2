//! A pitot command that stands for one of VTune's.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use pitot_report::shell;
use pitot_result::{OsText, Secrets};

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

    /// For a switch that is added after the program's own words.
    pub fn first_arg(&mut self, word: &str) {
        self.words.insert(1, word.into());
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
        self.option("--interval", format!("{ms}ms"))
    }

    pub fn to_shell(&self) -> String {
        // It ends up in the logs of jobs, and `vtl run` has it from an earlier call.
        let text = |word: &OsString| OsText::from_bytes(word.as_encoded_bytes());
        let words = Secrets::default().mask_arguments(&Vec::from_iter(self.words.iter().map(text)));
        let words = Vec::from_iter(words.iter().map(|word| shell::quoted(&word.to_text())));
        match &self.directory {
            Some(directory) => format!(
                "(cd {} && pitot {})",
                shell::quoted(&directory.to_string_lossy()),
                words.join(" ")
            ),
            None => format!("pitot {}", words.join(" ")),
        }
    }

    pub fn words(&self) -> &[OsString] {
        &self.words
    }
}
