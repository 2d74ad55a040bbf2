//! `mapfile.csv`, which says which files belong to which CPU.

use super::rows::MAX_ROWS;
use super::store::{self, TableStore};
use crate::cpu::Vendor;
use crate::{CpuModel, EventError};

const COLUMNS: &str = "Family-model,Version,Filename,EventType";
/// Where a mapfile may lie: at the top of intel/perfmon, or in the kernel's tree from any level.
const PLACES: [&str; 6] = [
    "",
    "perfmon/",
    "ARCH/",
    "arch/ARCH/",
    "pmu-events/arch/ARCH/",
    "tools/perf/pmu-events/arch/ARCH/",
];

pub(crate) struct Mapfile {
    /// The directory that it lies in: empty, or ending in `/`.
    pub base: String,
    location: String,
    entries: Vec<Entry>,
}

#[derive(Clone)]
pub(crate) struct Entry {
    line: u64,
    pub pattern: String,
    /// A `.json` file in Intel's layout, a directory in the kernel's.
    pub path: String,
    pub contents: Contents,
    pub core_pmu: &'static str,
    pub columns: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Core,
    /// Uncore events, or the offcore matrix.
    BeyondCore,
    /// Or anything else that holds no events.
    Metrics,
}

impl Entry {
    pub fn is_directory(&self) -> bool {
        !self.path.to_ascii_lowercase().ends_with(".json")
    }
}

impl Mapfile {
    /// The mapfiles in `store` that could list the vendor's CPUs, read one by one as they are asked for.
    pub fn all_in<'a>(
        store: &'a dyn TableStore,
        vendor: Vendor,
    ) -> impl Iterator<Item = Result<Mapfile, EventError>> + use<'a> {
        let arch = if vendor == Vendor::Arm {
            "arm64"
        } else {
            "x86"
        };
        PLACES.into_iter().filter_map(move |place| {
            let base = place.replace("ARCH", arch);
            let path = format!("{base}mapfile.csv");
            let text = store::read(store, &path).transpose()?;
            Some(text.and_then(|text| Mapfile::parse(&text, base, store.locate(&path))))
        })
    }

    fn parse(text: &str, base: String, location: String) -> Result<Mapfile, EventError> {
        let mut entries = Vec::new();
        let mut format = csv::ReaderBuilder::new();
        // A spreadsheet may have saved it with another separator.
        let rows = text.lines().filter(|line| !line.starts_with('#'));
        let separator = rows
            .flat_map(str::bytes)
            .find(|byte| b",;\t".contains(byte));
        format
            .delimiter(separator.unwrap_or(b','))
            .has_headers(false)
            .flexible(true)
            .comment(Some(b'#'))
            .trim(csv::Trim::All);
        // Lines that end in CRLF would otherwise be counted one late.
        let text = text.replace("\r\n", "\n");
        for record in format.from_reader(text.as_bytes()).records() {
            let record = record.map_err(|error| malformed(&location, 0, &error.to_string()))?;
            let line = record.position().map_or(0, csv::Position::line);
            if entries.len() == MAX_ROWS {
                let cause = format!("it has more than {MAX_ROWS} rows");
                return Err(malformed(&location, line, &cause));
            }
            let columns: Vec<String> = record.iter().map(str::to_owned).collect();
            let place_of = |title: &str| {
                columns
                    .iter()
                    .position(|own| own.eq_ignore_ascii_case(title))
            };
            match (place_of("Family-model"), place_of("Filename")) {
                (Some(0), Some(2) | None) => continue,
                (Some(_), _) => {
                    let cause = format!("the columns must start with {COLUMNS}");
                    return Err(malformed(&location, line, &cause));
                }
                (None, _) if columns.iter().all(String::is_empty) => continue,
                (None, _) => {}
            }
            let [pattern, _version, path, kind, ..] = &columns[..] else {
                let cause = format!("a row needs four columns: {COLUMNS}");
                return Err(malformed(&location, line, &cause));
            };
            let path = path.trim_matches('/');
            if !path.split('/').all(is_plain_name) {
                let cause = format!("`{path}` is not a path below the mapfile's directory");
                return Err(malformed(&location, line, &cause));
            }
            let contents = match kind.to_ascii_lowercase().as_str() {
                "core" | "hybridcore" => Contents::Core,
                "offcore" | "uncore" | "uncore experimental" => Contents::BeyondCore,
                _ => Contents::Metrics,
            };
            let core_pmu = match record.get(6).unwrap_or("").to_ascii_lowercase().as_str() {
                "core" => "cpu_core",
                "atom" => "cpu_atom",
                "lowpower_atom" => "cpu_lowpower",
                _ => "cpu",
            };
            let (pattern, path) = (pattern.clone(), path.to_owned());
            entries.push(Entry {
                line,
                pattern,
                path,
                contents,
                core_pmu,
                columns,
            });
        }
        Ok(Mapfile {
            base,
            location,
            entries,
        })
    }

    /// Intel's mapfile has a row for each file; in the kernel's, the first match wins.
    pub fn entries_for(&self, cpu: &CpuModel) -> Result<Vec<Entry>, EventError> {
        let mut found = Vec::new();
        for entry in &self.entries {
            let matches = cpu.matches(&entry.pattern).map_err(|error| {
                let cause = format!("`{}` is not a pattern of CPUs: {error}", entry.pattern);
                malformed(&self.location, entry.line, &cause)
            })?;
            if matches {
                found.push(entry.clone());
                if entry.is_directory() {
                    break;
                }
            }
        }
        Ok(found)
    }

    /// The rows that keep other CPUs from `entry`, by matching them first.
    pub fn ahead_of(&self, entry: &Entry) -> Vec<Entry> {
        let earlier = self.entries.iter().take_while(|own| own.line < entry.line);
        earlier.filter(|own| own.is_directory()).cloned().collect()
    }
}

/// A name that cannot lead out of its directory, on any system or in a URL.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-+ ".contains(c);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(is_plain)
}

fn malformed(location: &str, line: u64, cause: &str) -> EventError {
    EventError::new(format!(
        "{location}:{line}: the list of event tables is malformed"
    ))
    .note(cause)
    .help("correct that line, or get a fresh copy with `pitot events fetch`")
}
