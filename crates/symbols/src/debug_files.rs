//! Finds the files that hold a binary's debug information, and proves that they belong to it.

use std::io::{Cursor, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use gimli::Reader as _;
use object::Endian;
use xz4rust::{DICT_SIZE_MIN, DICT_SIZE_PROFILE_9, XzDecoder, XzReader};

use crate::debuginfod::cached_files;
use crate::elf::{Elf, string_at};
use crate::problems::{ProblemKind, Problems};
use crate::root::open_within;
use crate::source::{Source, path_from_bytes};
use crate::{Error, Root};

const SYSTEM_DIRECTORY: &str = "/usr/lib/debug";
const MAX_MINI_DEBUG_INFO: u64 = 256 << 20;
const XZ_BUFFER: NonZeroUsize = NonZeroUsize::new(8192).unwrap();

/// The directories to search besides the system's and the binary's own.
pub(crate) struct DebugSearch {
    extra: Vec<PathBuf>,
    pub root: Option<Root>,
}

struct DebugLink {
    name: PathBuf,
    crc: u32,
}

/// The name of dwz's shared file, and its build id or checksum.
pub(crate) struct SharedLink {
    name: PathBuf,
    pub id: Vec<u8>,
}

impl DebugSearch {
    pub fn new(mut extra: Vec<PathBuf>) -> DebugSearch {
        extra.retain(|directory| !directory.as_os_str().is_empty());
        DebugSearch { extra, root: None }
    }

    pub fn from_environment() -> DebugSearch {
        let list = std::env::var_os("PITOT_DEBUG_DIRS").unwrap_or_default();
        DebugSearch::new(std::env::split_paths(&list).collect())
    }

    /// The separate debug file, by build id or debug link. Having none is normal; having only
    /// unfit ones is a problem.
    pub fn debug_file(&self, binary: &Elf, problems: &Problems) -> Option<Elf> {
        let link = problems.check(debug_link(binary)).flatten();
        let mut candidates = self.by_build_id(binary.build_id.as_deref().unwrap_or_default());
        if let Some(link) = &link {
            candidates.extend(self.by_link(binary, &link.name));
        }
        let mut refusal = None;
        for opened in self.open_each(&candidates) {
            let verdict = match opened {
                // A link often has the binary's own name.
                Ok(file)
                    if file.section(".debug_info").is_none()
                        && file.section(".symtab").is_none() =>
                {
                    continue;
                }
                Ok(file) if file.source.stamp() == binary.source.stamp() => continue,
                Ok(file) => match mismatch(binary, link.as_ref(), &file) {
                    Ok(None) => return Some(file),
                    Ok(Some(what)) => (
                        format!(
                            "{} is from another build (its {what} differs)",
                            file.path().display()
                        ),
                        None,
                    ),
                    Err(error) => (error.to_string(), error.remedy_for_limit()),
                },
                Err(error) if error.is_not_found() => continue,
                Err(error) => (error.to_string(), error.remedy_for_limit()),
            };
            refusal.get_or_insert(verdict);
        }
        let (refusal, remedy) = refusal?;
        let remedy = remedy.unwrap_or(
            "install the one made with this build, or name its directory in PITOT_DEBUG_DIRS",
        );
        let message = format!(
            "the debug file of {} was ignored: {refusal}; {remedy}",
            binary.path().display(),
        );
        problems.report(ProblemKind::DebugFile, message);
        None
    }

    /// The file into which dwz moved what `file` shares with others.
    pub fn shared_file(&self, file: &Elf, problems: &Problems) -> Option<Elf> {
        let SharedLink { name, id } = problems.check(shared_link(file))??;
        // A relative name starts from the real file, not from its link under .build-id.
        let real = file
            .path()
            .canonicalize()
            .unwrap_or_else(|_| file.path().to_owned());
        let mut candidates = vec![directory_of(&real).join(&name)];
        candidates.extend(self.by_build_id(&id));
        candidates.extend(self.by_file_name(file, &name));
        let is_it = |shared: &Elf| {
            shared.build_id.as_ref() == Some(&id)
                || matches!(debug_sup(shared), Ok(Some((true, own))) if own.id == id)
        };
        let found = self.open_each(&candidates).flatten().find(is_it);
        if found.is_none() {
            let message = format!(
                "{} keeps part of its debug information in {}, which is missing or from another \
                 build, so inlined functions lack names; install it, or name its directory in \
                 PITOT_DEBUG_DIRS",
                file.path().display(),
                name.display()
            );
            problems.report(ProblemKind::SharedDebugFile, message);
        }
        found
    }

    /// Tries each path as the process sees it, and then as we do.
    pub fn open_each<'a>(
        &'a self,
        paths: &'a [PathBuf],
    ) -> impl Iterator<Item = Result<Elf, Error>> {
        paths.iter().flat_map(|path| {
            let inside = self.root.iter().filter_map(|root| open_within(root, path));
            inside.chain(std::iter::once_with(|| Elf::open(path)))
        })
    }

    /// Where the package of a binary's split DWARF may be: wherever a debug link could lead, and
    /// beside its debug file, under either's name.
    pub fn packages(&self, binary: &Elf, debug_file: Option<&Elf>) -> Vec<PathBuf> {
        let name = |file: &Elf| {
            let mut name = file.path().file_name().unwrap_or_default().to_owned();
            name.push(".dwp");
            PathBuf::from(name)
        };
        let mut paths = self.by_link(binary, &name(binary));
        for file in debug_file.iter() {
            paths.extend(
                [name(binary), name(file)].map(|name| directory_of(file.path()).join(name)),
            );
        }
        paths
    }

    /// Where a file may have moved to: beside `owner`, or into one of the extra directories.
    pub fn by_file_name(&self, owner: &Elf, path: &Path) -> Vec<PathBuf> {
        let name = path.file_name().unwrap_or_default();
        let beside = directory_of(owner.path());
        std::iter::once(&beside)
            .chain(&self.extra)
            .map(|directory| directory.join(name))
            .collect()
    }

    fn roots(&self) -> impl Iterator<Item = &Path> {
        self.extra
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new(SYSTEM_DIRECTORY)])
    }

    fn by_build_id(&self, build_id: &[u8]) -> Vec<PathBuf> {
        let Some((first, rest)) = build_id.split_first() else {
            return Vec::new();
        };
        let rest = hex::encode(rest);
        self.roots()
            .map(|root| root.join(format!(".build-id/{first:02x}/{rest}.debug")))
            .chain(cached_files(&hex::encode(build_id)))
            .collect()
    }

    fn by_link(&self, binary: &Elf, name: &Path) -> Vec<PathBuf> {
        let directory = directory_of(binary.path());
        let below_root = directory.strip_prefix("/").unwrap_or(&directory);
        let mut paths = vec![directory.join(name), directory.join(".debug").join(name)];
        paths.extend(self.extra.iter().map(|extra| extra.join(name)));
        paths.extend(self.roots().map(|root| root.join(below_root).join(name)));
        paths
    }
}

