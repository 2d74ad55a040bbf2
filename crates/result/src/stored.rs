//! Opens a result and gives all of it that survives, with a note for whatever does not.

use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use crate::chunk::{Found, Scanner};
use crate::log_reader::{self, Log};
use crate::manifest::{self, Rejected, open_regular};
use crate::{
    Error, Loss, Manifest, Note, Recorder, Run, RunStatus, Sample, Tables, directory, payload,
};

const DAMAGE_HELP: &str =
    "the figures are from what survives; copy the result again if the original is whole";

pub struct StoredResult {
    pub path: PathBuf,
    /// Never empty.
    pub parts: Vec<Part>,
    /// Parts that had to be left out, and manifests that had to be rebuilt.
    pub damage: Vec<Note>,
}

pub struct Part {
    pub manifest: Manifest,
    pub recorder_is_alive: bool,
    path: PathBuf,
}

pub struct RunContents {
    /// The run as it really stands, which the manifest may not have lived to say.
    pub run: Run,
    pub tables: Tables,
    /// One for each of the run's events.
    pub losses: Vec<Loss>,
    pub damage: Vec<Note>,
    pub log_size: u64,
}

impl StoredResult {
    pub fn open(path: &Path) -> Result<Self, Error> {
        if path.is_file() {
            return Err(Error::NotAResult(path.into()));
        }
        let (mut parts, mut damage, mut first_error) = (Vec::<Part>::new(), Vec::new(), None);
        for part_path in directory::parts(path).map_err(Error::reading(path))? {
            match Part::open(part_path, &mut damage) {
                Ok(part)
                    if parts
                        .first()
                        .is_some_and(|first| first.manifest.job != part.manifest.job) =>
                {
                    let message = format!(
                        "{} is from another job and is left out",
                        part.path.display()
                    );
                    damage.push(Note::new(message).with_help("move it to a directory of its own"));
                }
                Ok(part) => parts.push(part),
                Err(error @ Error::NewerFormat { .. }) => return Err(error),
                Err(error) => {
                    damage.push(Note::new(error.to_string()).with_help(error.help()));
                    first_error.get_or_insert(error);
                }
            }
        }
        if parts.is_empty() {
            return Err(first_error.unwrap_or_else(|| Error::NotAResult(path.into())));
        }
        Ok(Self {
            path: path.into(),
            parts,
            damage,
        })
    }
}

impl Part {
    fn open(path: PathBuf, damage: &mut Vec<Note>) -> Result<Self, Error> {
        let file = path.join(manifest::FILE_NAME);
        let found = Manifest::read(&path).or_else(|rejected| {
            let Rejected::Damaged(cause) = rejected else {
                return Err(rejected);
            };
            let rebuilt = rebuild_manifest(&path)?;
            let message = format!(
                "{} is damaged ({cause}) and was rebuilt from the logs",
                file.display()
            );
            damage.push(Note::new(message).with_help(DAMAGE_HELP));
            Ok(rebuilt)
        });
        match found {
            Ok(manifest) => {
                let recorder_is_alive = manifest.recorder.as_ref().is_some_and(Recorder::is_alive);
                Ok(Self {
                    manifest,
                    recorder_is_alive,
                    path,
                })
            }
            Err(Rejected::Newer { found, writer }) => Err(Error::NewerFormat {
                path,
                found,
                writer,
            }),
            Err(Rejected::Damaged(_)) => Err(match open_regular(&file) {
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                    Error::reading(&file)(error)
                }
                _ => Error::Unreadable(path),
            }),
        }
    }

    /// Streams the samples of one of the manifest's runs. Their ids are positions in the
    /// tables that come back.
    pub fn read_run(&self, planned: &Run, on_samples: &mut dyn FnMut(&[Sample])) -> RunContents {
        let path = self.path.join(planned.log_name());
        let mut log = match planned.attempt {
            0 => Log::default(),
            _ => log_reader::read(
                open_regular(&path).map(BufReader::new),
                planned.events.len(),
                on_samples,
            ),
        };
        let finished = log
            .finished
            .take()
            .filter(|run| run.id == planned.id && run.events == planned.events);
        let is_cut = finished.is_none() && planned.status == RunStatus::Complete;
        let mut run = finished
            .filter(|_| planned.status == RunStatus::Recording)
            .unwrap_or_else(|| planned.clone());
        if run.status == RunStatus::Recording && !self.recorder_is_alive {
            run.status = RunStatus::Interrupted;
            run.error = Some("the recorder was killed, or its machine went down".into());
        }
        let mut losses = match &run.outcome {
            Some(outcome) => outcome.totals.iter().map(|totals| totals.loss).collect(),
            None => std::mem::take(&mut log.losses),
        };
        losses.resize(run.events.len(), Loss::default());
        let damage = describe_damage(&path, &log, &run, is_cut)
            .into_iter()
            .collect();
        RunContents {
            run,
            tables: log.tables,
            losses,
            damage,
            log_size: log.size,
        }
    }
}

fn describe_damage(path: &Path, log: &Log, run: &Run, is_cut: bool) -> Option<Note> {
    let totals = run.outcome.iter().flat_map(|outcome| &outcome.totals);
    let written = totals.fold(0u64, |sum, totals| sum.saturating_add(totals.samples));
    let missing = written.saturating_sub(log.sample_count);
    let fault = match (&log.read_error, &log.damage_offsets[..]) {
        (Some(error), _) => format!("cannot be read ({error})"),
        (_, [offset]) => format!("is damaged at byte {offset}"),
        (_, [first, rest @ ..]) => format!(
            "is damaged at byte {first} and in {} more places",
            rest.len()
        ),
        _ if is_cut || (missing > 0 && run.status == RunStatus::Complete) => {
            format!("is cut short at byte {}", log.size)
        }
        _ => return None,
    };
    let cost = match missing {
        0 if run.outcome.is_some() => {
            "every sample is counted, but names or callers may be missing".into()
        }
        0 => "samples may be missing".into(),
        _ => format!("{missing} of its {written} samples are missing"),
    };
    Some(Note::new(format!("{} {fault}: {cost}", path.display())).with_help(DAMAGE_HELP))
}

pub(crate) fn logs(part: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(part).into_iter().flatten().flatten();
    let is_log = |name: &str| name.starts_with("run-") && name.ends_with(".log");
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_log))
        .map(|entry| entry.path())
        .collect()
}

/// Each log starts with the manifest as it then was, so the latest knows of every run before it.
fn rebuild_manifest(part: &Path) -> Result<Manifest, Rejected> {
    let start = |log: &PathBuf| match Scanner::new(BufReader::new(open_regular(log)?))?.next()? {
        Found::Chunk {
            kind: payload::START,
            payload,
        } => Manifest::from_json(&payload),
        _ => Err(Rejected::Damaged("the log has no start".into())),
    };
    let attempts = |manifest: &Manifest| {
        manifest
            .runs
            .iter()
            .map(|run| u64::from(run.attempt))
            .sum::<u64>()
    };
    let rank = |found: &Result<Manifest, Rejected>| match found {
        Ok(manifest) => Some(attempts(manifest)),
        Err(Rejected::Newer { .. }) => Some(u64::MAX),
        Err(Rejected::Damaged(_)) => None,
    };
    logs(part)
        .iter()
        .map(start)
        .max_by_key(rank)
        .unwrap_or_else(|| Err(Rejected::Damaged("there is no log".into())))
}
