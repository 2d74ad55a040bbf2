//! Copies the results in a pack to disk. No path from the pack is used as it stands: a result
//! gets a fresh directory with a portable name, and in it only files with pitot's own names.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::transfer::{Arrival, Transfer, copy_what_survives};
use crate::folder::Member;
use crate::{Error, Located, Location, diagnostic};

/// `pack` may be `PACK:NAME`. Each result goes under its own name in `directory`.
pub fn unpack(pack: &Path, directory: &Path) -> Result<Transfer, Error> {
    let Located {
        results,
        faults,
        archive,
    } = Located::at(pack)?;
    if !results.iter().all(|result| result.folder.is_packed()) {
        return Err(Error::AlreadyUnpacked(pack.into()));
    }
    fs::create_dir_all(directory).map_err(Error::writing(directory))?;
    let mut transfer = Transfer {
        faults,
        ..Transfer::default()
    };
    let mut strays = archive.map_or(0, |archive| archive.file_count());
    for packed in results {
        let members = packed.folder.members();
        strays = strays.saturating_sub(members.len());
        let target = directory
            .strip_prefix(".")
            .unwrap_or(directory)
            .join(&packed.name);
        match extract(&packed, &members, &target) {
            Ok(arrival) => transfer.arrived.push(arrival),
            Err(error) => transfer.left_out.push(error),
        }
    }
    if strays > 0 {
        let warning = diagnostic!(
            FilesLeft,
            "files in {pack} that belong to no result are not unpacked: {strays}",
            pack = pack.display(),
            strays
        );
        transfer
            .notes
            .push(warning.with_help("any zip tool lists them"));
    }
    Ok(transfer)
}

/// Copies one result, from a directory or a pack, to a new directory.
pub fn copy(result: &Location, target: &Path) -> Result<(), Error> {
    match result.folder.any_denial() {
        Some(error) => Err(error),
        None => extract(result, &result.folder.members(), target).map(drop),
    }
}

fn extract(packed: &Location, members: &[Member], target: &Path) -> Result<Arrival, Error> {
    // What a later pitot wrote may have files that this one would not know to copy.
    packed.open()?;
    // This fails on a link too, so nothing below can be led out of the directory.
    fs::create_dir(target).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Error::UnpackedExists(target.into()),
        _ => Error::writing(target)(error),
    })?;
    if let Err(error) = members
        .iter()
        .try_for_each(|member| copy_file(member, target))
    {
        // Half a result would pass for a damaged one, and stand in the way of the next attempt.
        let _ = fs::remove_dir_all(target);
        return Err(error);
    }
    Ok(Arrival {
        from: packed.path().into(),
        inspection: Location::on_disk(target.into()).inspect(),
        added_sources: Vec::new(),
    })
}

fn copy_file(member: &Member, target: &Path) -> Result<(), Error> {
    let folder = target.join(&member.folder_name);
    fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
    // A file that cannot be opened is missed, and named, when the copy is verified.
    let Ok(contents) = member.folder.open(&member.name) else {
        return Ok(());
    };
    let path = folder.join(&member.name);
    File::create_new(&path)
        .and_then(|mut file| copy_what_survives(contents, &mut file))
        .map_err(Error::writing(&path))
}
