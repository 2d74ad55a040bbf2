//! Finds the results that a path stands for: a directory, a pack, or `PACK:NAME`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::archive::{Archive, Unopened};
use crate::folder::Folder;
use crate::layout::open_regular;
use crate::portable_names::{UniqueNames, portable};
use crate::{Diagnostic, Error, diagnostic};

const MAX_FAULTS_SHOWN: usize = 10;
const MAX_NAMES_SHOWN: usize = 20;
const INTEL_EXTENSIONS: [&str; 6] = ["vxp", "tb5", "tb6", "tb7", "amplxe", "vtune"];

/// Where a result lies. It has not been read, and may be damaged.
#[derive(Clone)]
pub struct Location {
    pub name: String,
    pub(crate) folder: Folder,
}

#[derive(Default)]
pub struct Located {
    pub results: Vec<Location>,
    /// What is wrong with the pack that holds them.
    pub faults: Vec<Diagnostic>,
    /// The pack, if it was named as a whole.
    pub(crate) archive: Option<Arc<Archive>>,
}

impl Location {
    pub(crate) fn on_disk(path: PathBuf) -> Self {
        let name = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
        let name = name(&path).or_else(|| name(&path.canonicalize().ok()?));
        Self {
            name: name.unwrap_or_default(),
            folder: Folder::on_disk(path),
        }
    }

    /// What to give a command for this result: its directory, or `PACK:NAME`.
    pub fn path(&self) -> &Path {
        &self.folder.path
    }
}

impl Located {
    /// Gives at least one result.
    pub fn at(path: &Path) -> Result<Self, Error> {
        if path.is_file() {
            return Self::in_pack(path);
        }
        if let Some((pack, name)) = split_selector(path) {
            return Self::in_pack(&pack)?.select(pack, name);
        }
        let location = Location::on_disk(path.into());
        if location
            .folder
            .part_names()
            .map_err(Error::reading(path))?
            .is_empty()
        {
            let names = location.folder.names().unwrap_or_default();
            return Err(match names.iter().any(|name| is_intels(Path::new(name))) {
                true => Error::ClosedFormat(path.into()),
                false => Error::NotAResult(path.into()),
            });
        }
        let results = vec![location];
        Ok(Self {
            results,
            ..Self::default()
        })
    }

    /// As [`Self::at`], but a directory that is no result stands for the results in it, if any.
    pub fn under(path: &Path) -> Result<Self, Error> {
        match Self::at(path) {
            Err(Error::NotAResult(_) | Error::ClosedFormat(_)) if path.is_dir() => {}
            other => return other,
        }
        let entries = std::fs::read_dir(path).map_err(Error::reading(path))?;
        let mut results: Vec<_> = (entries.flatten().map(|entry| entry.path()))
            .map(|path| Location::on_disk(path.strip_prefix(".").unwrap_or(&path).into()))
            .filter(|location| location.folder.holds_a_recording())
            .collect();
        results.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self {
            results,
            ..Self::default()
        })
    }

    pub(crate) fn into_only(mut self, path: &Path) -> Result<Location, Error> {
        match self.results.len() {
            1 => Ok(self.results.remove(0)),
            _ => Err(Error::SeveralResults {
                pack: path.into(),
                names: self.names(),
            }),
        }
    }

    fn in_pack(path: &Path) -> Result<Self, Error> {
        let file = open_regular(path).map_err(Error::reading(path))?;
        let archive = Archive::open(file).map_err(|unopened| match unopened {
            Unopened::NoZip => identify(path),
            Unopened::OverLimit(limit) => Error::OverLimit {
                pack: path.into(),
                limit,
            },
            Unopened::Io(error) => Error::reading(path)(error),
        })?;
        let (archive, mut names) = (Arc::new(archive), UniqueNames::default());
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let location = |prefix: &str| {
            // A zip that was made inside a result has no folder to name it after.
            let name = names.claim(prefix.rsplit('/').nth(1).unwrap_or(&stem));
            let mut shown = path.as_os_str().to_owned();
            shown.push(format!(":{name}"));
            let folder = Folder::in_pack(shown.into(), archive.clone(), prefix.into());
            Location { name, folder }
        };
        let results: Vec<_> = archive
            .result_prefixes()
            .into_iter()
            .map(location)
            .collect();
        if results.is_empty() {
            return Err(match (identify(path), archive.faults.first()) {
                (error @ Error::ClosedFormat(_), _) => error,
                (_, Some(fault)) => Error::FaultyPack {
                    pack: path.into(),
                    fault: fault.clone(),
                },
                (_, None) => Error::NotAPack(path.into()),
            });
        }
        let mut faults = archive.faults.clone();
        if faults.len() > MAX_FAULTS_SHOWN {
            let more = faults.split_off(MAX_FAULTS_SHOWN).len();
            faults.push(format!("holds {more} more entries that are refused"));
        }
        let note = |fault: String| {
            diagnostic!(Damaged, "{pack} {fault}", pack = path.display(), fault)
                .with_help(Error::REPACK)
        };
        let faults = faults.into_iter().map(note).collect();
        Ok(Self {
            results,
            faults,
            archive: Some(archive),
        })
    }

    /// The rest of the pack is no concern of the result that was asked for.
    fn select(self, pack: PathBuf, name: &str) -> Result<Self, Error> {
        let wanted = portable(name).to_uppercase();
        match self
            .results
            .iter()
            .find(|result| result.name.to_uppercase() == wanted)
        {
            Some(result) => Ok(Self {
                results: vec![result.clone()],
                ..Self::default()
            }),
            None => Err(Error::NotInPack {
                pack,
                name: name.into(),
                names: self.names(),
            }),
        }
    }

    fn names(&self) -> String {
        let names = self.results.iter().map(|result| result.name.as_str());
        let mut names: Vec<_> = names.take(MAX_NAMES_SHOWN).collect();
        names.extend((self.results.len() > MAX_NAMES_SHOWN).then_some("..."));
        names.join(", ")
    }
}

/// Only the last component is split, so a drive letter's colon never is.
fn split_selector(path: &Path) -> Option<(PathBuf, &str)> {
    let last = path.file_name()?.to_str().filter(|_| !path.is_dir())?;
    last.rmatch_indices(':').find_map(|(colon, _)| {
        let pack = path.with_file_name(&last[..colon]);
        pack.is_file().then(|| (pack, &last[colon + 1..]))
    })
}

fn is_intels(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    INTEL_EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// From a machine of either byte order.
pub fn is_perf_data(path: &Path) -> bool {
    let mut magic = [0; 8];
    let read = open_regular(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && [b"PERFILE2", b"2ELIFREP"].contains(&&magic)
}

/// Says what a file is that did not open as a pack.
fn identify(path: &Path) -> Error {
    let mut start = Vec::new();
    if let Err(error) = open_regular(path).and_then(|file| file.take(256).read_to_end(&mut start)) {
        return Error::reading(path)(error);
    }
    if start.starts_with(b"PK\x03\x04") && start.windows(6).any(|bytes| bytes == b"/part-") {
        let fault = "is cut short, or damaged at its end, where a zip has its index".into();
        Error::FaultyPack {
            pack: path.into(),
            fault,
        }
    } else if is_perf_data(path) {
        Error::PerfData(path.into())
    } else if is_intels(path) {
        Error::ClosedFormat(path.into())
    } else {
        Error::NotAPack(path.into())
    }
}
