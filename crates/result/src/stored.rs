//! Opens a result and gives all of it that survives, with a note for whatever does not.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::chunk::{Found, Scanner};
use crate::folder::Folder;
use crate::late_names::{LateNames, LateNotes};
use crate::layout::MANIFEST;
use crate::log_reader::{self, Log};
use crate::manifest::Rejected;
use crate::sources::Sources;
use crate::{
    AllSeries, Batch, Diagnostic, Error, Located, Location, Loss, Manifest, Recorder, Run,
    RunStatus, Sample, SourceText, Tables, diagnostic, payload,
};

const DAMAGE_HELP: &str =
    "the figures are from what survives; copy the result again if the original is whole";

pub struct StoredResult {
    /// Its directory, or `PACK:NAME`.
    pub path: PathBuf,
    /// Never empty.
    pub parts: Vec<Part>,
    /// Parts that had to be left out, and manifests that had to be rebuilt.
    pub damage: Vec<Diagnostic>,
    pub(crate) folder: Folder,
    pub(crate) sources: Sources,
}

#[derive(Clone)]
pub struct Part {
    pub manifest: Manifest,
    pub recorder_is_alive: bool,
    pub(crate) folder: Folder,
    /// The result's.
    pub(crate) late_names: Arc<LateNames>,
}

pub struct RunContents {
    /// The run as it really stands, which the manifest may not have lived to say.
    pub run: Run,
    pub tables: Tables,
    pub series: AllSeries,
    /// One for each of the run's events.
    pub losses: Vec<Loss>,
    pub damage: Vec<Diagnostic>,
    pub late_notes: LateNotes,
    pub log_size: u64,
}

impl StoredResult {
    /// One of its parts, as a result by itself.
    pub fn with_only(&self, part: &Part) -> Self {
        Self {
            path: self.path.clone(),
            parts: vec![part.clone()],
            damage: Vec::new(),
            folder: self.folder.clone(),
            sources: Sources::of(&self.folder),
        }
    }

    /// Takes a result's directory, a pack of one result, or `PACK:NAME`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut located = Located::at(path)?;
        let faults = std::mem::take(&mut located.faults);
        let mut result = located.into_only(path)?.open()?;
        result.damage.extend(faults);
        Ok(result)
    }

    /// The text that `pack --sources` stored for a file, by the path that the result's frames
    /// give. `None` if none was stored, or if it is damaged.
    pub fn source_text(&self, recorded_path: &str) -> Option<SourceText> {
        self.sources.text(recorded_path)
    }

    pub fn is_packed(&self) -> bool {
        self.folder.is_packed()
    }

    pub fn is_being_recorded(&self) -> bool {
        self.parts.iter().any(|part| part.recorder_is_alive)
    }
}

impl Location {
    pub fn open(&self) -> Result<StoredResult, Error> {
        let path = self.path();
        let (mut parts, mut damage, mut first_error) = (Vec::<Part>::new(), Vec::new(), None);
        let mut names_by_rank = FxHashMap::default();
        let late_names = Arc::new(LateNames::of(&self.folder));
        for name in self.folder.part_names().map_err(Error::reading(path))? {
            match Part::open(self.folder.child(&name), &late_names, &mut damage) {
                Ok(part)
                    if parts
                        .first()
                        .is_some_and(|first| first.manifest.job != part.manifest.job) =>
                {
                    let warning = diagnostic!(
                        PartIgnored,
                        "{part} is from another job and is left out",
                        part = part.folder.path.display()
                    );
                    damage.push(warning.with_help("move it to a directory of its own"));
                }
                Ok(part) => {
                    let rank = part.manifest.rank.map_or(0, |rank| rank.index);
                    let first = names_by_rank.entry(rank).or_insert_with(|| name.clone());
                    if *first == name {
                        parts.push(part);
                    } else {
                        let copy = part.folder.path.display();
                        let warning = diagnostic!(
                            PartIgnored,
                            "{copy} repeats {first} and is left out",
                            copy,
                            first
                        );
                        damage.push(warning.with_help("move the copy out of the result"));
                    }
                }
                Err(error @ Error::NewerFormat { .. }) => return Err(error),
                Err(error) => {
                    damage.push(error.to_diagnostic());
                    first_error.get_or_insert(error);
                }
            }
        }
        if parts.is_empty() {
            return Err(first_error.unwrap_or_else(|| Error::NotAResult(path.into())));
        }
        Ok(StoredResult {
            path: path.into(),
            parts,
            damage,
            folder: self.folder.clone(),
            sources: Sources::of(&self.folder),
        })
    }
}

