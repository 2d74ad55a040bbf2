//! Libraries that run from inside another file, such as a zip that stores them uncompressed.

use std::path::{Path, PathBuf};

use crate::Binary;
use crate::source::{Source, path_from_bytes};

const PAGE_BYTES: u64 = 4096;
/// How far before its code a library may start, in a zip and in any other file. A JIT's scratch
/// file is searched in vain for each of its mappings.
const MAX_ZIP_DISTANCE: u64 = 512 << 20;
const MAX_DISTANCE: u64 = 1 << 20;
const ZIP_HEADER: &[u8] = b"PK\x03\x04";
const ZIP_HEADER_BYTES: usize = 30;

impl Binary {
    /// The ELF file inside `actual` that has code in the `len` bytes mapped from `offset`. Its
    /// path is `known_as`, then `!/` and its own name.
    pub fn open_member(actual: &Path, known_as: &Path, offset: u64, len: u64) -> Option<Binary> {
        let archive = Source::open(actual, known_as).ok()?;
        let is_zip = *archive.read(0, 4).ok()? == *ZIP_HEADER;
        let pages = if is_zip {
            MAX_ZIP_DISTANCE
        } else {
            MAX_DISTANCE
        } / PAGE_BYTES;
        let is_elf = |&start: &u64| {
            archive
                .read(start, 4)
                .is_ok_and(|head| *head == *b"\x7fELF")
        };
        let starts = (0..pages).map_while(|back| offset.checked_sub(back * PAGE_BYTES));
        let start = starts.filter(|&start| start > 0).find(is_elf)?;

        let open = |path: PathBuf| Binary::new(archive.member(start, path).ok()?).ok();
        let soname = || Some(open(known_as.into())?.elf.linkage().ok()?.soname);
        let name = (zip_name(&archive, start).or_else(soname))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| format!("{start:#x}").into());
        let mut path = known_as.as_os_str().to_owned();
        path.extend(["!/".as_ref(), path_from_bytes(&name).as_os_str()]);
        open(path.into()).filter(|member| member.mapping_address(offset, len).is_some())
    }
}

/// From the header that ends at `start`: fixed fields, the name, and padding of up to 64 KiB.
fn zip_name(archive: &Source, start: u64) -> Option<Vec<u8>> {
    let length = start.min(ZIP_HEADER_BYTES as u64 + 2 * u64::from(u16::MAX));
    let before = archive.read(start - length, length).ok()?;
    (0..before.len()).rev().find_map(|at| {
        let (header, rest) = before[at..].split_first_chunk::<ZIP_HEADER_BYTES>()?;
        let [name, padding] =
            [26, 28].map(|at| usize::from(u16::from_le_bytes([header[at], header[at + 1]])));
        (header.starts_with(ZIP_HEADER) && name + padding == rest.len())
            .then(|| rest[..name].to_vec())
    })
}
