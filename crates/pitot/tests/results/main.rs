//! list, delete, verify, pack, unpack and resolve.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod damage;
mod debuginfod;
mod delete;
mod formats;
mod packs;
mod resolve;
mod secrets;
mod sources;
mod strangers;
mod zip;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use pitot_synthetic::NewPart;
use pitot_testing::Sandbox;

const LOG: &str = "part-0/run-001.1.log";
const MANIFEST: &str = "part-0/manifest.json";

/// A result whose log has ten chunks of samples, each with a tenth of them.
fn make(sandbox: &Sandbox, name: &str, samples: u64) {
    NewPart::only_run(&sandbox.path(name), &["cycles"], |run| {
        for _ in 0..10 {
            run.add("main;solve@solve.c:3", samples / 10);
            run.log.flush().unwrap();
        }
    });
}

/// Every file below `top`, by its path from there. Links are not followed.
fn files(top: &Path) -> BTreeMap<String, Vec<u8>> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            if entry.file_type().unwrap().is_dir() {
                folders.push(entry.path());
            } else {
                let name = entry
                    .path()
                    .strip_prefix(top)
                    .unwrap()
                    .display()
                    .to_string();
                found.insert(name, fs::read(entry.path()).unwrap_or_default());
            }
        }
    }
    found
}

/// Each result's name, status and samples, from the JSON of `list` or `verify`.
fn verdicts(json: &serde_json::Value) -> Vec<String> {
    let verdict = |result: &serde_json::Value| {
        format!(
            "{} {} {}",
            result["name"], result["status"], result["samples"]
        )
        .replace('"', "")
    };
    let mut all: Vec<_> = json["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(verdict)
        .collect();
    all.sort();
    all
}