impl Part {
    fn open(
        folder: Folder,
        late_names: &Arc<LateNames>,
        damage: &mut Vec<Diagnostic>,
    ) -> Result<Self, Error> {
        let path = folder.path.clone();
        let file = path.join(MANIFEST);
        let found = folder.read_manifest().or_else(|rejected| {
            let Rejected::Damaged(cause) = rejected else {
                return Err(rejected);
            };
            let rebuilt = rebuild_manifest(&folder)?;
            let (fault, help) = match folder.denial(MANIFEST) {
                Some(_) => ("cannot be read", Error::GRANT),
                None => ("is damaged", DAMAGE_HELP),
            };
            let warning = diagnostic!(
                Damaged,
                "{file} {fault} ({cause}) and was rebuilt from the logs",
                file = file.display(),
                fault,
                cause
            );
            damage.push(warning.with_help(help));
            Ok(rebuilt)
        });
        match found {
            Ok(manifest) => {
                let (manifest, recorder_is_alive) = match folder.is_packed() {
                    true => (manifest, false),
                    false => with_liveness(manifest, || folder.read_manifest().ok()),
                };
                Ok(Self {
                    manifest,
                    recorder_is_alive,
                    folder,
                    late_names: late_names.clone(),
                })
            }
            Err(Rejected::Newer(cause)) => Err(Error::NewerFormat { path, cause }),
            Err(Rejected::Damaged(_)) => {
                Err(folder.denial(MANIFEST).unwrap_or(Error::Unreadable(path)))
            }
        }
    }

    /// As [`Self::read_batches`], for the samples alone.
    pub fn read_run(&self, planned: &Run, on_samples: &mut dyn FnMut(&[Sample])) -> RunContents {
        self.read_batches(planned, &mut |batch| {
            if let Batch::Samples(samples, _) = batch {
                on_samples(samples);
            }
        })
    }

    /// Streams the samples and spans of one of the manifest's runs. Their ids are positions in
    /// the tables that come back.
    pub fn read_batches(&self, planned: &Run, on_batch: &mut dyn FnMut(Batch)) -> RunContents {
        let path = self.folder.path.join(planned.log_name());
        let mut log = match planned.attempt {
            0 => Log::default(),
            _ => log_reader::read(
                self.folder.open(&planned.log_name()).map(BufReader::new),
                &planned.events,
                &self.late_names,
                on_batch,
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
        self.manifest.secrets.mask_run(&mut run);
        if run.status == RunStatus::Recording && !self.recorder_is_alive {
            run.status = RunStatus::Interrupted;
            run.error = Some("the recorder was killed, or its machine went down".into());
        }
        let mut losses: Vec<_> = match &run.outcome {
            Some(outcome) => outcome.totals.iter().map(|totals| totals.loss).collect(),
            None => (0..run.events.len() as u32)
                .map(|event| Loss::latest(event, &log.series))
                .collect(),
        };
        losses.resize(run.events.len(), Loss::default());
        let damage = describe_damage(&path, &log, &run, is_cut)
            .into_iter()
            .collect();
        RunContents {
            run,
            tables: log.tables,
            series: log.series,
            losses,
            damage,
            late_notes: log.late_notes,
            log_size: log.size,
        }
    }
}

/// A recorder that is gone may have finished since `manifest` was read, and said so in a later one.
fn with_liveness(
    manifest: Manifest,
    read_again: impl Fn() -> Option<Manifest>,
) -> (Manifest, bool) {
    match manifest.recorder.as_ref().map(Recorder::is_alive) {
        Some(false) => {
            let latest = read_again().unwrap_or(manifest);
            let is_alive = latest.recorder.as_ref().is_some_and(Recorder::is_alive);
            (latest, is_alive)
        }
        is_alive => (manifest, is_alive.is_some()),
    }
}

fn describe_damage(path: &Path, log: &Log, run: &Run, is_cut: bool) -> Option<Diagnostic> {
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
    let help = match log.read_error.as_ref().map(io::Error::kind) {
        Some(io::ErrorKind::PermissionDenied) => Error::GRANT,
        _ => DAMAGE_HELP,
    };
    Some(
        diagnostic!(
            Damaged,
            "{file} {fault}: {cost}",
            file = path.display(),
            fault,
            cost
        )
        .with_help(help),
    )
}

/// A part that is damaged beyond reading has no recorder; of a later format's, nothing is known.
pub(crate) fn is_being_recorded(part: Folder) -> Result<bool, Error> {
    match Part::open(part, &Arc::default(), &mut Vec::new()) {
        Ok(part) => Ok(part.recorder_is_alive),
        Err(Error::Unreadable(_)) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Each log starts with the manifest as it then was, so the latest knows of every run before it.
fn rebuild_manifest(part: &Folder) -> Result<Manifest, Rejected> {
    let start = |log: &String| match Scanner::new(BufReader::new(part.open(log)?))?.next()? {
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
        Err(Rejected::Newer(_)) => Some(u64::MAX),
        Err(Rejected::Damaged(_)) => None,
    };
    part.logs()
        .iter()
        .map(start)
        .max_by_key(rank)
        .unwrap_or_else(|| Err(Rejected::Damaged("there is no log".into())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Command, Machine};

    #[test]
    fn a_recorder_that_has_just_finished_has_the_last_word() {
        let (command, machine) = (Command::default(), Machine::default());
        let closed = Manifest::new("job".into(), command, machine, Vec::new(), Vec::new());
        let mut stale = closed.clone();
        stale.recorder = Some(Recorder {
            pid_space: None,
            heartbeat_unix_ms: 0,
            ..Recorder::this_process()
        });
        let found = with_liveness(stale, || Some(closed.clone()));
        assert_eq!(found, (closed, false));
    }
}
