//! Reads a zip in place, and trusts nothing that it says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Bound;

use rawzip::{
    CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder, ZipFileHeaderRecord,
};

use crate::layout;

const MAX_ENTRIES: u64 = 200_000;
const MAX_NAME_BYTES: usize = 1024;
const MAX_DEPTH: usize = 16;
/// All the entries together may expand to this much, and this many times the size of the pack.
const FREE_BYTES: u64 = 64 << 20;
const MAX_EXPANSION: u64 = 100;
/// A header's name, extra field and comment may have 64 KiB each.
const HEADER_BYTES: usize = 4 << 16;

pub(crate) struct Archive {
    zip: ZipArchive<FileReader>,
    /// Files only, with `/` between the components of their names. An error is a refusal.
    entries: BTreeMap<String, Result<Entry, &'static str>>,
    /// Each completes a sentence that starts with the pack's name.
    pub faults: Vec<String>,
}

#[derive(Clone, Copy)]
struct Entry {
    place: ZipArchiveEntryWayfinder,
    is_deflated: bool,
}

pub(crate) enum Unopened {
    NoZip,
    OverLimit(String),
    Io(io::Error),
}

impl Archive {
    pub fn open(file: File) -> Result<Self, Unopened> {
        let size = file.metadata().map_err(Unopened::Io)?.len();
        let mut buffer = vec![0; HEADER_BYTES];
        let zip = ZipArchive::from_file(file, &mut buffer).map_err(|_| Unopened::NoZip)?;
        let mut room = size
            .saturating_mul(MAX_EXPANSION)
            .saturating_add(FREE_BYTES);
        let (mut entries, mut faults, mut seen) = (BTreeMap::new(), Vec::new(), 0);
        let mut headers = zip.entries(&mut buffer);
        while let Ok(Some(header)) = headers.next_entry() {
            seen += 1;
            if seen > MAX_ENTRIES {
                return Err(Unopened::OverLimit(format!(
                    "more than {MAX_ENTRIES} entries"
                )));
            }
            let given = String::from_utf8_lossy(header.file_path().as_bytes());
            let refusal = match plain_name(&given) {
                Err(refusal) => Some(refusal),
                Ok(_) if given.ends_with(['/', '\\']) => None,
                Ok(name) if entries.contains_key(&name) => Some("an earlier entry has that name"),
                Ok(name) => entries
                    .entry(name)
                    .or_insert(admit(&header, &mut room))
                    .err(),
            };
            if let Some(refusal) = refusal {
                let shown = &given[..given.floor_char_boundary(120)];
                faults.push(format!("holds {shown}, which is refused: {refusal}"));
            }
        }
        if seen < zip.entries_hint() {
            let listed = zip.entries_hint();
            faults.insert(
                0,
                format!("has a damaged index: {seen} of its {listed} entries can be found"),
            );
        }
        Ok(Self {
            zip,
            entries,
            faults,
        })
    }

    pub fn file_count(&self) -> usize {
        self.entries.len()
    }

    /// What stands before `part-N/` in the entries' names: one for each result.
    pub fn result_prefixes(&self) -> BTreeSet<&str> {
        fn prefix(name: &str) -> Option<&str> {
            let (folder, file) = name.rsplit_once('/')?;
            let (prefix, part) = folder.split_at(folder.rfind('/').map_or(0, |slash| slash + 1));
            layout::part_number(part)?;
            layout::is_recorded_file(file).then_some(prefix)
        }
        self.entries
            .keys()
            .filter_map(|name| prefix(name))
            .collect()
    }

    /// The next component of each name that starts with `prefix`.
    pub fn children<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        (self
            .entries
            .range::<str, _>((Bound::Included(prefix), Bound::Unbounded)))
        .map_while(move |(name, _)| name.strip_prefix(prefix)?.split('/').next())
    }

    pub fn size(&self, name: &str) -> u64 {
        self.entry(name)
            .map_or(0, |entry| entry.place.uncompressed_size_hint())
    }

    /// Leaves the zip's checksum aside: a result's files have finer ones of their own, with which
    /// damage costs a chunk and not the file.
    pub fn read(&self, name: &str) -> io::Result<Box<dyn Read + Send + '_>> {
        let Entry { place, is_deflated } = self.entry(name)?;
        let stored = self
            .zip
            .get_entry(place)
            .map_err(io::Error::other)?
            .reader();
        let size = place.uncompressed_size_hint();
        Ok(match is_deflated {
            true => Box::new(flate2::read::DeflateDecoder::new(stored).take(size)),
            false => Box::new(stored.take(size)),
        })
    }

    pub fn check(&self, name: &str) -> io::Result<()> {
        let entry = self
            .zip
            .get_entry(self.entry(name)?.place)
            .map_err(io::Error::other)?;
        io::copy(
            &mut entry.verifying_reader(self.read(name)?),
            &mut io::sink(),
        )
        .map(drop)
    }

    fn entry(&self, name: &str) -> io::Result<Entry> {
        let entry = self.entries.get(name).copied();
        entry
            .unwrap_or(Err("it is not in the pack"))
            .map_err(io::Error::other)
    }
}

/// Some tools on Windows write `\`, and some everywhere start with `./`.
fn plain_name(given: &str) -> Result<String, &'static str> {
    if given.len() > MAX_NAME_BYTES {
        return Err("its name is longer than the limit of 1,024 bytes");
    }
    let components: Vec<&str> = (given.split(['/', '\\']))
        .filter(|component| !matches!(*component, "" | "."))
        .collect();
    let is_absolute = matches!(
        given.as_bytes(),
        [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]
    );
    if is_absolute || components.contains(&"..") {
        return Err("its path leads out of the pack");
    }
    if components.len() > MAX_DEPTH {
        return Err("it lies deeper than the limit of 16 levels");
    }
    Ok(components.join("/"))
}

fn admit(header: &ZipFileHeaderRecord, room: &mut u64) -> Result<Entry, &'static str> {
    const TYPE: u32 = 0o170_000;
    const REGULAR: u32 = 0o100_000;
    if !matches!(header.mode().value() & TYPE, 0 | REGULAR) {
        return Err("it is a link or a device");
    }
    if header.flags().is_encrypted() {
        return Err("it is encrypted");
    }
    let is_deflated = match header.compression_method() {
        CompressionMethod::DEFLATE => true,
        CompressionMethod::STORE => false,
        _ => return Err("it is compressed by a method other than deflate"),
    };
    // Entries may share their bytes, so those that are read count as well as those that come out.
    let cost = header
        .uncompressed_size_hint()
        .max(header.compressed_size_hint());
    *room = (room.checked_sub(cost))
        .ok_or("the pack would expand past the limit of 64 MiB plus 100 times its size")?;
    let place = header.wayfinder();
    Ok(Entry { place, is_deflated })
}
