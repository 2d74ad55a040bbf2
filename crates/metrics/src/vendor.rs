//! Vendors' metric files: Intel's own form, with aliases, and the kernel's, with `MetricExpr`.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::LazyLock;

use pitot_events::{MAX_TABLE_BYTES, MetricFile, TableRows};
use pitot_result::{Advice, Diagnostic, diagnostic};
use serde::Deserialize;

use crate::bind::{Choices, Recipe};
use crate::error::{Explain, MetricError, error};
use crate::file::{Section, read_text};
use crate::formula::{Dialect, Formula, Leaf, Operator};

/// Definitions that turn a formula for a whole core into one for a thread.
pub(crate) static PER_THREAD: LazyLock<Section> = LazyLock::new(|| {
    Section::parse("smt.toml", include_str!("../data/smt.toml")).unwrap_or_default()
});

pub(crate) struct VendorMetric {
    pub recipe: Recipe,
    pub groups: Vec<String>,
    /// `cpu`, or the core type that it is for.
    core_type: String,
    /// Why its formula cannot be read. That costs no other metric.
    fault: Option<String>,
}

#[derive(Deserialize)]
struct IntelFile {
    #[serde(rename = "Metrics")]
    metrics: TableRows<Row>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Row {
    metric_name: String,
    /// The architecture's metric that this row amends.
    arch_std_event: String,
    #[serde(alias = "Formula")]
    metric_expr: String,
    brief_description: String,
    metric_group: String,
    /// A factor and a unit, as in `100%`.
    scale_unit: String,
    unit_of_measure: String,
    unit: String,
    events: Vec<Alias>,
    constants: Vec<Alias>,
    /// Intel's form has these three, and the kernel's has their like in the others and the groups.
    threshold: Threshold,
    parent_category: String,
    locate_with: String,
    metric_threshold: String,
    public_description: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Threshold {
    /// The metric itself is `a`.
    formula: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Alias {
    name: String,
    alias: String,
}

impl VendorMetric {
    /// Its own name, then its groups'.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.recipe.name]
            .into_iter()
            .chain(&self.groups)
            .map(String::as_str)
    }

    pub fn answers_to(&self, word: &str) -> bool {
        self.names().any(|name| name.eq_ignore_ascii_case(word))
    }
}

/// A later metric replaces an earlier one of its name, and inherits what it leaves out.
pub(crate) fn read(files: &[MetricFile]) -> Result<Vec<VendorMetric>, MetricError> {
    let mut metrics: Vec<VendorMetric> = Vec::new();
    let mut places = HashMap::new();
    for file in files {
        let rows = rows_of(file)?;
        if files.len() == 1 && rows.iter().all(|row| row.metric_expr.is_empty()) {
            return Err(error(format!("{} holds no metrics", file.path.display()))
                .because("no entry has a MetricExpr or a Formula")
                .advise("give tables of events to --event-tables, and events to -e"));
        }
        for row in rows.into_iter().filter(|row| !row.metric_expr.is_empty()) {
            let mut metric = row.into_metric(file);
            let key = (metric.recipe.name.to_lowercase(), metric.core_type.clone());
            let at = *places.entry(key).or_insert(metrics.len());
            let Some(earlier) = metrics.get_mut(at) else {
                metrics.push(metric);
                continue;
            };
            std::mem::swap(earlier, &mut metric);
            let (new, old) = (&mut earlier.recipe, metric.recipe);
            if new.description.is_empty() {
                new.description = old.description;
            }
            if new.unit.is_empty() {
                (new.unit, new.scale) = (old.unit, old.scale);
            }
            if earlier.groups.is_empty() {
                earlier.groups = metric.groups;
            }
        }
    }
    Ok(metrics)
}

/// Gives each share of top-down the analysis with its parts. `file` is what precedes the names.
pub(crate) fn link_parts(metrics: &mut [VendorMetric], file: &str) {
    let mut parts = HashMap::<_, String>::new();
    for VendorMetric {
        recipe, core_type, ..
    } in &*metrics
    {
        if let Some(parent) = recipe.advice.as_ref().and_then(|it| it.parent.clone()) {
            *parts.entry((parent, core_type.clone())).or_default() += &format!(",{}", recipe.name);
        }
    }
    for VendorMetric {
        recipe, core_type, ..
    } in metrics
    {
        let own = parts.get(&(recipe.name.clone(), core_type.clone()));
        if let Some(advice) = &mut recipe.advice {
            advice.deeper = own.map(|parts| format!("{file}{}{parts}", recipe.name));
        }
    }
}

/// A variant for each core type, in which the metrics that are not wanted serve as definitions.
/// Gives with it the faults of those that are.
pub(crate) fn section(
    metrics: Vec<VendorMetric>,
    is_wanted: impl Fn(&VendorMetric) -> bool,
) -> (Section, Vec<Diagnostic>) {
    let (mut variants, mut faults) = (Vec::<Section>::new(), Vec::new());
    for metric in metrics {
        let cpus = match metric.core_type.as_str() {
            "cpu" => Vec::new(),
            core_type => vec![core_type.to_owned()],
        };
        let at = variants.iter().position(|own| own.cpus == cpus);
        let at = at.unwrap_or_else(|| {
            variants.push(Section {
                cpus,
                ..Section::default()
            });
            variants.len() - 1
        });
        let variant = &mut variants[at];
        match (is_wanted(&metric), metric.fault, metric.recipe) {
            (true, Some(fault), _) => faults.push(diagnostic!(MetricsLeftOut, "{fault}", fault)),
            (true, None, recipe) => variant.metrics.push(recipe),
            (false, Some(_), _) => {}
            (false, None, recipe) => variant.definitions.push((recipe.name, recipe.choices)),
        }
    }
    let top = Section {
        description: "The vendor's metrics".into(),
        per_core_type: true,
        variants,
        ..Section::default()
    };
    (top, faults)
}

fn rows_of(file: &MetricFile) -> Result<Vec<Row>, MetricError> {
    let text = read_text(&file.path, MAX_TABLE_BYTES)?;
    let rows = match text.trim_start().starts_with('{') {
        true => serde_json::from_str(&text).map(|file: IntelFile| file.metrics),
        false => serde_json::from_str(&text),
    };
    rows.map(|TableRows(rows)| rows).map_err(|fault| {
        let (line, column) = (fault.line(), fault.column());
        let cause = fault.to_string();
        let cause = cause.trim_end_matches(&format!(" at line {line} column {column}"));
        error(format!("{}:{line}:{column}: {cause}", file.path.display()))
            .advise("give a metric file of intel/perfmon or of the kernel's pmu-events, unchanged")
    })
}

impl Row {
    fn into_metric(self, file: &MetricFile) -> VendorMetric {
        let name = match self.metric_name.is_empty() {
            true => self.arch_std_event.clone(),
            false => self.metric_name.clone(),
        };
        let place = format!("{}: {name}", file.path.display());
        let formula = Formula::parse(&self.metric_expr, Dialect::Vendor).map(|formula| {
            let Ok(formula) = formula.substitute(|leaf| Ok::<_, Infallible>(self.unalias(leaf)));
            formula
        });
        let fault = formula.as_ref().err().map(|fault| {
            let (byte, cause) = (fault.offset + 1, &fault.cause);
            format!("{place} is left out: at byte {byte} of its formula, {cause}")
        });
        let (scale, unit) = split_factor(&self.scale_unit).unwrap_or((1.0, &self.unit_of_measure));
        let groups = self.metric_group.split(';').map(str::trim);
        let advice = self
            .advice(&name, scale)
            .filter(|_| unit == "%" || unit == "percent");
        VendorMetric {
            groups: groups
                .filter(|own| !own.is_empty())
                .map(Into::into)
                .collect(),
            core_type: match self.unit.starts_with("cpu_") {
                true => self.unit.clone(),
                false => file.pmu.to_owned(),
            },
            fault,
            recipe: Recipe {
                name,
                choices: Choices {
                    formulas: formula.into_iter().collect(),
                    place,
                },
                scale,
                unit: if unit.starts_with("percent") {
                    "%"
                } else {
                    unit
                }
                .to_owned(),
                description: self.brief_description,
                advice,
                is_optional: true,
            },
        }
    }

    /// By its threshold's first term. In top-down the others are those of its ancestors.
    fn advice(&self, name: &str, scale: f64) -> Option<Advice> {
        let limit = |formula: &str, own: &str| {
            let rest = formula.trim_start_matches(['(', ' ']).strip_prefix(own)?;
            Some(split_factor(rest.trim_start().strip_prefix('>')?.trim_start())?.0)
        };
        let above = limit(&self.threshold.formula, "a").or(limit(&self.metric_threshold, name))?;
        let groups = self.metric_group.split(';');
        let by_group =
            (groups.filter(|it| !it.starts_with("tma_L"))).find_map(|it| it.strip_suffix("_group"));
        let sampled = (self.public_description.split_once("Sample with: "))
            .and_then(|(_, rest)| rest.split(". ").next());
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Some(Advice {
            above: Some(above * scale).filter(|it| it.is_finite())?,
            text: given(self.brief_description.split(". ").next()?)?,
            parent: given(by_group.unwrap_or(&self.parent_category)),
            deeper: None,
            locate: given(&sampled.unwrap_or(&self.locate_with).replace("_PS", "")),
        })
    }

    fn unalias(&self, leaf: &Leaf) -> Formula {
        let Leaf::Name(word) = leaf else {
            return Formula::leaf(leaf.clone());
        };
        let find =
            |aliases: &[Alias]| Some(aliases.iter().find(|own| own.alias == *word)?.name.clone());
        match (find(&self.events), find(&self.constants)) {
            (Some(event), _) => intel_event(&event),
            (_, Some(constant)) => intel_constant(&constant),
            _ if word == "DURATIONTIMEINSECONDS" => intel_constant(word),
            _ => Formula::leaf(leaf.clone()),
        }
    }
}

/// The longest number that `text` starts with, and the rest.
fn split_factor(text: &str) -> Option<(f64, &str)> {
    (1..=text.len().min(32)).rev().find_map(|end| {
        let factor = text
            .get(..end)?
            .parse()
            .ok()
            .filter(|n: &f64| n.is_finite())?;
        Some((factor, text[end..].trim()))
    })
}

/// Intel's suffixes that are not modifiers of an event.
fn intel_event(name: &str) -> Formula {
    let name = name.replace(":perf_metrics", "");
    if let Some(event) = name.strip_suffix(":one_unit") {
        let boxes = Formula::leaf(Leaf::Question("source_count", event.into()));
        return intel_event(event).combined(Operator::Divide, &boxes);
    }
    Formula::leaf(Leaf::Name(match name.split_once(":filter1=") {
        // The second filter register is the high half of `config1`.
        Some((event, filter)) => format!("uncore_cha/{event},config1={filter}00000000/"),
        None => name,
    }))
}

fn intel_constant(name: &str) -> Formula {
    let formula = match name {
        "HYPERTHREADING_ON" => "#smt_on",
        "DURATIONTIMEINSECONDS" => "#seconds",
        "DURATIONTIMEINMILLISECONDS" => "1000 * #seconds",
        "SOCKET_COUNT" => "#num_packages",
        "CORES_PER_SOCKET" => "#num_cores / #num_packages",
        "CHAS_PER_SOCKET" => "source_count(UNC_CHA_CLOCKTICKS) / #num_packages",
        "system.sockets[0].cpus.count * system.socket_count" => "#num_cpus",
        number => number,
    };
    let parsed = Formula::parse(formula, Dialect::Vendor).ok();
    let parsed = parsed.filter(|own| formula != name || own.as_number().is_some());
    parsed.unwrap_or_else(|| Formula::leaf(Leaf::Constant(name.to_ascii_lowercase())))
}
