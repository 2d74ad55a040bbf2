//! One CPU's files in a store, and the table that they make.

use std::collections::HashMap;

use super::encoder::Encoder;
use super::json::{self, Row, is_blank};
use super::mapfile::{Contents, Entry, Mapfile, is_plain_name};
use super::rows::MAX_ROWS;
use super::store::{self, MAX_TABLE_BYTES, TableStore};
use super::table::{MatrixPart, Table};
use crate::cpu::Vendor;
use crate::{CpuModel, EventError};

pub(crate) struct File {
    /// Relative to the mapfile.
    pub path: String,
    pub location: String,
    pub text: String,
    pub contents: Contents,
    pub core_pmu: &'static str,
    /// It defines the events that Arm's cores refer to by `ArchStdEvent`.
    pub is_standard: bool,
}

#[derive(Default)]
pub(crate) struct Files {
    pub entries: Vec<Entry>,
    /// The rows for other CPUs without which `entries` would match those too.
    pub entries_ahead: Vec<Entry>,
    pub present: Vec<File>,
    /// The locations of files that the mapfile names and the store lacks.
    pub absent: Vec<(String, Contents)>,
}

impl Files {
    /// Reads the files that hold `wanted`, by the first mapfile that leads to any for `cpu`.
    /// `Ok(None)` if the store has no mapfile at all.
    pub fn find(
        store: &dyn TableStore,
        cpu: &CpuModel,
        wanted: &[Contents],
    ) -> Result<Option<Files>, EventError> {
        let mut best: Option<Files> = None;
        for mapfile in Mapfile::all_in(store, cpu.vendor()) {
            let files = Files::read(store, &mapfile?, cpu, wanted)?;
            if !files.present.is_empty() {
                return Ok(Some(files));
            }
            best = best.filter(|best| !best.entries.is_empty()).or(Some(files));
        }
        Ok(best)
    }

    pub fn read(
        store: &dyn TableStore,
        mapfile: &Mapfile,
        cpu: &CpuModel,
        wanted: &[Contents],
    ) -> Result<Files, EventError> {
        let base = &mapfile.base;
        let json_in = |directory: &str| {
            let full = format!("{base}{directory}");
            let mut names = store
                .list(&full)
                .map_err(|e| store::unreadable(store, &full, &e))?;
            // `metricgroups.json` is a map of descriptions.
            names.retain(|n| n.ends_with(".json") && is_plain_name(n) && n != "metricgroups.json");
            names.sort();
            Ok::<Vec<_>, EventError>(names.iter().map(|n| format!("{directory}{n}")).collect())
        };
        let entries = mapfile.entries_for(cpu)?;
        let mut files = Files {
            entries_ahead: entries
                .last()
                .map_or(Vec::new(), |last| mapfile.ahead_of(last)),
            entries,
            ..Files::default()
        };
        // A mapfile may name one file any number of times.
        let mut bytes = 0;
        for entry in files
            .entries
            .iter()
            .filter(|entry| wanted.contains(&entry.contents))
        {
            let mut paths = vec![entry.path.clone()];
            if entry.is_directory() {
                paths = json_in(&format!("{}/", entry.path))?;
                if paths.is_empty() {
                    let location = store.locate(&format!("{base}{}/", entry.path));
                    files.absent.push((location, entry.contents));
                } else if cpu.vendor() == Vendor::Arm {
                    paths.splice(..0, json_in("")?);
                }
            }
            for path in paths {
                let location = store.locate(&format!("{base}{path}"));
                let (contents, core_pmu) = (entry.contents, entry.core_pmu);
                let is_standard = entry.is_directory() && !path.contains('/');
                match store::read(store, &format!("{base}{path}"))? {
                    Some(text) => {
                        bytes += text.len() as u64;
                        if bytes > MAX_TABLE_BYTES {
                            return Err(too_much(&location, "64 MiB"));
                        }
                        files.present.push(File {
                            path,
                            location,
                            text,
                            contents,
                            core_pmu,
                            is_standard,
                        });
                    }
                    None => files.absent.push((location, contents)),
                }
            }
        }
        Ok(files)
    }

