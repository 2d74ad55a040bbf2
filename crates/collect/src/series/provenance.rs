//! What `retry` needs that a result must not carry: proof that it was made here, and the
//! environment and whole arguments, which hold secrets.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::Uid;
use pitot_result::{Command, Manifest, OsText, StoredResult};
use sha2::{Digest, Sha256};

use crate::host;
use crate::launch::Environment;

/// The endings of the files that are kept for one launch. The last holds its result's path.
const ENVIRONMENT: &str = "";
const ARGUMENTS: &str = "arguments";
const RESULT: &str = "result";

/// For the results that nobody retried or deleted.
const MAX_AGE: Duration = Duration::from_secs(90 * 24 * 3600);

pub(super) fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}

/// The machine's id is not in the result, so a stranger cannot seal a command for this machine.
pub(super) fn seal(manifest: &Manifest) -> String {
    seal_of(&launch_id(manifest, &manifest.command))
}

pub(super) fn is_sealed(manifest: &Manifest, seal: &str) -> bool {
    seal_of(&stored_id(manifest)) == seal
}

fn seal_of(launch_id: &str) -> String {
    let machine_id: String = host::read("/etc/machine-id").unwrap_or_default();
    let host: String = host::sysctl("hostname").unwrap_or_default();
    let user = Uid::effective().to_string();
    hash([&machine_id, &host, &user, launch_id].map(str::as_bytes))
}

/// Covers all that decides what is run. It is of the masked command, or it would be a way to
/// test guesses at a password.
fn launch_id(manifest: &Manifest, command: &Command) -> String {
    let input = manifest.recipe.as_ref().map(|recipe| &recipe.input);
    hash([&serde_json::to_vec(&(&manifest.job, command, input)).unwrap_or_default()[..]])
}

/// Of the command as it lies on disk. A stranger may put anything in the place of a mask, so a
/// command that merely masks to one of this user's is not this user's.
fn stored_id(manifest: &Manifest) -> String {
    let whole = manifest.secrets.command.as_ref();
    launch_id(manifest, whole.unwrap_or(&manifest.command))
}

/// A result that was stored with its secrets goes by its whole command.
fn launch_ids(manifest: &Manifest) -> impl Iterator<Item = String> {
    let commands = [&manifest.command].into_iter();
    (commands.chain(&manifest.secrets.command)).map(|command| launch_id(manifest, command))
}

/// The first is written to. The variable may not have been set when a result was recorded.
fn directories() -> impl Iterator<Item = PathBuf> {
    let chosen = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let usual = std::env::home_dir().map(|home| home.join(".local/state"));
    let states = chosen.filter(|path| path.is_absolute()).into_iter();
    (states.chain(usual)).map(|state| state.join("pitot/environments"))
}

/// Each without its ending.
fn places(manifest: &Manifest) -> impl Iterator<Item = PathBuf> {
    directories().flat_map(|directory| launch_ids(manifest).map(move |id| directory.join(id)))
}

fn all_kept() -> impl Iterator<Item = PathBuf> {
    let entries = directories().flat_map(fs::read_dir).flatten().flatten();
    entries.map(|entry| entry.path())
}

/// Keeps what is given, in the place of what was kept before.
pub(super) fn keep(
    manifest: &Manifest,
    result: &Path,
    environment: Option<&Environment>,
    arguments: Option<&[OsString]>,
) -> io::Result<()> {
    if environment.is_none() && arguments.is_none() {
        return Ok(());
    }
    let place = places(manifest).next().ok_or(io::ErrorKind::NotFound)?;
    let directory = place.parent().ok_or(io::ErrorKind::NotFound)?;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)?;
    forget_expired();
    forget_environment(manifest);
    let write = |ending: &str, words: Vec<&OsStr>| {
        let bytes = words.iter().flat_map(|word| [word.as_bytes(), b"\0"]);
        let mut file = (File::options().write(true).create_new(true).mode(0o600))
            .open(place.with_extension(ending))?;
        file.write_all(&Vec::from_iter(bytes).concat())
    };
    let write_all = || {
        write(RESULT, vec![result.canonicalize()?.as_os_str()])?;
        if let Some(environment) = environment {
            let words = environment.iter().flat_map(|(name, value)| [name, value]);
            write(ENVIRONMENT, words.map(|word| &**word).collect())?;
        }
        arguments.map_or(Ok(()), |all| {
            write(ARGUMENTS, all.iter().map(|word| &**word).collect())
        })
    };
    write_all().inspect_err(|_| forget_environment(manifest))
}

fn read_words(path: &Path) -> Option<Vec<OsString>> {
    let bytes = fs::read(path).ok()?;
    let words = bytes
        .strip_suffix(b"\0")
        .map(|all| all.split(|&byte| byte == 0));
    let words = words.into_iter().flatten();
    Some(words.map(|word| OsString::from_vec(word.into())).collect())
}

fn kept(manifest: &Manifest, ending: &str) -> Option<Vec<OsString>> {
    let id = stored_id(manifest);
    directories().find_map(|directory| read_words(&directory.join(&id).with_extension(ending)))
}

/// That it is here also shows that this user recorded this command, on whichever node.
pub(super) fn kept_environment(manifest: &Manifest) -> Option<Environment> {
    let mut words = kept(manifest, ENVIRONMENT)?.into_iter();
    Some(std::iter::from_fn(|| words.next().zip(words.next())).collect())
}

/// The same holds for these.
pub(super) fn kept_arguments(manifest: &Manifest) -> Option<Vec<OsText>> {
    let arguments = texts(&kept(manifest, ARGUMENTS)?);
    manifest
        .command
        .is_masked_form_of(&arguments)
        .then_some(arguments)
}

pub(super) fn texts(words: &[OsString]) -> Vec<OsText> {
    let text = |word: &OsString| OsText::from_bytes(word.as_bytes());
    words.iter().map(text).collect()
}

/// With the arguments.
pub(super) fn forget_environment(manifest: &Manifest) {
    let _ = RetryState(places(manifest).collect()).forget();
}

fn forget_expired() {
    for file in all_kept() {
        let changed = file.metadata().and_then(|file| file.modified());
        if changed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE)) {
            let _ = fs::remove_file(file);
        }
    }
}

/// What is kept outside a result for `retry`.
pub struct RetryState(Vec<PathBuf>);

impl RetryState {
    /// To be asked while the result is still there. One that cannot be read is known by its path.
    pub fn for_result(result: &Path) -> Self {
        forget_expired();
        if let Ok(result) = StoredResult::open(result) {
            return Self(places(&result.parts[0].manifest).collect());
        }
        let whole = result.canonicalize().ok().map(|path| vec![path.into()]);
        let is_its = |file: &PathBuf| {
            file.extension() == Some(RESULT.as_ref())
                && whole.is_some()
                && read_words(file) == whole
        };
        Self(all_kept().filter(is_its).collect())
    }

    /// Removes all that it can. An error names a file that stays.
    pub fn forget(self) -> Result<(), (PathBuf, io::Error)> {
        let endings = [ENVIRONMENT, ARGUMENTS, RESULT];
        let files = self
            .0
            .iter()
            .flat_map(|place| endings.map(|it| place.with_extension(it)));
        let mut outcome = Ok(());
        for file in files.filter(|file| file.exists()) {
            outcome = outcome.and(fs::remove_file(&file).map_err(|error| (file, error)));
        }
        outcome
    }
}
