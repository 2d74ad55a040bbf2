//! Names a copy of a result or a pack, for an original that is to stay as it is.

use std::fs;
use std::path::{Path, PathBuf};

use pitot_report::problem::{Problem, fail_with};
use pitot_result::{Error, Located, PackOptions, is_inside_a_part};

use crate::{Resolved, Resolver};

/// A pack's copy is a pack, and a directory's a directory. It appears only once it is whole.
pub fn resolve_into(
    resolver: &mut Resolver,
    path: &Path,
    output: &Path,
) -> Result<Vec<Resolved>, Problem> {
    let refuse_existing = || match output.symlink_metadata() {
        Ok(_) => Err(Error::PackExists(output.into())),
        Err(_) => Ok(()),
    };
    refuse_existing()?;
    if is_inside_a_part(output) {
        let what = format!("{} lies among a result's own files", output.display());
        return Err(Problem::new(what, "choose another place with -o"));
    }
    let unwritable = |source| Error::Write {
        path: output.into(),
        source,
    };
    let located = Located::at(path)?;
    // A copy would pass for a whole one.
    fail_with(located.faults)?;
    let beside = Path::new(".").join(output);
    let scratch = (tempfile::Builder::new().prefix(".pitot-resolve-"))
        .tempdir_in(beside.parent().unwrap_or(&beside))
        .map_err(unwritable)?;
    let (results, is_packed) = (scratch.path().join("results"), !path.is_dir());
    fs::create_dir(&results).map_err(unwritable)?;

    let (mut all, mut copies) = (Vec::new(), Vec::<PathBuf>::new());
    for location in &located.results {
        if location.open()?.is_being_recorded() {
            return Err(Error::BeingRecorded(location.path().into()).into());
        }
        let copy = results.join(if is_packed { &location.name } else { "copy" });
        pitot_result::copy(location, &copy)?;
        let mut shown = output.as_os_str().to_owned();
        if is_packed {
            shown.push(format!(":{}", location.name));
        }
        let mut resolved = resolver.resolve(&copy)?;
        let (draft, name) = (copy.to_string_lossy(), shown.to_string_lossy());
        for text in resolved.warnings.iter_mut().flat_map(|it| it.texts_mut()) {
            *text = text.replace(&*draft, &name);
        }
        resolved.path = shown.into();
        all.push(resolved);
        copies.push(copy);
    }
    let draft = match is_packed {
        true => {
            let draft = scratch.path().join("pack");
            let transfer = pitot_result::pack(&copies, &draft, &PackOptions::default())?;
            let left_out = transfer.left_out.iter().map(Error::to_diagnostic);
            fail_with(left_out.chain(transfer.faults).collect())?;
            draft
        }
        false => copies.remove(0),
    };
    refuse_existing()?;
    fs::rename(draft, output).map_err(unwritable)?;
    Ok(all)
}
