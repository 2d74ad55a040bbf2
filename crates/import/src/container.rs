//! Opens the three forms of perf.data, and finds their sections.
//!
//! ```text
//! file       header | attributes | records | index of features | features
//! pipe       magic  | records, of which some hold attributes and features
//! directory  `data` in the file form, and `data.0`, `data.1`, … with nothing but records
//! ```

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use pitot_ingest::Fields;

use crate::header::Header;
use crate::{Error, Fault};

const MAGIC: &[u8] = b"PERFILE2";
const PIPE_HEADER_BYTES: u64 = 16;
const FILE_HEADER_BYTES: u64 = 104;
const SECTION_BYTES: u64 = 16;
const MAX_SECTION_BYTES: u64 = 64 << 20;

pub struct Input {
    /// As messages show it.
    pub(crate) name: String,
    pub(crate) modified: Option<SystemTime>,
    files: Vec<DataFile>,
}

/// Its size is taken once, so that both readings agree while perf is still writing.
pub(crate) struct DataFile {
    file: File,
    size: u64,
}

/// The records in one of the files.
#[derive(Clone)]
pub(crate) struct Records<'a> {
    pub file: &'a DataFile,
    pub range: Range<u64>,
}

pub(crate) struct Contents<'a> {
    pub header: Header,
    pub records: Vec<Records<'a>>,
    pub damage: Option<String>,
}

impl Input {
    /// Takes a file, a directory from `perf record --threads`, or a named pipe.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || {
            let paths = match path.is_dir() {
                false => vec![path.to_owned()],
                true if !path.join("data").is_file() => return Err(Fault::NotPerfData),
                true => {
                    let others = (0..).map(|n| path.join(format!("data.{n}")));
                    let others = others.take_while(|path| path.is_file());
                    [path.join("data")].into_iter().chain(others).collect()
                }
            };
            let files = paths.iter().map(|path| match File::open(path)? {
                file if file.metadata()?.is_file() => DataFile::new(file),
                stream => DataFile::spool(stream),
            });
            files.collect()
        };
        Self::new(path.display().to_string(), open())
    }

    /// Keeps all of `stream` in a nameless temporary file.
    pub fn from_stream(name: &str, stream: impl Read) -> Result<Self, Error> {
        Self::new(name.into(), DataFile::spool(stream).map(|file| vec![file]))
    }

    fn new(name: String, files: Result<Vec<DataFile>, Fault>) -> Result<Self, Error> {
        match files {
            Ok(files) => {
                let modified = files[0]
                    .file
                    .metadata()
                    .and_then(|file| file.modified())
                    .ok();
                Ok(Self {
                    name,
                    modified,
                    files,
                })
            }
            Err(fault) => Err(Error::Input { name, fault }),
        }
    }

    pub(crate) fn contents(&self) -> Result<Contents<'_>, Fault> {
        let main = &self.files[0];
        let start = main
            .read(0..main.size.min(FILE_HEADER_BYTES))?
            .unwrap_or_default();
        check_magic(&start)?;
        let mut contents = Contents {
            header: Header::default(),
            records: Vec::new(),
            damage: None,
        };
        let mut fields = Fields(&start[MAGIC.len()..]);
        let range = match fields.u64() {
            Some(PIPE_HEADER_BYTES) => PIPE_HEADER_BYTES..main.size,
            _ => contents.read_sections(main, fields)?,
        };
        contents.records.push(Records { file: main, range });
        contents
            .records
            .extend(self.files[1..].iter().map(|file| Records {
                file,
                range: 0..file.size,
            }));
        if contents.header.is_directory && self.files.len() == 1 && contents.damage.is_none() {
            contents.damage = Some("its samples are in the files data.0, data.1 and so on; name the directory that holds them all".into());
        }
        Ok(contents)
    }
}