pub(crate) fn directory_of(file: &Path) -> PathBuf {
    let mut path = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    path.pop();
    path
}

fn debug_link(binary: &Elf) -> Result<Option<DebugLink>, Error> {
    let bytes = binary.read_named(".gnu_debuglink")?;
    let name = string_at(&bytes, 0);
    let crc = bytes
        .get((name.len() + 1).next_multiple_of(4)..)
        .and_then(<[u8]>::first_chunk);
    Ok(crc.map(|&crc| DebugLink {
        name: path_from_bytes(name),
        crc: binary.endian.read_u32(crc),
    }))
}

pub(crate) fn shared_link(file: &Elf) -> Result<Option<SharedLink>, Error> {
    let link = file.read_named(".gnu_debugaltlink")?;
    let name = string_at(&link, 0);
    let Some(id) = link.get(name.len() + 1..) else {
        let is_link = |(is_supplementary, link): (bool, _)| (!is_supplementary).then_some(link);
        return Ok(debug_sup(file)?.and_then(is_link));
    };
    Ok(Some(SharedLink {
        name: path_from_bytes(name),
        id: id.into(),
    }))
}

/// DWARF 5's form of the link. The shared file has the section too, and says so in it.
fn debug_sup(file: &Elf) -> Result<Option<(bool, SharedLink)>, Error> {
    let bytes = file.read_named(".debug_sup")?;
    let mut section = gimli::EndianSlice::new(&bytes, file.byte_order());
    let mut parse = || {
        let (_version, is_supplementary) = (section.read_u16()?, section.read_u8()? != 0);
        let name = path_from_bytes(&section.read_null_terminated_slice()?);
        let length = section.read_uleb128_u16()?;
        let id = section.split(length.into())?.to_vec();
        gimli::Result::Ok((is_supplementary, SharedLink { name, id }))
    };
    let parsed = (!bytes.is_empty()).then(&mut parse).transpose();
    parsed.map_err(|error| file.source.malformed(format!(".debug_sup: {error}")))
}

/// What shows that `file` does not belong to `binary`, if anything does.
fn mismatch(
    binary: &Elf,
    link: Option<&DebugLink>,
    file: &Elf,
) -> Result<Option<&'static str>, Error> {
    Ok(match (&binary.build_id, &file.build_id, link) {
        (Some(wanted), Some(found), _) => (wanted != found).then_some("build id"),
        (_, _, Some(link)) => (file.source.crc32()? != link.crc).then_some("checksum"),
        _ => Some("build id"),
    })
}

/// The small file of symbols that Fedora and RHEL pack into their stripped binaries.
pub(crate) fn mini_debug_info(binary: &Elf) -> Result<Option<Elf>, Error> {
    let packed = binary.read_named(".gnu_debugdata")?;
    if packed.is_empty() {
        return Ok(None);
    }
    let mut image = Vec::new();
    let decoder = XzDecoder::in_heap_with_alloc_dict_size(DICT_SIZE_MIN, DICT_SIZE_PROFILE_9);
    XzReader::new_with_buffer_size_and_decoder(Cursor::new(packed), XZ_BUFFER, decoder)
        .take(MAX_MINI_DEBUG_INFO)
        .read_to_end(&mut image)
        .map_err(|error| binary.source.malformed(format!(".gnu_debugdata: {error}")))?;
    Elf::parse(Source::from_bytes(binary.path(), image)).map(Some)
}
