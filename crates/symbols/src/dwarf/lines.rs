//! A unit's line table.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::context::Context;
use super::file::Reader;
use crate::LineRow;
use crate::range_map::RangeMap;

#[derive(Default)]
pub(super) struct Lines {
    /// Runs of contiguous code, each with its rows in order of address.
    sequences: RangeMap<Vec<Row>>,
    files: Vec<Option<SourceFile>>,
}

struct Row {
    address: u64,
    file: u32,
    line: u32,
    discriminator: u32,
}

/// A unit lists hundreds of headers, so paths are joined only for those that are hit.
struct SourceFile {
    /// The compilation directory, the file's directory and its name.
    parts: [Option<Reader>; 3],
    path: OnceLock<Arc<str>>,
}

impl Lines {
    /// Keeps the sequences before any damage.
    pub fn parse(unit: gimli::UnitRef<Reader>, context: &Context) -> Lines {
        let Some(program) = unit.line_program.clone() else {
            return Lines::default();
        };
        let mut program = program.rows();
        let (mut sequences, mut rows) = (Vec::new(), Vec::<Row>::new());
        while let Some(Some((_, row))) = context.check(program.next_row()) {
            let address = row.address();
            if row.end_sequence() {
                let rows = std::mem::take(&mut rows);
                if let Some(first) = rows
                    .first()
                    .filter(|first| first.address >= context.code_start)
                {
                    sequences.push((first.address..address, rows));
                }
            } else {
                // Of several rows for one address, the last describes the instruction.
                rows.pop_if(|last| last.address == address);
                let line = row
                    .line()
                    .and_then(|line| u32::try_from(line.get()).ok())
                    .unwrap_or(0);
                rows.push(Row {
                    address,
                    file: u32::try_from(row.file_index()).unwrap_or(u32::MAX),
                    line,
                    discriminator: u32::try_from(row.discriminator()).unwrap_or(0),
                });
            }
        }
        let header = program.header();
        let file = |index: u64| {
            Some(SourceFile {
                parts: path_parts(unit, header, index)?,
                path: OnceLock::new(),
            })
        };
        let files = (0..=header.file_names().len() as u64).map(file).collect();
        Lines {
            sequences: RangeMap::new(sequences),
            files,
        }
    }

    /// Where each row starts, in order.
    pub fn addresses(&self) -> impl Iterator<Item = u64> {
        let sequences = self.sequences.entries().iter();
        sequences.flat_map(|(_, rows)| rows.iter().map(|row| row.address))
    }

    pub fn covers(&self, address: u64) -> bool {
        self.sequences.containing(address).next().is_some()
    }

    /// The file and line of the instruction at `address`.
    pub fn place(&self, address: u64) -> (Option<Arc<str>>, Option<u32>) {
        let rows = self
            .sequences
            .containing(address)
            .next()
            .map_or(&[][..], |(_, rows)| rows);
        match rows[..rows.partition_point(|row| row.address <= address)].last() {
            Some(row) => (
                self.file(Some(row.file.into())),
                Some(row.line).filter(|&line| line != 0),
            ),
            None => (None, None),
        }
    }

    pub fn file(&self, index: Option<u64>) -> Option<Arc<str>> {
        let file = self.files.get(usize::try_from(index?).ok()?)?.as_ref()?;
        Some(Arc::clone(
            file.path.get_or_init(|| join(&file.parts).into()),
        ))
    }

    pub fn rows(&self, range: Range<u64>) -> Vec<LineRow> {
        let mut found = Vec::new();
        for (_, rows) in self.sequences.overlapping(range.clone()) {
            let first = rows
                .partition_point(|row| row.address <= range.start)
                .saturating_sub(1);
            found.extend(
                rows[first..]
                    .iter()
                    .take_while(|row| row.address < range.end)
                    .filter_map(|row| {
                        let file = self.file(Some(row.file.into()))?;
                        Some(LineRow {
                            address: row.address.max(range.start),
                            file,
                            line: row.line,
                            discriminator: row.discriminator,
                            scope: 0,
                        })
                    }),
            );
        }
        found.sort_by_key(|row| row.address);
        found.dedup_by(|next, row| {
            next.address == row.address
                || (next.line, next.discriminator, &next.file)
                    == (row.line, row.discriminator, &row.file)
        });
        found
    }
}

pub(super) fn file_path(unit: gimli::UnitRef<Reader>, index: u64) -> Option<String> {
    Some(join(&path_parts(
        unit,
        unit.line_program.as_ref()?.header(),
        index,
    )?))
}

fn path_parts(
    unit: gimli::UnitRef<Reader>,
    header: &gimli::LineProgramHeader<Reader>,
    index: u64,
) -> Option<[Option<Reader>; 3]> {
    let file = header.file(index)?;
    // Directory 0 is the compilation directory itself.
    let directory = file
        .directory(header)
        .filter(|_| file.directory_index() != 0);
    let directory = directory.and_then(|directory| unit.attr_string(directory).ok());
    let name = unit.attr_string(file.path_name()).ok()?;
    Some([unit.comp_dir.clone(), directory, Some(name)])
}

/// Joins by the rules of the machine that compiled the file, whichever machine reads it.
fn join(parts: &[Option<Reader>]) -> String {
    let mut path = String::new();
    for part in parts
        .iter()
        .flatten()
        .map(|part| String::from_utf8_lossy(part.bytes()))
    {
        if part.starts_with('/') || path.is_empty() {
            path = part.into_owned();
        } else if part != "." && !part.is_empty() {
            path = format!(
                "{}/{}",
                path.trim_end_matches('/'),
                part.trim_start_matches("./")
            );
        }
    }
    path
}
