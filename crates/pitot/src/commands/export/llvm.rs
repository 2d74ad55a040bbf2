//! `pitot export --to llvm`

use std::path::Path;

use pitot_analysis::{Filter, Profile};
use pitot_export::LlvmProfile;
use pitot_report::problem::Problem;
use pitot_report::{load, output};
use pitot_result::{StoredResult, diagnostic};

const HELP: &str = "build it with `clang -g -fdebug-info-for-profiling`, and record again";

pub fn export(
    result: &StoredResult,
    filter: &Filter,
    path: Option<&Path>,
) -> Result<Profile, Problem> {
    let mut profile = load::load(result, filter, &[])?;
    load::first_sampled(result, &profile.overview)?;
    let (functions, mut samples) = (profile.executed_functions(), LlvmProfile::default());
    let left_out = functions.iter().filter(|it| !samples.add(it)).count();
    if samples.is_empty() {
        let what = format!(
            "{} has no hot function of the program's own with line numbers",
            result.path.display()
        );
        return Err(Problem::new(what, HELP));
    }
    output::to_file_or_stdout(path, |out| samples.write(out))?;
    if left_out > 0 {
        let warning = diagnostic!(
            NoLineNumbers,
            "the profile leaves out {functions} of the hot functions, for lack of debug information",
            functions = left_out
        );
        profile.overview.warnings.push(warning.with_help(HELP));
    }
    Ok(profile)
}
