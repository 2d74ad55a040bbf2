//! Owns a part while it is being recorded, and keeps its manifest true.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::folder::Folder;
use crate::held::{HeldDirectory, HeldLog};
use crate::layout::{self, MANIFEST, NEXT_MANIFEST};
use crate::{
    Error, JournalEntry, LogWriter, Manifest, Recorder, Run, RunStatus, directory, unix_now_ms,
};

/// A directory that comes back under `rm -r` makes that fail.
const SETTLING_TIME: Duration = Duration::from_secs(1);
const MAX_OTHER_NAMES: u32 = 100;
/// Room for the notes and totals that a manifest gains at the end of a run.
const SPARE_BYTES: usize = 4096;
/// On NFS an open file keeps its directory from being removed, so memory holds what it can.
const MAX_BYTES_IN_MEMORY: u64 = 64 << 20;

pub struct PartWriter {
    result: PathBuf,
    part: PathBuf,
    created_result: bool,
    manifest: Manifest,
    /// Where the result was asked for. The working directory itself may be removed.
    origin: PathBuf,
    directory: HeldDirectory,
    logs: BTreeMap<String, HeldLog>,
    missing_since: Option<Instant>,
}

impl PartWriter {
    /// Starts a result at `path`, or under the next default name.
    pub fn create(path: Option<&Path>, manifest: Manifest) -> Result<Self, Error> {
        let (result, created_result) = match path {
            Some(path) if manifest.rank.is_some() => {
                (path.to_owned(), join_job(path, &manifest.job)?)
            }
            Some(path) => (path.to_owned(), directory::create_named(path)?),
            None => (directory::create_default()?, true),
        };
        let index = manifest.rank.map_or(0, |rank| rank.index);
        let part = layout::part_path(&result, index);
        let draft = directory::create_draft(&result, index).map_err(|error| {
            if created_result {
                let _ = fs::remove_dir(&result);
            }
            Error::writing(&part)(error)
        })?;
        let mut writer = Self::new(result, draft, manifest);
        writer.created_result = created_result;
        match writer.heartbeat().and_then(|()| writer.publish(part)) {
            Ok(()) => Ok(writer),
            Err(error) => {
                writer.discard();
                Err(error)
            }
        }
    }

    fn new(result: PathBuf, part: PathBuf, mut manifest: Manifest) -> Self {
        manifest.recorder = Some(Recorder::this_process());
        Self {
            origin: std::path::absolute(&result).unwrap_or_else(|_| result.clone()),
            directory: HeldDirectory::open(&part),
            logs: BTreeMap::new(),
            missing_since: None,
            created_result: false,
            result,
            part,
            manifest,
        }
    }

    /// Lets the part appear with its manifest in it. A directory that holds files cannot be
    /// renamed over, so of two recorders that were given one name, only one succeeds.
    fn publish(&mut self, part: PathBuf) -> Result<(), Error> {
        match fs::rename(&self.part, &part) {
            Ok(()) => {
                // Not every file system keeps a directory's number through a rename.
                self.directory = HeldDirectory::open(&part);
                self.part = part;
                Ok(())
            }
            Err(_) if part.symlink_metadata().is_ok() => Err(match self.manifest.rank {
                Some(_) => Error::ExistsInJob(self.result.clone()),
                None => Error::Exists(self.result.clone()),
            }),
            Err(error) => Err(Error::writing(&part)(error)),
        }
    }

    /// Takes up a result's only part again. The caller has seen that its recorder is gone.
    pub fn reopen(result: &Path, mut manifest: Manifest) -> Result<Self, Error> {
        manifest.adopt().map_err(|cause| Error::NewerFormat {
            path: result.into(),
            cause,
        })?;
        let part = layout::part_path(result, manifest.rank.map_or(0, |rank| rank.index));
        let mut writer = Self::new(result.into(), part.clone(), manifest);
        for name in Folder::on_disk(part.clone()).logs() {
            // One that cannot be read is no reason to refuse the other runs.
            let log = HeldLog::finished(&part.join(&name));
            writer.logs.extend(log.map(|log| (name, log)));
        }
        writer.heartbeat().map(|()| writer)
    }

    pub fn result_path(&self) -> &Path {
        &self.result
    }

