//! Writes a pack, and verifies it by reading it back.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use rustc_hash::{FxHashMap, FxHashSet};

use super::gather::{PackOptions, Source, gather};
use super::mask;
use super::transfer::{Arrival, Transfer, copy_what_survives};
use crate::layout::{MANIFEST, SOURCE_INDEX, SOURCES, is_log};
use crate::portable_names::UniqueNames;
use crate::sources::{self, Index, Indexed};
use crate::{Diagnostic, Error, Located, Location, Manifest, StoredResult, diagnostic};

struct Chosen {
    name: String,
    result: StoredResult,
    added_sources: Vec<PathBuf>,
}

/// Each path may be a result, a pack or `PACK:NAME`. If none can be read, no file is made.
pub fn pack(paths: &[PathBuf], output: &Path, options: &PackOptions) -> Result<Transfer, Error> {
    let mut transfer = Transfer::default();
    let mut chosen = choose(paths, &mut transfer);
    if chosen.is_empty() {
        return Ok(transfer);
    }
    let file = File::create_new(output).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Error::PackExists(output.into()),
        _ => Error::writing(output)(error),
    })?;
    let written =
        write(file, &mut chosen, options, &mut transfer.notes).map_err(Error::writing(output));
    let packed = written
        .and_then(|()| Located::at(output))
        .inspect_err(|_| {
            // The caller reports the failure that led here.
            let _ = fs::remove_file(output);
        })?;
    transfer.faults.extend(packed.faults);
    let packed: FxHashMap<_, _> = packed
        .results
        .iter()
        .map(|copy| (&copy.name, copy))
        .collect();
    for Chosen {
        name,
        result,
        added_sources,
    } in chosen
    {
        let Some(copy) = packed.get(&name) else {
            transfer.left_out.push(Error::Unreadable(result.path));
            continue;
        };
        transfer.arrived.push(Arrival {
            from: result.path,
            inspection: copy.inspect(),
            added_sources,
        });
    }
    Ok(transfer)
}

fn choose(paths: &[PathBuf], transfer: &mut Transfer) -> Vec<Chosen> {
    let mut locations: Vec<Location> = Vec::new();
    for path in paths {
        match Located::at(path) {
            Ok(located) => {
                locations.extend(located.results);
                transfer.faults.extend(located.faults);
            }
            Err(error) => transfer.left_out.push(error),
        }
    }
    let mut seen = FxHashSet::default();
    locations.retain(|location| {
        seen.insert(
            location
                .path()
                .canonicalize()
                .unwrap_or(location.path().into()),
        )
    });
    let (mut chosen, mut names) = (Vec::new(), UniqueNames::default());
    for location in locations {
        // Whoever may read it can still pack it whole.
        if let Some(error) = location.folder.any_denial() {
            transfer.left_out.push(error);
            continue;
        }
        match location.open() {
            Ok(result) if result.is_being_recorded() => {
                transfer.left_out.push(Error::BeingRecorded(result.path));
            }
            Ok(result) => {
                let name = names.claim(&location.name);
                if name != location.name {
                    let path = result.path.display();
                    transfer.notes.push(diagnostic!(
                        Renamed,
                        "{path} is packed as {name}, a name that is free and that Windows accepts",
                        path,
                        name
                    ));
                }
                chosen.push(Chosen {
                    name,
                    result,
                    added_sources: Vec::new(),
                });
            }
            Err(error) => transfer.left_out.push(error),
        }
    }
    chosen
}

fn write(
    file: File,
    chosen: &mut [Chosen],
    options: &PackOptions,
    notes: &mut Vec<Diagnostic>,
) -> io::Result<()> {
    let mut zip = ZipArchiveWriter::new(BufWriter::new(file));
    for Chosen {
        name,
        result,
        added_sources,
    } in chosen
    {
        let created = result.parts[0].manifest.created_unix_ms / 1000;
        let mut folder = ZipFolder {
            zip: &mut zip,
            name,
            time: UtcDateTime::from_unix(created.min(u32::MAX.into()) as i64),
        };
        let parts: FxHashMap<_, _> = (result.parts.iter())
            .map(|part| (&part.folder.path, &part.manifest))
            .collect();
        for member in result.folder.members() {
            let is_replaced = options.sources && member.folder_name == SOURCES;
            // A file that cannot be opened is missed, and named, when the pack is verified.
            if let (false, Ok(contents)) = (is_replaced, member.folder.open(&member.name)) {
                let part = parts.get(&member.folder.path).copied();
                folder.add(&member.folder_name, &member.name, contents, part)?;
            }
        }
        if options.sources {
            let found = gather(result, options, notes);
            folder.add_sources(&found)?;
            added_sources.extend(found.into_iter().filter_map(|source| source.read_from));
        }
    }
    // The results may be deleted next, so the pack must be on the disk by then.
    zip.finish().map_err(to_io)?.into_inner()?.sync_all()
}

struct ZipFolder<'a> {
    zip: &'a mut ZipArchiveWriter<BufWriter<File>>,
    name: &'a str,
    time: UtcDateTime,
}

impl ZipFolder<'_> {
    fn add(
        &mut self,
        folder: &str,
        name: &str,
        contents: impl Read,
        part: Option<&Manifest>,
    ) -> io::Result<()> {
        // Logs are compressed already, and damage inside a deflated one would cost all its rest.
        let is_stored = is_log(name);
        let (mut entry, framing) = (self.zip.new_file(format!("{}/{folder}/{name}", self.name)))
            .compression_method(if is_stored {
                CompressionMethod::STORE
            } else {
                CompressionMethod::DEFLATE
            })
            .last_modified(self.time)
            .unix_permissions(0o100_644)
            .start()
            .map_err(to_io)?;
        let descriptor = if is_stored {
            let mut data = framing.wrap(&mut entry);
            mask::copy_log(contents, &mut data, part)?;
            data.finish().map_err(to_io)?.1
        } else {
            let mut data = framing.wrap(DeflateEncoder::new(&mut entry, Compression::default()));
            if name == MANIFEST {
                let known = part.map(|part| part.secrets.clone()).unwrap_or_default();
                copy_what_survives(&*mask::manifest(contents, &known)?, &mut data)?;
            } else {
                copy_what_survives(contents, &mut data)?;
            }
            let (encoder, descriptor) = data.finish().map_err(to_io)?;
            encoder.finish()?;
            descriptor
        };
        entry.finish(descriptor).map(drop).map_err(to_io)
    }

    fn add_sources(&mut self, found: &[Source]) -> io::Result<()> {
        let mut index = Index::new();
        for (number, source) in (1..).zip(found) {
            let indexed = Indexed {
                number,
                crc32: sources::checksum(&source.recorded_path, &source.bytes),
                newer: source.is_newer,
            };
            self.add(SOURCES, &indexed.file_name(), &*source.bytes, None)?;
            index.insert(source.recorded_path.clone(), indexed);
        }
        if index.is_empty() {
            return Ok(());
        }
        self.add(
            SOURCES,
            SOURCE_INDEX,
            &*serde_json::to_vec_pretty(&index)?,
            None,
        )
    }
}

/// Keeps the kind of a failed write, on which the advice depends.
fn to_io(error: rawzip::Error) -> io::Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(error) => error,
        other => io::Error::other(rawzip::Error::from(other)),
    }
}
