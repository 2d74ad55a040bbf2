//! Reads all of a result to say what it holds and whether it is whole.

use std::ops::RangeInclusive;

use crate::{Diagnostic, Error, Location, Manifest, RunStatus, StoredResult, diagnostic};

pub struct Inspection {
    pub location: Location,
    pub condition: Condition,
    /// The first part's. Absent if the result is unreadable.
    pub manifest: Option<Manifest>,
    pub parts: usize,
    pub missing_ranks: Vec<RangeInclusive<u32>>,
    /// Those that can be read.
    pub samples: u64,
    pub bytes: u64,
    pub source_files: usize,
    pub damage: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Recording,
    Complete,
    /// A run did not finish, a rank is missing, or there is damage.
    Partial,
    Unreadable,
}

impl Condition {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Recording => "recording",
            Self::Complete => "complete",
            Self::Partial => "partial",
            Self::Unreadable => "unreadable",
        }
    }
}

impl Location {
    pub fn inspect(&self) -> Inspection {
        let members = self.folder.members();
        let mut inspection = Inspection {
            location: self.clone(),
            condition: Condition::Unreadable,
            manifest: None,
            parts: 0,
            missing_ranks: Vec::new(),
            samples: 0,
            bytes: members
                .iter()
                .map(|file| file.folder.size(&file.name))
                .sum(),
            source_files: 0,
            damage: Vec::new(),
        };
        match self.open() {
            Ok(result) => inspection.read(result),
            Err(error) => inspection.damage.push(error.to_diagnostic()),
        }
        // The zip's checksums also cover what no reader looks at, such as an earlier attempt's log.
        if inspection.damage.is_empty() {
            for file in members {
                if let Err(error) = file.folder.check(&file.name) {
                    let path = file.folder.path.join(&file.name);
                    let warning = diagnostic!(
                        Damaged,
                        "{file} is damaged ({error})",
                        file = path.display(),
                        error
                    );
                    inspection.damage.push(warning.with_help(Error::REPACK));
                }
            }
        }
        inspection
    }
}

impl Inspection {
    fn read(&mut self, mut result: StoredResult) {
        self.damage.append(&mut result.damage);
        self.missing_ranks = result.missing_ranks();
        let mut is_finished = self.missing_ranks.is_empty();
        for part in &result.parts {
            for run in &part.manifest.runs {
                let contents =
                    part.read_run(run, &mut |samples| self.samples += samples.len() as u64);
                is_finished &= contents.run.status == RunStatus::Complete;
                self.damage.extend(contents.damage);
            }
        }
        self.condition = match is_finished {
            false if result.is_being_recorded() => Condition::Recording,
            true if self.damage.is_empty() => Condition::Complete,
            _ => Condition::Partial,
        };
        result.parts[0].late_names.check(&mut self.damage);
        self.source_files = result.sources.check(&mut self.damage);
        self.parts = result.parts.len();
        self.manifest = result.parts.into_iter().next().map(|part| part.manifest);
    }
}