    /// The path that was asked for, if the result has had to take another.
    pub fn displaced_from(&self) -> Option<&Path> {
        let is_there = std::path::absolute(&self.result).is_ok_and(|now| now == self.origin);
        (!is_there).then_some(&self.origin)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Changes reach the disk with the next heartbeat.
    pub fn manifest_mut(&mut self) -> &mut Manifest {
        &mut self.manifest
    }

    /// Removes the log of `run`'s latest attempt, and puts `earlier` in its place.
    pub fn undo_run(&mut self, run: &Run, earlier: &Run) -> Result<(), Error> {
        self.put_run(earlier);
        self.restore()?;
        self.heartbeat()?;
        self.logs.remove(&run.log_name());
        let log = self.part.join(run.log_name());
        fs::remove_file(&log).map_err(Error::writing(&log))
    }

    /// Makes `run` the next attempt at the run with its id, and opens a new log for it.
    pub fn start_run(&mut self, run: &mut Run) -> Result<LogWriter, Error> {
        run.status = RunStatus::Recording;
        run.started_unix_ms = Some(unix_now_ms());
        run.attempt += 1;
        self.put_run(run);
        self.logs.values_mut().for_each(HeldLog::shrink);
        self.restore()?;
        let log = LogWriter::create(self.part.join(run.log_name()), &self.manifest, run)?;
        self.logs.insert(run.log_name(), HeldLog::Open(log.file()));
        self.heartbeat()?;
        Ok(log)
    }

    /// Ends the log. If any write to it failed, so has the run, and the manifest says why.
    pub fn finish_run(&mut self, run: &mut Run, log: LogWriter) -> Result<(), Error> {
        self.manifest.secrets.mask_run(run);
        let written = log.finish(run);
        if let Err(error) = &written {
            run.status = RunStatus::Failed;
            run.error = Some(error.to_string());
        }
        self.put_run(run);
        written.and(self.restore()).and(self.heartbeat())
    }

    /// Tells readers on other machines that the recorder is alive.
    pub fn heartbeat(&mut self) -> Result<(), Error> {
        if let Some(recorder) = &mut self.manifest.recorder {
            recorder.heartbeat_unix_ms = unix_now_ms();
        }
        if !self.is_in_place() && !self.restore_if_harmless()? {
            return Ok(());
        }
        let size = self.replace_manifest()?;
        // The next manifest is written over these bytes, so a full disk cannot keep its own
        // error out of the result. Without them only that message is at risk.
        let _ = fs::write(
            self.part.join(NEXT_MANIFEST),
            vec![b' '; size + SPARE_BYTES],
        );
        Ok(())
    }

    pub fn close(mut self) -> Result<FinishedPart, Error> {
        self.restore()?;
        self.manifest.recorder = None;
        self.replace_manifest().map(|_| FinishedPart(self))
    }

    /// Removes a part in which nothing was recorded, and the result if that was made for it.
    pub fn discard(mut self) {
        // On NFS, a directory cannot be removed while a file in it is open.
        self.logs.clear();
        if !self.directory.is_at(&self.part) {
            return;
        }
        // The caller is already reporting the failure that led here.
        let _ = fs::remove_dir_all(&self.part);
        if self.created_result {
            let _ = fs::remove_dir(&self.result);
        }
    }

    pub fn put_run(&mut self, run: &Run) {
        match self
            .manifest
            .runs
            .iter_mut()
            .find(|known| known.id == run.id)
        {
            Some(known) => known.clone_from(run),
            None => self.manifest.runs.push(run.clone()),
        }
    }

    fn replace_manifest(&self) -> Result<usize, Error> {
        let (next, path) = (self.part.join(NEXT_MANIFEST), self.part.join(MANIFEST));
        let replace = || {
            let bytes = self.manifest.to_file_bytes()?;
            let mut file = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(&next)?;
            file.write_all(&bytes)?;
            file.set_len(bytes.len() as u64)?;
            drop(file);
            fs::rename(&next, &path).map(|()| bytes.len())
        };
        replace().map_err(Error::writing(&path))
    }
}

/// Writes a live part again after something has removed or moved it.
impl PartWriter {
    fn is_in_place(&self) -> bool {
        self.directory.is_at(&self.part)
            && (self.logs.iter()).all(|(name, log)| log.is_at(&self.part.join(name)))
    }

