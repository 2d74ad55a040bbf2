//! A directory of a result, on disk or inside a pack, so that one reader serves both.

use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use crate::archive::Archive;
use crate::layout::{self, MANIFEST, NAMES, SOURCE_INDEX, SOURCES, is_log, open_regular};
use crate::manifest::Rejected;
use crate::{Error, Manifest};

#[derive(Clone)]
pub(crate) struct Folder {
    /// As messages show it. It leads to the files only if they are not packed.
    pub path: PathBuf,
    /// The pack, and what the names of this folder's entries start with.
    packed: Option<(Arc<Archive>, String)>,
}

/// One of the files that make up a result.
pub(crate) struct Member {
    /// Within the result. Both names are of pitot's own making, and safe on any system.
    pub folder_name: String,
    pub name: String,
    pub folder: Folder,
}

impl Folder {
    pub fn on_disk(path: PathBuf) -> Self {
        Self { path, packed: None }
    }

    pub fn in_pack(path: PathBuf, archive: Arc<Archive>, prefix: String) -> Self {
        let packed = Some((archive, prefix));
        Self { path, packed }
    }

    pub fn is_packed(&self) -> bool {
        self.packed.is_some()
    }

    pub fn child(&self, name: &str) -> Self {
        Self {
            path: self.path.join(name),
            packed: (self.packed.clone()).map(|(archive, prefix)| (archive, prefix + name + "/")),
        }
    }

    pub fn open(&self, name: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        match &self.packed {
            Some((archive, prefix)) => archive.read(&format!("{prefix}{name}")),
            None => Ok(Box::new(open_regular(&self.path.join(name))?)),
        }
    }

    /// The error, if the file is closed to this user. That is no damage, and has another remedy.
    pub fn denial(&self, name: &str) -> Option<Error> {
        let error = self.open(name).err()?;
        (error.kind() == io::ErrorKind::PermissionDenied)
            .then(|| Error::reading(&self.path.join(name))(error))
    }

    /// The first of a result's files that is closed to this user.
    pub fn any_denial(&self) -> Option<Error> {
        // A closed folder lists no members, so each is asked for the file that it must have.
        let parts = self.part_names().unwrap_or_default();
        (parts
            .iter()
            .find_map(|part| self.child(part).denial(MANIFEST)))
        .or_else(|| self.child(SOURCES).denial(SOURCE_INDEX))
        .or_else(|| (self.members().iter()).find_map(|file| file.folder.denial(&file.name)))
    }

    /// Holds a packed file to the zip's own checksum, which [`Self::open`] does not.
    pub fn check(&self, name: &str) -> io::Result<()> {
        match &self.packed {
            Some((archive, prefix)) => archive.check(&format!("{prefix}{name}")),
            None => Ok(()),
        }
    }

    pub fn size(&self, name: &str) -> u64 {
        match &self.packed {
            Some((archive, prefix)) => archive.size(&format!("{prefix}{name}")),
            None => fs::metadata(self.path.join(name)).map_or(0, |file| file.len()),
        }
    }

    /// Of its files and folders, sorted.
    pub fn names(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        match &self.packed {
            Some((archive, prefix)) => names.extend(archive.children(prefix).map(String::from)),
            None => {
                for entry in fs::read_dir(&self.path)? {
                    names.extend(entry?.file_name().into_string());
                }
            }
        }
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The names of a result's parts, in the order of their numbers.
    pub fn part_names(&self) -> io::Result<Vec<String>> {
        let mut names = self.names()?;
        names.retain(|name| {
            layout::part_number(name).is_some()
                && (self.is_packed() || self.path.join(name).is_dir())
        });
        names.sort_by_key(|name| layout::part_number(name));
        Ok(names)
    }

    /// The names of a part's logs.
    pub fn logs(&self) -> Vec<String> {
        let mut names = self.names().unwrap_or_default();
        names.retain(|name| is_log(name));
        names
    }

    pub fn read_manifest(&self) -> Result<Manifest, Rejected> {
        Manifest::read_from(self.open(MANIFEST)?)
    }

    /// Other tools write directories named `part-N` too.
    pub fn holds_a_recording(&self) -> bool {
        self.part_names().unwrap_or_default().iter().any(|part| {
            let part = self.child(part);
            !part.logs().is_empty() || !matches!(part.read_manifest(), Err(Rejected::Damaged(_)))
        })
    }

    /// All that travels with a result. Whatever else lies in its directory stays behind.
    pub fn members(&self) -> Vec<Member> {
        let mut members = Vec::new();
        let mut add = |folder_name: String, belongs: fn(&str) -> bool| {
            let folder = self.child(&folder_name);
            let names = folder.names().unwrap_or_default().into_iter();
            members.extend(names.filter(|name| belongs(name)).map(|name| Member {
                folder_name: folder_name.clone(),
                name,
                folder: folder.clone(),
            }));
        };
        for part in self.part_names().unwrap_or_default() {
            add(part, layout::is_recorded_file);
        }
        add(NAMES.into(), layout::is_names_file);
        add(SOURCES.into(), layout::is_source_file);
        members
    }
}
