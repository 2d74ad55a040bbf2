//! What `vtl activity` defines, and the `pitot record` that runs it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::sampling::Sampling;
use super::words::{self, Words};
use crate::commands::vtune::call::{Call, Voice};
use crate::commands::vtune::{machine, number};
use crate::problem::Problem;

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
    pub fn parse(words: &mut Words, voice: &mut Voice) -> Result<Self, Problem> {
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
                "o" | "option" | "options" => sampling.read("-o", &value()?, voice)?,
                "of" | "option-file" => sampling.read_file(&value()?, voice)?,
                "app" | "application" => activity.set_application(&value()?)?,
                "moi" => activity
                    .modules_of_interest
                    .extend(value()?.split(',').map(|module| module.trim().into())),
                "q" | "quiet" => voice.is_quiet = true,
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
    fn set_application(&mut self, text: &str) -> Result<(), Problem> {
        let unquoted = |part: &str| part.trim().trim_matches('"').to_owned();
        let (program, rest) = text.split_once(',').unwrap_or((text, ""));
        let is_directory = |last: &str| {
            last.is_empty() || last.starts_with(['/', '.']) || Path::new(last).is_dir()
        };
        let (arguments, directory) = rest
            .rsplit_once(',')
            .filter(|(_, last)| is_directory(&unquoted(last)))
            .unwrap_or((rest, ""));
        let mut program = unquoted(program);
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
            .find(|path| path.is_file())
        {
            program = path.components().as_path().to_string_lossy().into();
        }
        self.command = [program]
            .into_iter()
            .chain(unquoted(arguments).split_whitespace().map(Into::into))
            .collect();
        self.directory = Some(directory.components().collect());
        Ok(())
    }

    /// `extra` is for `pitot record` as it is.
    pub fn to_call(
        &self,
        result: &Path,
        extra: &[String],
        voice: &mut Voice,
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
            voice,
        );
        if let Some(seconds) = self.seconds {
            call.option(
                "--duration",
                (((seconds - sampling.delay_seconds) * 1e6).round() / 1e6).to_string(),
            );
        }
        if self.command.is_empty() || machine::sees_whole_system() {
            call.arg("-a");
        } else {
            voice.warn("vtl sampled the whole system, which this user may not do, so only the program and its children are sampled");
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