impl Contents<'_> {
    /// Gives the place of the records.
    fn read_sections(&mut self, file: &DataFile, mut fields: Fields) -> Result<Range<u64>, Fault> {
        let damaged = |what: &str| Fault::Damaged(format!("{what} is cut short or wrong"));
        let mut head = || {
            Some((
                fields.u64()?,
                section(&mut fields)?,
                section(&mut fields)?,
                section(&mut fields)?,
            ))
        };
        let (entry_size, attrs, data, event_types) = head()
            .filter(|(entry_size, ..)| *entry_size > SECTION_BYTES)
            .ok_or_else(|| damaged("its header"))?;
        let bad_events = || damaged("its list of events");
        let entries = file.read(attrs)?.ok_or_else(bad_events)?;
        for entry in entries.chunks_exact(entry_size as usize) {
            let (attr, ids) = entry.split_at(entry.len() - SECTION_BYTES as usize);
            let ids = file.read(section(&mut Fields(ids)).ok_or_else(bad_events)?)?;
            self.header.add_attr(attr, &ids.ok_or_else(bad_events)?)?;
        }
        self.header
            .add_event_types(&file.read(event_types)?.unwrap_or_default());

        // perf writes the size of the records, and all that follows them, as it ends.
        if data.is_empty() {
            self.damage = Some("perf was killed or is still writing, so the file lacks its build ids and its names of events".into());
            return Ok(data.start.min(file.size)..file.size);
        }
        let features = fields.u64().unwrap_or(0);
        for (position, feature) in (0..).zip((0..64).filter(|bit| features >> bit & 1 == 1)) {
            let entry = data.end.saturating_add(position * SECTION_BYTES);
            let entry = file.read(entry..entry.saturating_add(SECTION_BYTES))?;
            match entry.and_then(|entry| section(&mut Fields(&entry))) {
                Some(place) if place.end <= file.size => {
                    if Header::uses(feature) {
                        self.header
                            .add_feature(feature, &file.read(place)?.unwrap_or_default());
                    }
                }
                _ => self.damage = Some(format!("the file is cut short at byte {}", file.size)),
            }
        }
        if data.end > file.size {
            self.damage = Some(format!(
                "the file is cut short at byte {}, and its samples ran to byte {}",
                file.size, data.end
            ));
        }
        Ok(data.start.min(file.size)..data.end.min(file.size))
    }
}

fn section(fields: &mut Fields) -> Option<Range<u64>> {
    let start = fields.u64()?;
    Some(start..start.checked_add(fields.u64()?)?)
}

fn check_magic(start: &[u8]) -> Result<(), Fault> {
    Err(match start {
        _ if start.starts_with(MAGIC) => return Ok(()),
        [] => Fault::Empty,
        _ if start.starts_with(b"2ELIFREP") => Fault::Unsupported("a big-endian machine"),
        _ if start.starts_with(b"PERFFILE") => {
            Fault::Unsupported("the first version of the format")
        }
        [b'P', b'K', 3, 4, ..] => Fault::Wrapped("a zip"),
        [0x1f, 0x8b, ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', ..]
        | [b'B', b'Z', b'h', ..] => Fault::Wrapped("a compressed file"),
        _ => Fault::NotPerfData,
    })
}

impl DataFile {
    fn new(file: File) -> Result<Self, Fault> {
        Ok(Self {
            size: file.metadata()?.len(),
            file,
        })
    }

    fn spool(mut stream: impl Read) -> Result<Self, Fault> {
        let mut start = Vec::new();
        stream
            .by_ref()
            .take(MAGIC.len() as u64)
            .read_to_end(&mut start)?;
        check_magic(&start)?;
        let mut file = tempfile::tempfile().map_err(Fault::Spool)?;
        io::copy(&mut start.chain(stream), &mut file).map_err(Fault::Spool)?;
        Self::new(file)
    }

    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        (&self.file).read_exact(bytes)
    }

    /// `None` if it does not lie in the file.
    pub fn read(&self, section: Range<u64>) -> Result<Option<Vec<u8>>, Fault> {
        if section.end > self.size {
            return Ok(None);
        }
        if section.end - section.start > MAX_SECTION_BYTES {
            return Err(Fault::OverLimit(
                "a section of its header is larger than 64 MiB",
            ));
        }
        let mut bytes = vec![0; (section.end - section.start) as usize];
        self.read_at(section.start, &mut bytes)?;
        Ok(Some(bytes))
    }
}
