//! Lists the page's modules, so that a new one is embedded without being named anywhere.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=page");
    let variable = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .ok_or(io::ErrorKind::NotFound)
    };
    let mut entries = Vec::new();
    list(
        &variable("CARGO_MANIFEST_DIR")?.join("page"),
        "#page",
        &mut entries,
    )?;
    entries.sort();
    fs::write(
        variable("OUT_DIR")?.join("modules.rs"),
        format!("&[{}]", entries.join(",")),
    )
}

fn list(directory: &Path, prefix: &str, entries: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let (path, name) = (
            entry.path(),
            format!("{prefix}/{}", entry.file_name().display()),
        );
        if path.is_dir() {
            list(&path, &name, entries)?;
        } else if name.ends_with(".js") {
            entries.push(format!("({name:?}, include_str!({path:?}))"));
        }
    }
    Ok(())
}