    /// For while the program runs. Its own `mkdir build` would fail if pitot had been first, so
    /// no directory above the result is made. Says whether the part is back.
    fn restore_if_harmless(&mut self) -> Result<bool, Error> {
        let is_due = self
            .missing_since
            .get_or_insert_with(Instant::now)
            .elapsed()
            >= SETTLING_TIME
            && self.origin.parent().is_some_and(Path::is_dir);
        if is_due {
            self.restore()?;
        }
        Ok(is_due)
    }

    /// Puts back whatever is missing. If something else has taken the result's name, the result
    /// gets another.
    pub fn restore(&mut self) -> Result<(), Error> {
        if self.is_in_place() {
            return Ok(());
        }
        let holds_a_stranger = self.logs.iter().any(|(name, log)| {
            let path = self.part.join(name);
            !log.is_at(&path) && path.symlink_metadata().is_ok()
        });
        if holds_a_stranger || !self.directory.is_at(&self.part) {
            let new = self.create_again()?;
            (self.result, self.part) = (new.result, new.part);
            (self.directory, self.created_result) = (new.directory, new.created_result);
        }
        for (name, log) in &self.logs {
            let path = self.part.join(name);
            if !log.is_at(&path) {
                log.write_again(&path).map_err(Error::writing(&path))?;
            }
        }
        self.missing_since = None;
        self.manifest.journal.push(JournalEntry {
            unix_ms: unix_now_ms(),
            text: "the result was removed while the program ran, and was written again".into(),
        });
        Ok(())
    }

    fn create_again(&self) -> Result<Self, Error> {
        let create = |path: &Path| Self::create(Some(path), self.manifest.clone());
        create(self.displaced_from().unwrap_or(&self.result)).or_else(|error| {
            self.other_names()
                .find_map(|path| create(&path).ok())
                .ok_or(error)
        })
    }

    /// `NAME.1` and so on, in the nearest directory that is left.
    fn other_names(&self) -> impl Iterator<Item = PathBuf> {
        let directory = self.origin.ancestors().skip(1).find(|path| path.is_dir());
        (1..=MAX_OTHER_NAMES).filter_map(move |number| {
            let mut name = self.origin.file_name()?.to_owned();
            name.push(format!(".{number}"));
            Some(directory?.join(name))
        })
    }
}

/// A part that is looked after for as long as the program that might remove it runs on.
pub struct FinishedPart(PartWriter);

impl FinishedPart {
    /// For when the wait may be long.
    pub fn release_files(&mut self) {
        let limit = MAX_BYTES_IN_MEMORY / self.0.logs.len().max(1) as u64;
        (self.0.logs.values_mut()).for_each(|log| log.shrink_if_under(limit));
    }

    /// Writes the part again if it has been removed, and then gives the result's path. One that
    /// was moved, or that `pitot delete` removed, is as the user wants it.
    pub fn restore(self) -> Result<Option<PathBuf>, Error> {
        let Self(mut part) = self;
        let directory = &part.directory;
        if part.is_in_place() || directory.was_deleted() || directory.was_moved_from(&part.part) {
            return Ok(None);
        }
        part.restore()?;
        part.replace_manifest()?;
        // A new part has this room set aside.
        let _ = std::fs::remove_file(part.part.join(NEXT_MANIFEST));
        Ok(Some(part.result))
    }
}

/// Lets each rank of a job into one directory with no lock, and keeps other jobs out.
/// Says whether the directory is the job's own to remove if it stays empty.
fn join_job(result: &Path, job: &str) -> Result<bool, Error> {
    let is_new = result.symlink_metadata().is_err();
    if is_new {
        fs::create_dir_all(result).map_err(Error::writing(result))?;
    }
    // Listed first: a part that another rank makes between the two looks is then among `parts`.
    let has_entries = !directory::is_vacant(result);
    let parts = directory::parts(result).unwrap_or_default();
    let owner = (parts.iter()).find_map(|part| Folder::on_disk(part.clone()).read_manifest().ok());
    if (has_entries && parts.is_empty()) || owner.is_some_and(|manifest| manifest.job != job) {
        return Err(Error::ExistsInJob(result.into()));
    }
    Ok(is_new)
}
