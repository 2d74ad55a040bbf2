//! A live process's mappings from `/proc`, for when the kernel's records do not tell enough.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use pitot_process::procfs::{directory, memory};

use super::module_table::is_file;
use crate::decode::record::{Identity, Map};

/// A library that is larger is not rebuilt from memory.
const MAX_IMAGE_BYTES: u64 = 512 << 20;

pub(crate) fn executable_maps(pid: u32) -> Vec<Map> {
    maps(pid)
        .into_iter()
        .filter_map(|(map, is_executable)| is_executable.then_some(map))
        .collect()
}

pub(crate) fn all_maps(pid: u32) -> Vec<Map> {
    maps(pid).into_iter().map(|(map, _)| map).collect()
}

/// Each stretch of code that has no file on disk, with each mapping of another file that it touches.
pub(crate) fn unbacked_code_beside_files(pid: u32) -> Vec<(Range<u64>, Map)> {
    let (all, mut found) = (maps(pid), Vec::new());
    let end = |map: &Map| map.start.saturating_add(map.length);
    for (index, (code, is_executable)) in all.iter().enumerate() {
        if *is_executable && (!is_file(&code.path) || code.path.ends_with(b" (deleted)")) {
            let around = all[index.saturating_sub(1)..]
                .iter()
                .take(3)
                .map(|(map, _)| map);
            let files = around.filter(|map| is_file(&map.path) && map.path != code.path);
            let touching = files.filter(|map| end(map) == code.start || map.start == end(code));
            found.extend(touching.map(|map| (code.start..end(code), map.clone())));
        }
    }
    found
}

/// Other paths at which a mapped file may be found: in the process's own mount namespace,
/// or through links that outlive its deletion.
pub(crate) fn aliases(map: &Map, path: &Path) -> [PathBuf; 3] {
    let process = directory(map.pid);
    [
        process
            .join("root")
            .join(path.strip_prefix("/").unwrap_or(path)),
        process.join("exe"),
        process.join(format!(
            "map_files/{:x}-{:x}",
            map.start,
            map.start.saturating_add(map.length)
        )),
    ]
}

/// Rebuilds the loaded parts of a deleted file from the process's memory. That gives its
/// unwind tables and exported names, and needs no privilege.
pub(crate) fn loaded_image(wanted: &Map) -> Option<Vec<u8>> {
    let maps = all_maps(wanted.pid);
    let file = maps
        .iter()
        .find(|map| map.start == wanted.start && map.path.starts_with(&wanted.path))?;
    let mut memory = memory(wanted.pid).ok()?;
    let mut image = Vec::new();
    for part in maps
        .iter()
        .filter(|map| map.identity == file.identity && map.path == file.path)
    {
        let end = part
            .file_offset
            .checked_add(part.length)
            .filter(|&end| end <= MAX_IMAGE_BYTES)? as usize;
        // Segments can share a page of the file; the first to map it has not been relocated.
        let skipped = (image.len() as u64)
            .saturating_sub(part.file_offset)
            .min(part.length);
        image.resize(image.len().max(end), 0);
        memory.seek(SeekFrom::Start(part.start + skipped)).ok()?;
        // A last page past the end of the file cannot be read, and stays zero.
        let _ = memory.read_exact(&mut image[(part.file_offset + skipped) as usize..end]);
        if !image.starts_with(b"\x7fELF") {
            return None;
        }
    }
    Some(image)
}

/// Each mapping, and whether it is executable.
fn maps(pid: u32) -> Vec<(Map, bool)> {
    let text = fs::read(directory(pid).join("maps")).unwrap_or_default();
    text.split(|&byte| byte == b'\n')
        .filter_map(|line| parse_line(pid, line))
        .collect()
}

fn parse_line(pid: u32, line: &[u8]) -> Option<(Map, bool)> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut field = || str::from_utf8(fields.next()?).ok();
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let ((start, end), permissions, offset, _device, inode) = (
        field()?.split_once('-')?,
        field()?,
        field()?,
        field()?,
        field()?,
    );
    let map = Map {
        pid,
        start: hex(start)?,
        length: hex(end)?.checked_sub(hex(start)?)?,
        file_offset: hex(offset)?,
        identity: Identity::Inode {
            number: inode.parse().ok()?,
            generation: 0,
        },
        path: fields
            .next()
            .unwrap_or_default()
            .trim_ascii_start()
            .to_vec(),
    };
    // The loader reserves the gaps between segments with no permissions.
    (!permissions.starts_with("---")).then(|| (map, permissions.contains('x')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_blanks() {
        let (map, is_executable) = parse_line(
            7,
            b"55a0-55f0 r-xp 00002000 fe:00 1234      /opt/my sim (deleted)",
        )
        .unwrap();
        assert_eq!(
            (map.start, map.length, map.file_offset, is_executable),
            (0x55a0, 0x50, 0x2000, true)
        );
        assert_eq!(map.path, b"/opt/my sim (deleted)");
    }
}
