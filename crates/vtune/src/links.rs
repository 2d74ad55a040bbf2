//! Links to pitot under the names of VTune's programs.

use std::io;
use std::path::{Path, PathBuf};

use pitot_report::message;
use pitot_report::problem::Problem;

use crate::tools::TOOLS;

/// With no directory, beside the binary.
pub fn make_links(directory: Option<PathBuf>) -> Result<(), Problem> {
    let binary = std::env::current_exe().map_err(|error| {
        Problem::new(
            format!("cannot find pitot's own file: {error}"),
            "check that /proc is mounted",
        )
    })?;
    let directory = directory.unwrap_or_else(|| binary.with_file_name(""));
    let mut problems = Vec::new();
    for tool in TOOLS {
        let link = directory
            .join(tool)
            .with_extension(std::env::consts::EXE_EXTENSION);
        match std::fs::create_dir_all(&directory).and_then(|()| make(&binary, &link)) {
            Err(_) if link.canonicalize().is_ok_and(|target| target == binary) => {}
            Err(error) => problems.push(Problem::new(
                format!("cannot make {}: {error}", link.display()),
                "pitot replaces nothing; name a directory of your own",
            )),
            Ok(()) => message::note(&format!("made {}", link.display())),
        }
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(problems.into())
    }
}

fn make(binary: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(binary, link);
    #[cfg(not(unix))]
    return std::fs::hard_link(binary, link);
}