    pub fn to_table(&self, cpu: &CpuModel, source: String) -> Result<Table, EventError> {
        let mut table = Table {
            source,
            ..Table::default()
        };
        let mut encoder = Encoder::new(cpu.vendor(), cpu.known());
        let (mut standard, mut row_count) = (HashMap::new(), 0);
        for file in self
            .present
            .iter()
            .filter(|file| file.contents != Contents::Metrics)
        {
            let rows = json::rows(&file.text).map_err(|error| file.invalid_json(&error))?;
            row_count += rows.len();
            if row_count > MAX_ROWS {
                return Err(too_much(&file.location, &format!("{MAX_ROWS} rows")));
            }
            for (index, row) in rows.into_iter().enumerate() {
                if file.is_standard {
                    standard.extend(
                        row.event_name
                            .as_ref()
                            .map(|n| n.to_uppercase())
                            .zip(Some(row)),
                    );
                } else if let Some(part) = matrix_part(&row) {
                    table.matrix.push(part);
                } else if let Some((name, row)) = file.named(index, row, &standard)? {
                    let definition = encoder.define(&name, row, file.core_pmu);
                    table
                        .definitions
                        .push(definition.map_err(|why| file.wrong_event(&name, &why))?);
                }
            }
        }
        // All but Sandy Bridge-EP's and Silvermont's matrix count response bits from bit 16.
        let responses = || table.matrix.iter().filter(|part| !part.is_request);
        if responses().any(|part| part.bits & 0xffff != 0) {
            table
                .matrix
                .iter_mut()
                .filter(|part| !part.is_request)
                .for_each(|part| part.bits <<= 16);
        }
        Ok(table)
    }
}

impl File {
    /// The row with its name, filled in from the standard event that it refers to.
    /// `Ok(None)` for a row that is no event, such as a metric.
    fn named(
        &self,
        index: usize,
        row: Row,
        standard: &HashMap<String, Row>,
    ) -> Result<Option<(String, Row)>, EventError> {
        let Some(reference) = &row.arch_std_event else {
            return match row
                .event_name
                .as_deref()
                .map(str::trim)
                .filter(|name| !name.is_empty())
            {
                Some(name) => Ok(Some((name.to_owned(), row))),
                None if row.event_code.0.is_empty() => Ok(None),
                None => Err(self.malformed("", format!("entry {} has no EventName", index + 1))),
            };
        };
        let Some(mut merged) = standard.get(&reference.to_uppercase()).cloned() else {
            // Standard metrics are referred to in the same way, and lie in the same files.
            return match self.path.ends_with("metrics.json") {
                true => Ok(None),
                false => Err(self.wrong_event(reference, "no file beside the mapfile defines it")),
            };
        };
        for (own, inherited) in [
            (row.brief_description, &mut merged.brief_description),
            (row.public_description, &mut merged.public_description),
        ] {
            if !own.is_empty() {
                *inherited = own;
            }
        }
        Ok(row
            .event_name
            .or(merged.event_name.clone())
            .map(|name| (name, merged)))
    }

    pub fn invalid_json(&self, error: &serde_json::Error) -> EventError {
        let (line, column) = (error.line(), error.column());
        let cause = error
            .to_string()
            .replace(&format!(" at line {line} column {column}"), "");
        self.malformed(&format!(":{line}:{column}"), cause)
    }

    fn wrong_event(&self, name: &str, cause: &str) -> EventError {
        let quoted = format!("\"{name}\"");
        let line = self.text.lines().position(|line| line.contains(&quoted));
        let place = line
            .map(|line| format!(":{}", line + 1))
            .unwrap_or_default();
        self.malformed(&place, format!("in the event {name}: {cause}"))
    }

    fn malformed(&self, place: &str, cause: String) -> EventError {
        EventError::new(format!(
            "{}{place}: the event table is malformed",
            self.location
        ))
        .note(cause)
        .help("correct the file, or get a fresh copy with `pitot events fetch`")
    }
}

fn too_much(location: &str, limit: &str) -> EventError {
    EventError::new(format!(
        "with {location}, this CPU's tables pass the limit of {limit}"
    ))
    .help(
        "see that the mapfile names each file once, or get a fresh copy with `pitot events fetch`",
    )
}

fn matrix_part(row: &Row) -> Option<MatrixPart> {
    let is_request = !is_blank(&row.matrix_request);
    let name = if is_request {
        &row.matrix_request
    } else {
        &row.matrix_response
    };
    let bits = row.matrix_value.0;
    (!is_blank(name)).then(|| MatrixPart {
        name: name.trim().to_owned(),
        is_request,
        bits,
    })
}
