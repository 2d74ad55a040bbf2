//! The user's activities and their results, between calls: `aN/activity.json` and `aN/rM`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;
use std::{env, fs};

use pitot_report::problem::Problem;
use pitot_result::{Located, Location};

use super::activity::Activity;
use crate::claim::Claim;

const DEFINITION: &str = "activity.json";

pub struct Project {
    pub directory: PathBuf,
}

#[derive(Clone)]
pub struct Entry {
    /// Such as `a1`.
    pub id: String,
    pub directory: PathBuf,
    pub activity: Activity,
}

fn number(name: &str, letter: char) -> Option<u32> {
    name.strip_prefix(letter)?.parse().ok()
}

/// One from a pack that vtl did not make goes by its position.
pub fn result_id(result: &Location, index: usize) -> String {
    format!(
        "r{}",
        number(&result.name, 'r').map_or(index + 1, |number| number as usize)
    )
}

impl Project {
    pub fn of_user() -> Result<Self, Problem> {
        let variable = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let data =
            || variable("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")));
        let directory = variable("PITOT_VTL_PROJECT").or_else(|| Some(data()?.join("pitot/vtl")));
        let directory = directory.and_then(|directory| std::path::absolute(directory).ok());
        Ok(Self {
            directory: directory.ok_or_else(|| {
                Problem::new(
                    "there is no home directory to keep activities in",
                    "name a directory in PITOT_VTL_PROJECT",
                )
            })?,
        })
    }

    fn numbers(&self) -> Vec<u32> {
        let names = fs::read_dir(&self.directory)
            .into_iter()
            .flatten()
            .flatten();
        let mut numbers: Vec<u32> = names
            .filter_map(|entry| number(entry.file_name().to_str()?, 'a'))
            .collect();
        numbers.sort_unstable();
        numbers
    }

    /// Oldest first. One whose definition is damaged still has its results.
    pub fn entries(&self) -> Vec<Entry> {
        let entry = |number| {
            let (id, directory) = (
                format!("a{number}"),
                self.directory.join(format!("a{number}")),
            );
            let activity = serde_json::from_slice(&fs::read(directory.join(DEFINITION)).ok()?)
                .unwrap_or_else(|_| Activity {
                    name: id.clone(),
                    ..Activity::default()
                });
            Some(Entry {
                id,
                directory,
                activity,
            })
        };
        self.numbers().into_iter().filter_map(entry).collect()
    }

    /// For what cannot be undone: a name that fits several is refused.
    pub fn find_only(&self, name: &str) -> Result<Entry, Problem> {
        let found = self.find_best(Some(name), |_| ())?;
        let namesakes = self
            .entries()
            .into_iter()
            .filter(|entry| entry.activity.name == name);
        let ids: Vec<String> = namesakes.map(|entry| entry.id).collect();
        if ids.len() > 1 && !found.id.eq_ignore_ascii_case(name) {
            return Err(Problem::new(
                format!("{} activities are named {name}", ids.len()),
                format!("choose one by its id: {}", ids.join(", ")),
            ));
        }
        Ok(found)
    }

    /// Of those with that id or name, or of all, the best by `merit`, and then the newest.
    pub fn find_best<T: Ord>(
        &self,
        name: Option<&str>,
        merit: impl Fn(&Entry) -> T,
    ) -> Result<Entry, Problem> {
        let entries = self.entries();
        let by_id = entries
            .iter()
            .find(|entry| name.is_some_and(|name| entry.id.eq_ignore_ascii_case(name)));
        let found = by_id.or_else(|| {
            entries
                .iter()
                .filter(|entry| name.is_none_or(|name| entry.activity.name == name))
                .max_by_key(|entry| merit(entry))
        });
        found.cloned().ok_or_else(|| {
            let what = format!(
                "there is no activity {}in {}",
                name.map(|name| format!("{name} ")).unwrap_or_default(),
                self.directory.display()
            );
            Problem::new(
                what,
                "`vtl show` lists them, and `vtl activity` defines one",
            )
        })
    }

    pub fn add(&self, mut activity: Activity) -> Result<Entry, Problem> {
        let mut add = || {
            fs::create_dir_all(&self.directory)?;
            let mut number = self.numbers().last().map_or(0, |&last| u64::from(last));
            // Of two calls at once, only one can create a directory.
            let (id, directory) = loop {
                number += 1;
                let directory = self.directory.join(format!("a{number}"));
                match fs::create_dir(&directory) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                    made => break made.map(|()| (format!("a{number}"), directory))?,
                }
            };
            if activity.name.is_empty() {
                activity.name = format!("Activity{number}");
            }
            // To be run, it has the command with its secrets.
            let mut options = fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let mut file =
                (options.write(true).create_new(true)).open(directory.join(DEFINITION))?;
            (file.write_all(&serde_json::to_vec_pretty(&activity)?)).map(|()| (id, directory))
        };
        let (id, directory) = add().map_err(|error| {
            Problem::new(
                format!(
                    "cannot keep the activity in {}: {error}",
                    self.directory.display()
                ),
                "name a directory that you can write to in PITOT_VTL_PROJECT",
            )
        })?;
        Ok(Entry {
            id,
            directory,
            activity,
        })
    }
}

impl Entry {
    /// Oldest first.
    pub fn results(&self) -> Vec<Location> {
        let mut results = Located::under(&self.directory).unwrap_or_default().results;
        results.sort_by_key(|result| number(&result.name, 'r'));
        results
    }

    fn next_number(&self) -> u64 {
        let last = self
            .results()
            .last()
            .and_then(|result| number(&result.name, 'r'));
        u64::from(last.unwrap_or(0)) + 1
    }

    fn result_path(&self, number: u64) -> PathBuf {
        self.directory.join(format!("r{number}"))
    }

    pub fn next_result(&self) -> PathBuf {
        self.result_path(self.next_number())
    }

    pub fn claim_result(&self) -> Result<Claim, Problem> {
        Claim::first_free(self.next_number(), |number| self.result_path(number))
    }

    /// When it was defined or unpacked, or last gained or lost a result.
    pub fn changed(&self) -> Option<SystemTime> {
        self.directory.metadata().ok()?.modified().ok()
    }

    /// The one with that id, or the newest.
    pub fn result(&self, id: Option<&str>) -> Result<PathBuf, Problem> {
        let results = self.results();
        let found = results.iter().enumerate().rfind(|(index, result)| {
            id.is_none_or(|id| result_id(result, *index).eq_ignore_ascii_case(id))
        });
        found
            .map(|(_, result)| result.path().into())
            .ok_or_else(|| match id.filter(|_| !results.is_empty()) {
                Some(id) => Problem::new(
                    format!("{} has no result {id}", self.id),
                    "`vtl show` lists them",
                ),
                None => self.has_no_results(),
            })
    }

    pub fn has_no_results(&self) -> Problem {
        Problem::new(
            format!("{} ({}) has no result yet", self.id, self.activity.name),
            format!("`vtl run {}` adds one", self.id),
        )
    }

    /// Whatever else the user has put there stays.
    pub fn remove(&self) -> Result<(), Problem> {
        let definition = self.directory.join(DEFINITION);
        fs::remove_file(&definition)
            .map_err(|error| Problem::writing(&definition.display().to_string(), &error))?;
        let _ = fs::remove_dir(&self.directory);
        Ok(())
    }
}
