//! `pitot export --to html`

use std::path::{Path, PathBuf};

use pitot_analysis::Filter;
use pitot_report::problem::{Problem, USAGE};
use pitot_report::{load, message, numbers, output};
use pitot_result::StoredResult;
use pitot_viewer::{FileContents, MAX_FILE_SAMPLES, Viewer};

use crate::arguments::page::PageArgs;

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "For --to html; --baseline also for flamegraph and folded")]
pub struct HtmlArgs {
    #[command(flatten)]
    page: PageArgs,
    /// Leave out the text of source lines
    #[arg(long)]
    no_source: bool,
}

impl HtmlArgs {
    pub fn export(
        &self,
        result: &StoredResult,
        filter: &Filter,
        path: Option<&Path>,
    ) -> Result<(), Problem> {
        self.page.with_subject(result, filter, |subject| {
            let viewer = Viewer::open(subject)?;
            let samples = viewer.overview().stacks.total();
            if samples > MAX_FILE_SAMPLES {
                let (samples, most) = (
                    numbers::grouped(samples),
                    numbers::grouped(MAX_FILE_SAMPLES),
                );
                return Err(Problem::new(
                    format!("{samples} samples are too many for one page, which holds {most}"),
                    "choose some with --event, --since or --until, or use `pitot view`",
                ));
            }
            load::tell_steady_state(result, viewer.overview());
            message::warnings(&viewer.overview().warnings);
            let contents = FileContents::new(&viewer, !self.no_source);
            output::to_file_or_stdout(path, |out| contents.write(out))?;
            let files = match contents.source_files {
                0 => return Ok(()),
                1 => "a source file".into(),
                files => format!("{files} source files"),
            };
            message::note(&format!(
                "the page quotes lines of {files}; --no-source leaves them out"
            ));
            Ok(())
        })
    }

    pub fn take_baseline(&mut self) -> Option<PathBuf> {
        self.page.baseline.take()
    }

    pub fn refuse_for_other_formats(&self) -> Result<(), Problem> {
        if *self == Self::default() {
            return Ok(());
        }
        let what = "--baseline, --source-dir and --no-source are only for --to html, and the first also for flamegraph and folded";
        Err(Problem::new(what, "leave them out for this format").with_status(USAGE))
    }
}
