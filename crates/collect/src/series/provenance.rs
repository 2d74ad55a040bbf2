//! What `retry` needs that a result must not carry: proof that it was made here, and the
//! environment, which holds secrets.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

use nix::unistd::Uid;
use pitot_result::Manifest;
use sha2::{Digest, Sha256};

use crate::host;
use crate::launch::Environment;

/// For the environments of results that nobody retried.
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 3600);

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
    let machine_id: String = host::read("/etc/machine-id").unwrap_or_default();
    let host: String = host::sysctl("hostname").unwrap_or_default();
    hash(
        [
            &machine_id,
            &host,
            &Uid::effective().to_string(),
            &launch_id(manifest),
        ]
        .map(String::as_bytes),
    )
}

/// Covers all that decides what is run.
fn launch_id(manifest: &Manifest) -> String {
    let input = manifest.recipe.as_ref().map(|recipe| &recipe.input);
    hash([&serde_json::to_vec(&(&manifest.job, &manifest.command, input)).unwrap_or_default()[..]])
}

fn environment_path(manifest: &Manifest) -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    Some(
        state
            .or_else(|| Some(std::env::home_dir()?.join(".local/state")))?
            .join("pitot/environments")
            .join(launch_id(manifest)),
    )
}

pub(super) fn keep_environment(manifest: &Manifest, environment: &Environment) -> io::Result<()> {
    let path = environment_path(manifest).ok_or(io::ErrorKind::NotFound)?;
    let directory = path.parent().ok_or(io::ErrorKind::NotFound)?;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)?;
    for old in fs::read_dir(directory)?.flatten() {
        if old
            .metadata()
            .and_then(|file| file.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
        {
            let _ = fs::remove_file(old.path());
        }
    }
    let bytes: Vec<u8> = environment
        .iter()
        .flat_map(|(name, value)| [name.as_bytes(), b"\0", value.as_bytes(), b"\0"].concat())
        .collect();
    let written = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(&path)?
        .write_all(&bytes);
    written.inspect_err(|_| forget_environment(manifest))
}

/// That it is here also shows that this user recorded this command, on whichever node.
pub(super) fn kept_environment(manifest: &Manifest) -> Option<Environment> {
    let bytes = fs::read(environment_path(manifest)?).ok()?;
    let mut words = bytes
        .split(|&byte| byte == 0)
        .map(|word| OsString::from_vec(word.into()));
    Some(std::iter::from_fn(|| words.next().zip(words.next())).collect())
}

pub(super) fn forget_environment(manifest: &Manifest) {
    let _ = environment_path(manifest).map(fs::remove_file);
}
