//! From what follows `--analysis` to the analysis that it names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pitot_events::{Catalogue, MetricFile};
use pitot_result::Diagnostic;

use crate::error::{Explain, MetricError, error};
use crate::file::{MAX_ANALYSIS_BYTES, Section, read_text};
use crate::topdown;
use crate::vendor::{self, VendorMetric};

const BUILT_IN: [(&str, &str); 7] = [
    ("hotspots", include_str!("../data/hotspots.toml")),
    ("cpi", include_str!("../data/cpi.toml")),
    ("topdown", include_str!("../data/topdown.toml")),
    ("memory", include_str!("../data/memory.toml")),
    ("branches", include_str!("../data/branches.toml")),
    ("snoop", include_str!("../data/snoop.toml")),
    ("parallel", include_str!("../data/parallel.toml")),
];

pub(crate) struct Analysis {
    pub name: String,
    pub origin: Origin,
    pub top: Section,
    /// The vendor's metrics that were asked for and whose formulas cannot be read.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    BuiltIn,
    User,
    Vendor,
}

/// A name that `--analysis` takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnalysisInfo {
    pub name: String,
    pub description: String,
}

pub fn built_in_analyses() -> Vec<AnalysisInfo> {
    let offer = |(name, text): &(&str, &str)| AnalysisInfo {
        name: (*name).to_owned(),
        description: Section::parse(name, text).unwrap_or_default().description,
    };
    BUILT_IN.iter().map(offer).collect()
}

/// A built-in analysis as its file has it, for a user to start from.
pub fn built_in_text(name: &str) -> Option<&'static str> {
    let mut all = BUILT_IN.iter();
    let found = all.find(|(own, _)| own.eq_ignore_ascii_case(name.trim()));
    found.map(|(_, text)| *text)
}

/// The groups in the vendor's files for this CPU, each described by its metrics' names, and the
/// metrics that are in no group.
pub fn vendor_groups(catalogue: &Catalogue) -> Result<Vec<AnalysisInfo>, MetricError> {
    let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for metric in vendor::read(&catalogue.metric_files()?)? {
        if metric.groups.is_empty() {
            groups.insert(metric.recipe.name.clone(), vec![metric.recipe.description]);
        }
        for group in metric.groups {
            let names = groups.entry(group).or_default();
            if !names.contains(&metric.recipe.name) {
                names.push(metric.recipe.name.clone());
            }
        }
    }
    let offer = |(name, members): (String, Vec<String>)| AnalysisInfo {
        name,
        description: members.join(", "),
    };
    Ok(groups.into_iter().map(offer).collect())
}

impl Analysis {
    pub fn load(catalogue: &Catalogue, asked: &str) -> Result<Self, MetricError> {
        let asked = asked.trim();
        let lower = asked.to_ascii_lowercase();
        let own = |name: &str, origin, text: &str| {
            Ok::<_, MetricError>(Self {
                name: name.to_owned(),
                origin,
                top: Section::parse(name, text)?,
                warnings: Vec::new(),
            })
        };
        let (first, share) = match lower.split_once(':') {
            Some((topdown::NAME, share)) => (topdown::NAME, Some(share)),
            _ => (&*lower, None),
        };
        if let Some(text) = built_in_text(first) {
            let mut analysis = own(&lower, Origin::BuiltIn, text)?;
            if let Some(share) = share {
                analysis.top = topdown::parts_of(share, analysis.top)?;
            }
            return Ok(analysis);
        }
        let json_ends = lower.rfind(".json:").map(|at| at + ".json".len());
        if let Some(end) = json_ends.or(lower.ends_with(".json").then_some(asked.len())) {
            let metrics = vendor::read(&[file_at(catalogue, asked[..end].into())?])?;
            return Self::of_vendor(asked, metrics, asked.get(end + 1..));
        }
        let path = Path::new(asked);
        if lower.ends_with(".toml") || asked.contains(['/', '\\']) || path.is_file() {
            return own(asked, Origin::User, &read_text(path, MAX_ANALYSIS_BYTES)?);
        }
        let metrics = vendor::read(&catalogue.metric_files()?)?;
        Self::of_vendor(asked, metrics, Some(asked))
    }

    /// `wanted` lists metrics and groups; without it, all are meant.
    fn of_vendor(
        name: &str,
        mut metrics: Vec<VendorMetric>,
        wanted: Option<&str>,
    ) -> Result<Self, MetricError> {
        let words: Option<Vec<&str>> = wanted.map(|list| list.split(',').map(str::trim).collect());
        let is_known = |word: &&&str| metrics.iter().any(|metric| metric.answers_to(word));
        if let Some(word) = words.iter().flatten().find(|word| !is_known(word)) {
            return Err(unknown(word, &metrics));
        }
        if let Some(file) = wanted.and_then(|list| name.strip_suffix(list)) {
            vendor::link_parts(&mut metrics, file);
        }
        let (top, warnings) = vendor::section(metrics, |metric| {
            let has = |words: &Vec<&str>| words.iter().any(|word| metric.answers_to(word));
            words.as_ref().is_none_or(has)
        });
        Ok(Self {
            name: name.to_owned(),
            origin: Origin::Vendor,
            top,
            warnings,
        })
    }
}

/// The mapfile may say which core type the file is for.
fn file_at(catalogue: &Catalogue, path: PathBuf) -> Result<MetricFile, MetricError> {
    let listed = catalogue.metric_files()?;
    let listed = listed
        .iter()
        .find(|own| own.path.file_name() == path.file_name());
    let pmu = listed.map_or("cpu", |own| own.pmu);
    Ok(MetricFile { path, pmu })
}

fn unknown(word: &str, metrics: &[VendorMetric]) -> MetricError {
    let built_in = BUILT_IN.map(|(name, _)| name);
    let fault = error(format!("there is no analysis named `{word}`"));
    let fault = match built_in_text(word) {
        Some(_) => error(format!("`{word}` cannot be listed with other analyses")),
        None => fault.because(format!("pitot has {}", built_in.join(", "))),
    };
    let lower = word.to_lowercase();
    let likeness =
        |name: &str| strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &lower);
    let names = metrics.iter().flat_map(VendorMetric::names).chain(built_in);
    let nearest = names.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest.filter(|name| (0.6..1.0).contains(&likeness(name))) {
        Some(name) => fault.advise(format!("did you mean `{name}`?")),
        None if metrics.is_empty() => fault.advise(
            "give one of those or a file's path; `pitot events fetch` gets the vendor's metrics",
        ),
        None => {
            fault.advise("`pitot analyses` lists those and the vendor's; a file's path works too")
        }
    }
}
