//! Copies one CPU's tables from a store into the user's cache, whole or not at all.

use std::io;
use std::path::{Path, PathBuf};

use super::files::Files;
use super::mapfile::Contents;
use super::store::TableStore;
use crate::cpu::Vendor;
use crate::{CpuModel, EventError};

#[derive(Debug)]
pub struct Fetched {
    pub directory: PathBuf,
    pub files: usize,
    pub events: usize,
    /// Files that the mapfile names and the source lacks. None of them holds core events.
    pub absent: Vec<String>,
}

/// Where the CPU's vendor, or the kernel, publishes its tables.
pub fn public_home(cpu: &CpuModel) -> &'static str {
    match cpu.vendor() {
        Vendor::Intel => "https://raw.githubusercontent.com/intel/perfmon/main",
        Vendor::Amd | Vendor::Arm => {
            "https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/plain/tools/perf/pmu-events"
        }
    }
}

/// The directory that holds a directory of tables for each CPU fetched.
pub fn default_cache() -> Option<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|v| !v.is_empty())
            .map(PathBuf::from)
    };
    let base = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
    Some(
        base.or_else(|| Some(std::env::home_dir()?.join(".cache")))?
            .join("pitot")
            .join("events"),
    )
}

/// Reads and checks every file before it writes any.
pub fn fetch(store: &dyn TableStore, cpu: &CpuModel, cache: &Path) -> Result<Fetched, EventError> {
    let everything = [Contents::Core, Contents::BeyondCore, Contents::Metrics];
    let files = Files::find(store, cpu, &everything)?.ok_or_else(|| super::no_mapfile(store))?;
    let no_tables = || {
        EventError::new(format!(
            "{} has no tables for {}",
            store.locate(""),
            cpu.title()
        ))
    };
    let Some(entry) = files.entries.first() else {
        return Err(no_tables()
            .note("its mapfile.csv does not list that CPU")
            .help("`pitot events` with the same --cpu-model lists what pitot knows without them"));
    };
    if let Some((location, _)) = files.absent.iter().find(|(_, c)| *c == Contents::Core) {
        return Err(no_tables()
            .note(format!(
                "its mapfile.csv names {location}, which is not there"
            ))
            .help(
                "a mirror needs the CPU's files, and must list directories in the kernel's layout",
            ));
    }
    let events = files.to_table(cpu, String::new())?.definitions.len();
    if events == 0 {
        return Err(no_tables().note("its files for that CPU hold no events"));
    }
    for file in files
        .present
        .iter()
        .filter(|file| file.contents == Contents::Metrics)
    {
        let checked = serde_json::from_str::<serde::de::IgnoredAny>(&file.text);
        checked.map_err(|error| file.invalid_json(&error))?;
    }
    // Named by the pattern, so that every id which it covers finds and replaces the same copy.
    let words = entry.pattern.split(|c: char| !c.is_ascii_alphanumeric());
    let name = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    let directory = cache.join(if name.is_empty() {
        cpu.to_string()
    } else {
        name
    });
    install(&files, cache, &directory).map_err(|error| {
        EventError::new(format!(
            "cannot write the tables to {}",
            directory.display()
        ))
        .note(error.to_string())
        .help("set XDG_CACHE_HOME to a directory that you can write, with room to spare")
    })?;
    let absent = files
        .absent
        .into_iter()
        .map(|(location, _)| location)
        .collect();
    Ok(Fetched {
        directory,
        files: files.present.len(),
        events,
        absent,
    })
}

fn install(files: &Files, cache: &Path, directory: &Path) -> io::Result<()> {
    std::fs::create_dir_all(cache)?;
    // Readers pass over names that start with a dot.
    let staging = tempfile::Builder::new()
        .prefix(".fetch")
        .tempdir_in(cache)?;
    let (new, old) = (staging.path().join("new"), staging.path().join("old"));
    let write = |path: &str, bytes: &[u8]| {
        let path = new.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(&new))?;
        let mut file = std::fs::File::create(path)?;
        io::Write::write_all(&mut file, bytes)?;
        file.sync_all()
    };
    for file in &files.present {
        write(&file.path, file.text.as_bytes())?;
    }
    let mut mapfile = csv::WriterBuilder::new()
        .flexible(true)
        .from_writer(Vec::new());
    for entry in files.entries_ahead.iter().chain(&files.entries) {
        mapfile.write_record(&entry.columns)?;
    }
    write(
        "mapfile.csv",
        &mapfile.into_inner().map_err(|error| error.into_error())?,
    )?;

    let replaces = std::fs::rename(directory, &old).is_ok();
    std::fs::rename(&new, directory).inspect_err(|_| {
        if replaces {
            // The first error is the one to report, whether or not the old copy goes back.
            let _ = std::fs::rename(&old, directory);
        }
    })
}
