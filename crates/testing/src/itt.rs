//! The sources that a program links to call ITT.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Ran;

/// Intel's own library, from the crate that carries it.
pub fn ittnotify() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    let metadata = Ran::of(cargo.args([
        "metadata",
        "--format-version=1",
        "--locked",
        "--filter-platform=host-tuple",
    ]))
    .ok()
    .json();
    let package = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|package| package["name"] == "ittapi-sys")
        .unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("c-library")
}
