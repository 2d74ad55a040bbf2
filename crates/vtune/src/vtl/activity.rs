//! What `vtl activity` defines, and the `pitot record` that runs it.

use std::path::{Path, PathBuf};

use pitot_report::problem::Problem;
use serde::{Deserialize, Serialize};

use super::sampling::Sampling;
use super::words::{self, Words};
use crate::call::Call;
use crate::console::Console;
use crate::machine;
use crate::values::number;

/// Stored in the user's project: fields may be added, and never changed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    pub name: String,
    /// Wall time, with the start delay.
    pub seconds: Option<f64>,
    /// Absent for one that was unpacked, since nothing from a pack is run.
    pub sampling: Option<Sampling>,
    pub command: Vec<String>,
    pub directory: Option<PathBuf>,
    pub modules_of_interest: Vec<String>,
}

impl Activity {
    pub fn parse(words: &mut Words, console: &mut Console) -> Result<Self, Problem> {
        let (mut activity, mut sampling) = (Self::default(), Sampling::default());
        while let Some(word) = words.argument() {
            let Some(option) = word.strip_prefix('-') else {
                if !activity.name.is_empty() {
                    return Err(words::unknown("activity", &word));
                }
                activity.name = word;
                continue;
            };
            let mut value = || words.value(&word);
            match option.trim_start_matches('-').to_lowercase().as_str() {
                "d" | "duration" => {
                    activity.seconds =
                        Some(number(&word, &value()?)?).filter(|&seconds| seconds > 0.0)
                }
                "c" | "collector" => {
                    if let Some(other) =
                        Some(value()?).filter(|name| !name.eq_ignore_ascii_case("sampling"))
                    {
                        return Err(Problem::new(
                            format!("pitot has no collector `{other}`"),
                            "use `-c sampling`; its results have call stacks too",
                        ));
                    }
                }
                "o" | "option" | "options" => sampling.read("-o", &value()?, console)?,
                "of" | "option-file" => sampling.read_file(&value()?, console)?,
                "app" | "application" => activity.set_application(&value()?, console)?,
                "moi" => activity
                    .modules_of_interest
                    .extend(value()?.split(',').map(|module| module.trim().into())),
                "q" | "quiet" => console.is_quiet = true,
                _ => return Err(words::unknown("activity", &word)),
            }
        }
        match activity.seconds {
            Some(seconds) if seconds <= sampling.delay_seconds => Err(Problem::new(
                format!(
                    "the start delay of {} s leaves nothing of the {seconds} s of -d",
                    sampling.delay_seconds
                ),
                "-d includes the delay; add the time to sample for",
            )),
            None if !sampling.stops_with_program && !activity.command.is_empty() => {
                Err(Problem::new(
                    "with -sterm no, nothing would end the collection",
                    "give -d SECONDS",
                ))
            }
            _ => Ok(Self {
                sampling: Some(sampling),
                ..activity
            }),
        }
    }

    /// Reads `PROGRAM,ARGS,DIR`. The arguments may hold commas, so the last part is the directory
    /// only if it looks like one.
    fn set_application(&mut self, text: &str, console: &mut Console) -> Result<(), Problem> {
        let text = unquoted(text);
        let (program, rest) = text.split_once(',').unwrap_or((text, ""));
        let is_directory = |last: &str| {
            last.is_empty() || last.starts_with(['/', '.']) || Path::new(last).is_dir()
        };
        let (arguments, directory) = match rest.rsplit_once(',') {
            Some((arguments, last)) if is_directory(unquoted(last)) => (arguments, last),
            // Within quotes, a comma is surely an argument's.
            Some((arguments, last)) if arguments.matches('"').count().is_multiple_of(2) => {
                console.warn(format!("in -app, `{last}` is no directory here, so it is taken as part of the arguments; a comma at the end says that this is meant"));
                (rest, "")
            }
            _ => (rest, ""),
        };
        let mut program = unquoted(program).to_owned();
        if program.is_empty() {
            return Err(Problem::new(
                "-app names no program",
                "write -app PROGRAM,ARGS,DIR",
            ));
        }
        // The activity may be run from anywhere.
        let here = std::env::current_dir().unwrap_or_default();
        let directory = here.join(unquoted(directory));
        if let Some(path) = [&here, &directory]
            .map(|place| place.join(&program))
            .into_iter()
            .find(|path| path.is_file() && (program.contains('/') || is_executable(path)))
        {
            program = path.components().as_path().to_string_lossy().into();
        }
        self.command = [program]
            .into_iter()
            .chain(split_arguments(unquoted(arguments)))
            .collect();
        self.directory = Some(directory.components().collect());
        Ok(())
    }

    /// `extra` is for `pitot record` as it is.
    pub fn to_call(
        &self,
        result: &Path,
        extra: &[String],
        console: &mut Console,
    ) -> Result<Call, Problem> {
        let Some(sampling) = &self.sampling else {
            return Err(Problem::new(
                format!(
                    "{} holds only results, since it came from a pack or has lost its definition",
                    self.name
                ),
                "define it again with `vtl activity`",
            ));
        };
        let mut call = Call::new("record");
        let is_for_another_cpu = extra.iter().any(|word| word.starts_with("--cpu-model"));
        sampling.add_to(
            &mut call,
            || is_for_another_cpu || machine::has_counters(),
            console,
        );
        if let Some(seconds) = self.seconds {
            call.option(
                "--duration",
                (((seconds - sampling.delay_seconds) * 1e6).round() / 1e6).to_string(),
            );
        }
        if self.command.is_empty() || machine::sees_whole_system() {
            console.warn("every process on this machine is sampled, as vtl did; `pitot record -- PROGRAM` samples one program and its children");
            call.arg("-a");
        } else {
            console.warn("vtl sampled the whole system, which this user may not do, so only the program and its children are sampled");
        }
        call.args(extra).option("-o", result);
        if !self.command.is_empty() {
            call.args(sampling.kills_program.then_some("--kill"))
                .args((!sampling.stops_with_program).then_some("--outlast"))
                .arg("--")
                .args(&self.command);
        }
        call.directory = self
            .directory
            .clone()
            .filter(|directory| std::env::current_dir().ok().as_ref() != Some(directory));
        Ok(call)
    }
}

/// Without a pair of quotes around the whole.
fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    inside
        .filter(|inside| !inside.contains('"'))
        .unwrap_or(text)
}

/// At blanks, but for those between double quotes. Quotes that do not pair are plain text.
fn split_arguments(text: &str) -> Vec<String> {
    let has_pairs = text.matches('"').count().is_multiple_of(2);
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    for c in text.chars() {
        if c.is_whitespace() && !is_quoted {
            words.extend(word.take());
        } else if c == '"' && has_pairs {
            is_quoted = !is_quoted;
            word.get_or_insert_default();
        } else {
            word.get_or_insert_default().push(c);
        }
    }
    words.extend(word);
    words
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    path.metadata().is_ok_and(|file| file.mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Path) -> bool {
    true
}
