//! Removes a result's own files, and nothing else.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::folder::Folder;
use crate::held::HeldDirectory;
use crate::layout::{self, NAMES, NEXT_MANIFEST, SOURCES, is_recorded_file};
use crate::{Diagnostic, Error, Located, diagnostic, sources};

/// Gives a note if the directory stays, because it holds files that are not the result's.
pub fn delete(path: &Path) -> Result<Option<Diagnostic>, Error> {
    // With a slash at its end, a link would pass for the directory that it leads to.
    let path: PathBuf = path.components().collect();
    let location = Located::at(&path)?.results.remove(0);
    if location.folder.is_packed() {
        return Err(Error::Packed(path));
    }
    if path.is_symlink() {
        return Err(Error::Link(path));
    }
    if !location.folder.holds_a_recording() {
        return Err(Error::NoRecording(path));
    }
    let parts = location
        .folder
        .part_names()
        .map_err(Error::reading(&path))?;
    // Each part is asked by itself, since a reader leaves out those of another job.
    for part in &parts {
        if crate::stored::is_being_recorded(location.folder.child(part))? {
            return Err(Error::BeingRecorded(path));
        }
    }
    if sources::read_index(&location.folder).is_ok() {
        empty(&location.folder.child(SOURCES), |name, _| {
            layout::is_source_file(name)
        })?;
    }
    empty(&location.folder.child(NAMES), |name, _| {
        layout::is_names_file(name) || layout::is_names_draft(name)
    })?;
    let names = location.folder.names().map_err(Error::reading(&path))?;
    let drafts = names.iter().filter(|name| layout::is_draft(name));
    for part in parts.iter().chain(drafts) {
        let part = location.folder.child(part);
        let is_directory = (part.path.symlink_metadata()).is_ok_and(|found| found.is_dir());
        let held = is_directory.then(|| HeldDirectory::open(&part.path));
        empty(&part, is_own)?;
        held.iter().for_each(HeldDirectory::mark_deleted);
    }
    let whole = path.canonicalize().map_err(Error::reading(&path))?;
    Ok((!remove_if_empty(&whole)?).then(|| {
        let warning = diagnostic!(
            FilesLeft,
            "{path} stays, with files in it that are not pitot's",
            path = path.display()
        );
        warning.with_help("look them over, and remove them yourself")
    }))
}

/// A killed recorder also leaves its next manifest, and the socket or pipe that controlled it.
fn is_own(name: &str, kind: fs::FileType) -> bool {
    let is_endpoint = !(kind.is_file() || kind.is_dir() || kind.is_symlink());
    is_recorded_file(name) || name == NEXT_MANIFEST || is_endpoint
}

fn empty(folder: &Folder, is_own: fn(&str, fs::FileType) -> bool) -> Result<(), Error> {
    if folder.path.is_symlink() || !folder.path.is_dir() {
        return Ok(());
    }
    for name in folder.names().map_err(Error::reading(&folder.path))? {
        let path = folder.path.join(&name);
        let kind = path
            .symlink_metadata()
            .map_err(Error::reading(&path))?
            .file_type();
        if is_own(&name, kind) && !kind.is_dir() {
            fs::remove_file(&path).map_err(|source| Error::Delete { path, source })?;
        }
    }
    remove_if_empty(&folder.path).map(drop)
}

fn remove_if_empty(path: &Path) -> Result<bool, Error> {
    match fs::remove_dir(path) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(false),
        Err(source) => Err(Error::Delete {
            path: path.into(),
            source,
        }),
    }
}
