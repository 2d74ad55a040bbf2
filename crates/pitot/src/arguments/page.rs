//! What `pitot view` and `pitot export --to html` share.

use std::path::PathBuf;

use pitot_analysis::Filter;
use pitot_report::problem::Problem;
use pitot_report::{heading, load};
use pitot_result::StoredResult;
use pitot_viewer::Subject;

#[derive(Default, PartialEq, clap::Args)]
pub struct PageArgs {
    /// An earlier result, to compare this one with
    #[arg(long, value_name = "RESULT")]
    pub baseline: Option<PathBuf>,
    /// Where to look for source that has moved; may be repeated
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,
}

impl PageArgs {
    pub fn with_subject(
        &self,
        result: &StoredResult,
        filter: &Filter,
        show: impl FnOnce(Subject) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        if let Some(missing) = self.source_dir.iter().find(|path| !path.is_dir()) {
            let what = format!("--source-dir {} is not a directory", missing.display());
            return Err(Problem::new(
                what,
                "give --source-dir the top of the source tree",
            ));
        }
        let baseline = self.baseline.as_deref().map(|path| load::open(Some(path)));
        show(Subject {
            result,
            baseline: baseline.transpose()?.as_ref(),
            title: &heading::subject(&result.parts[0].manifest),
            filter,
            recover_names: load::query(filter, &[]).recover_names,
            source_directories: &self.source_dir,
        })
    }
}
