//! The directories in which VTune looks for symbols and sources.

use std::path::{Path, PathBuf};

use pitot_report::problem::Problem;
use pitot_resolve::{Resolver, resolve_into};
use pitot_result::StoredResult;
use tempfile::TempDir;

use crate::call::Call;
use crate::console::Console;

#[derive(Default)]
pub struct SearchDirs {
    pub symbols: Vec<PathBuf>,
    pub sources: Vec<PathBuf>,
}

/// A result to read, which may be a copy that lasts as long as this.
pub struct Named {
    pub path: PathBuf,
    _copy: Option<TempDir>,
}

impl SearchDirs {
    /// Earlier VTunes have a prefix, as in `sym:rp=DIR`. A place that is not there is no error,
    /// since scripts list those of every machine that they run on.
    pub fn add(&mut self, option: &str, value: &Path, console: &mut Console) {
        let prefixed = value.to_str().and_then(|text| text.split_once('='));
        let prefixed = prefixed
            .filter(|_| !value.exists())
            .and_then(|(prefix, path)| {
                let kind = prefix.split(':').next()?;
                ["all", "bin", "sym", "src"]
                    .contains(&kind)
                    .then_some((kind, Path::new(path)))
            });
        let unprefixed = if option == "-source-search-dir" {
            "src"
        } else {
            "all"
        };
        let (kind, path) = prefixed.unwrap_or((unprefixed, value));
        if !path.exists() {
            return console.ignore(&format!("{option} {}", path.display()), "does not exist");
        }
        self.symbols.extend((kind != "src").then(|| path.into()));
        self.sources
            .extend(matches!(kind, "src" | "all").then(|| path.into()));
    }

    /// The `pitot resolve` for them, if there are any.
    pub fn to_call(&self, result: &Path) -> Option<Call> {
        self.symbols.first()?;
        let mut call = Call::new("resolve");
        call.arg(result).arg("--offline");
        for directory in &self.symbols {
            call.option("--debug-dir", directory);
        }
        Some(call)
    }

    /// For a report. A pack or a read-only result is named in a copy.
    pub fn name(&self, result: &Path, console: &mut Console) -> Result<Named, Problem> {
        let in_place = Named {
            path: result.into(),
            _copy: None,
        };
        let Some(call) = self.to_call(result) else {
            return Ok(in_place);
        };
        if StoredResult::open(result)?.is_being_recorded() {
            console.ignore("the search for symbols", "needs a finished result");
            return Ok(in_place);
        }
        console.announce(&call);
        let mut resolver = Resolver::new(&self.symbols, None);
        let Err(problem) = resolver.resolve(result) else {
            return Ok(in_place);
        };
        let scratch = TempDir::with_prefix("pitot-").map_err(|_| problem)?;
        let path = scratch
            .path()
            .join(result.file_name().unwrap_or("result".as_ref()));
        resolve_into(&mut resolver, result, &path)?;
        Ok(Named {
            path,
            _copy: Some(scratch),
        })
    }
}
