//! Catalogues of other CPUs, and of machines made of files.

use std::path::{Path, PathBuf};

use pitot_events::Catalogue;
use pitot_metrics::{Chooser, Chosen, Evaluator, Input};
use tempfile::TempDir;

/// With no PMU, no cache and no libpfm4.
pub fn catalogue(cpu: &str, tables: Option<PathBuf>) -> Catalogue {
    let nowhere = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-machine");
    let catalogue = Catalogue::for_cpu(Some(cpu.parse().unwrap()), tables);
    catalogue.under_root(nowhere).without_libpfm()
}

pub fn on_paper(catalogue: &Catalogue, analysis: &str) -> Result<Chosen, String> {
    let chooser = Chooser::new(catalogue).on_paper(true).sampling(true);
    chooser.choose(analysis).map_err(|fault| fault.to_string())
}

pub struct Files(TempDir);

impl Files {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let directory = TempDir::new().unwrap();
        for (name, text) in files {
            let path = directory
                .path()
                .join(name.replace("PMU/", "sys/bus/event_source/devices/"));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        Self(directory)
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn as_machine(&self) -> Catalogue {
        let catalogue = Catalogue::for_this_machine(None);
        catalogue.under_root(self.0.path()).without_libpfm()
    }
}

/// Each metric's value, given a count for every event that was chosen and for no other.
#[track_caller]
pub fn values(chosen: &Chosen, counts: &[(&str, f64)]) -> Vec<(String, f64)> {
    let names = Vec::from_iter(counts.iter().map(|(name, _)| *name));
    let (mut given, mut wanted) = (names.clone(), chosen.events.clone());
    given.sort();
    wanted.sort();
    assert_eq!(given, wanted);
    let value = |formula: &str| {
        let evaluator = Evaluator::new(formula, &names).unwrap();
        let estimate = evaluator.estimate(|at| Input::exact(counts[at].1), 2.0);
        (estimate.unwrap().value * 1e6).round() / 1e6
    };
    let metrics = chosen.metrics.iter();
    metrics
        .map(|own| (own.name.clone(), value(&own.formula)))
        .collect()
}

pub fn shown(chosen: &Chosen) -> Vec<String> {
    let metrics = chosen.metrics.iter();
    metrics
        .map(|own| format!("{} = {}", own.name, own.formula))
        .collect()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
