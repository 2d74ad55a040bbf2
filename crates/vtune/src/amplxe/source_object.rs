//! `-source-object`

use std::path::PathBuf;

use pitot_analysis::Profile;
use pitot_report::problem::Problem;
use pitot_report::{load, message};
use pitot_result::StoredResult;

use super::options::Options;
use crate::console::Console;
use crate::sheet::{self, Figures, Label, Query, Sheet};

pub struct SourceObject {
    pub function: String,
    pub is_by_address: bool,
}

impl SourceObject {
    /// What is named beside the function, such as its module, narrows the query.
    pub fn of(
        options: &Options,
        query: &mut Query,
        console: &mut Console,
    ) -> Result<Option<Self>, Problem> {
        let Some(first) = options.texts("source-object").next() else {
            return Ok(None);
        };
        let wrong = |text: &str| {
            Problem::new(
                format!("-source-object cannot be `{text}`"),
                "it takes function=NAME once, and perhaps another with module=NAME",
            )
        };
        let mut function = None;
        for text in options.texts("source-object") {
            let (name, value) = text.split_once('=').ok_or_else(|| wrong(&text))?;
            let value = value.trim().trim_matches('"');
            match Label::named("a column of -source-object", name)? {
                label if label != Label::FUNCTION => query.require(label, true, value),
                _ if function.is_none() => function = Some(value.to_owned()),
                _ => return Err(wrong(&text)),
            }
        }
        let mut is_by_address = false;
        for name in options.list("group-by") {
            match Label::named("-group-by", &name) {
                Ok(label) if label == Label::ADDRESS => is_by_address = true,
                Ok(label) if label == Label::LINE => {}
                _ => console.ignore(
                    &format!("-group-by {name}"),
                    "has no effect with -source-object",
                ),
            }
        }
        Ok(Some(Self {
            function: function.ok_or_else(|| wrong(&first))?,
            is_by_address,
        }))
    }

    pub fn sheet(
        &self,
        result: &StoredResult,
        profile: &Profile,
        figures: &Figures,
        source_dirs: &[PathBuf],
    ) -> Result<Sheet, Problem> {
        let functions = load::find_function(profile, &self.function)?;
        let annotation = profile
            .annotate(result, &functions, source_dirs)
            .ok_or_else(|| {
                Problem::new(
                    format!("no sample is in {}", self.function),
                    "-report hotspots lists the functions that have any",
                )
            })?;
        message::warnings(&annotation.warnings);
        Ok(match self.is_by_address || annotation.files.is_empty() {
            true => sheet::instructions(&annotation, figures),
            false => sheet::source_lines(&annotation, figures),
        })
    }
}
