//! An analysis file: TOML, with formulas in its strings.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use pitot_result::Advice;
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::bind::{Choices, Recipe};
use crate::error::{Explain, MetricError, error, place};
use crate::formula::{Dialect, Formula, Leaf};

pub(crate) const MAX_ANALYSIS_BYTES: u64 = 256 << 10;
/// The whole file is bound anew for each.
const MAX_VARIANTS: usize = 100;

/// The top of a file, or one of its variants.
#[derive(Default)]
pub(crate) struct Section {
    pub description: String,
    pub per_core_type: bool,
    pub cpus: Vec<String>,
    pub works_on: Option<String>,
    pub warning: Option<String>,
    pub events: Vec<Choices>,
    pub optional_events: Vec<Choices>,
    pub definitions: Vec<(String, Choices)>,
    pub metrics: Vec<Recipe>,
    pub variants: Vec<Section>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawSection {
    description: String,
    per_core_type: bool,
    cpus: Vec<String>,
    works_on: Option<String>,
    warning: Option<String>,
    events: Vec<Spanned<Value>>,
    optional_events: Vec<Spanned<Value>>,
    define: BTreeMap<String, Spanned<Value>>,
    metric: Vec<RawMetric>,
    variant: Vec<Spanned<RawSection>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawMetric {
    name: Spanned<String>,
    /// Left out, the standard metric of this name is meant.
    formula: Option<Spanned<Value>>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    unit: String,
    advice: Option<Advice>,
    #[serde(default)]
    optional: bool,
}

/// UTF-8, unless a byte-order mark says otherwise.
pub(crate) fn read_text(path: &Path, largest: u64) -> Result<String, MetricError> {
    let refuse = |cause: String| error(format!("cannot read {}", path.display())).because(cause);
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(largest + 1).read_to_end(&mut bytes))
        .map_err(|cause| refuse(cause.to_string()).advise("check the path and its permissions"))?;
    if bytes.len() as u64 > largest {
        return Err(refuse(format!("it is larger than {} KiB", largest >> 10))
            .advise("split it into several files"));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Section {
    pub fn parse(file: &str, text: &str) -> Result<Section, MetricError> {
        let source = Source { file, text };
        let raw: RawSection = toml::from_str(text).map_err(|fault| {
            source.fault(fault.span().map_or(0, |span| span.start), fault.message())
        })?;
        if let Some(inner) = raw
            .variant
            .iter()
            .flat_map(|own| &own.get_ref().variant)
            .next()
        {
            return Err(source.fault(inner.span().start, "a variant cannot have variants"));
        }
        if let Some(extra) = raw.variant.get(MAX_VARIANTS) {
            let cause = format!("there are more than {MAX_VARIANTS} variants");
            return Err(source.fault(extra.span().start, &cause));
        }
        source.section(raw)
    }

    /// All that a formula may refer to by name.
    pub fn names(&self) -> impl Iterator<Item = (&String, &Choices)> {
        let metrics = self
            .metrics
            .iter()
            .map(|metric| (&metric.name, &metric.choices));
        metrics.chain(
            self.definitions
                .iter()
                .map(|(name, choices)| (name, choices)),
        )
    }
}

struct Source<'a> {
    file: &'a str,
    text: &'a str,
}

impl Source<'_> {
    fn fault(&self, offset: usize, cause: &str) -> MetricError {
        error(format!(
            "{}: {}",
            place(self.file, self.text, offset),
            cause.trim()
        ))
        .advise("an analysis is a TOML file; docs/metrics.md gives its keys and formulas")
    }

    fn section(&self, raw: RawSection) -> Result<Section, MetricError> {
        let mut seen = HashSet::new();
        let defined = raw.define.iter().map(|(name, value)| (name, value.span()));
        for (name, span) in defined.chain(
            raw.metric
                .iter()
                .map(|own| (own.name.get_ref(), own.name.span())),
        ) {
            if name.trim().is_empty() || name.contains(char::is_control) {
                return Err(self.fault(span.start, "a name must be one line of text"));
            }
            if !seen.insert(name.to_lowercase()) {
                return Err(self.fault(span.start, &format!("`{name}` is defined twice")));
            }
        }
        let events = |list: &[Spanned<Value>]| {
            let event = |name: &str| Ok(Formula::leaf(Leaf::Name(name.trim().to_owned())));
            list.iter()
                .map(|value| self.choices(value, event))
                .collect::<Result<Vec<_>, _>>()
        };
        let definitions = raw
            .define
            .iter()
            .map(|(name, value)| Ok((name.clone(), self.formulas(value)?)));
        Ok(Section {
            events: events(&raw.events)?,
            optional_events: events(&raw.optional_events)?,
            definitions: definitions.collect::<Result<_, MetricError>>()?,
            metrics: raw
                .metric
                .into_iter()
                .map(|own| self.recipe(own))
                .collect::<Result<_, _>>()?,
            variants: raw
                .variant
                .into_iter()
                .map(|own| self.section(own.into_inner()))
                .collect::<Result<_, _>>()?,
            description: raw.description,
            per_core_type: raw.per_core_type,
            cpus: raw.cpus,
            works_on: raw.works_on,
            warning: raw.warning,
        })
    }

    fn recipe(&self, raw: RawMetric) -> Result<Recipe, MetricError> {
        if raw
            .advice
            .as_ref()
            .is_some_and(|advice| !advice.above.is_finite())
        {
            return Err(self.fault(
                raw.name.span().start,
                "the advice's `above` must be a finite number",
            ));
        }
        let Some(formula) = &raw.formula else {
            return self.standard_recipe(raw);
        };
        Ok(Recipe {
            choices: self.formulas(formula)?,
            name: raw.name.into_inner(),
            scale: 1.0,
            description: raw.description,
            unit: raw.unit,
            advice: raw.advice,
            is_optional: raw.optional,
        })
    }

    fn standard_recipe(&self, raw: RawMetric) -> Result<Recipe, MetricError> {
        let (name, start) = (raw.name.get_ref(), raw.name.span().start);
        let mut standard = STANDARD.metrics.iter();
        let Some(recipe) = standard.find(|own| own.name.eq_ignore_ascii_case(name)) else {
            let cause = format!("`{name}` has no formula, and is not a standard metric");
            return Err(self.fault(start, &cause));
        };
        let mut recipe = recipe.clone();
        recipe.choices.place = place(self.file, self.text, start);
        for (own, given) in [
            (&mut recipe.description, raw.description),
            (&mut recipe.unit, raw.unit),
        ] {
            if !given.is_empty() {
                *own = given;
            }
        }
        Ok(Recipe {
            advice: raw.advice.or(recipe.advice),
            is_optional: raw.optional,
            ..recipe
        })
    }

    fn formulas(&self, value: &Spanned<Value>) -> Result<Choices, MetricError> {
        self.choices(value, |formula| {
            Formula::parse(formula, Dialect::Pitot).map_err(|fault| {
                // A string with escapes is not in the file as it reads; its start must do.
                let within = self.text[value.span()]
                    .find(formula)
                    .map_or(0, |at| at + fault.offset);
                self.fault(
                    value.span().start + within,
                    &format!("in this formula, {}", fault.cause),
                )
            })
        })
    }

    /// One string or number, or a list of them.
    fn choices(
        &self,
        value: &Spanned<Value>,
        read: impl Fn(&str) -> Result<Formula, MetricError>,
    ) -> Result<Choices, MetricError> {
        let start = value.span().start;
        let items = match value.get_ref() {
            Value::Array(items) if !items.is_empty() => items,
            one => std::slice::from_ref(one),
        };
        let formulas = items.iter().map(|item| match item {
            Value::String(text) => read(text),
            Value::Integer(number) => read(&number.to_string()),
            Value::Float(number) if number.is_finite() => read(&number.to_string()),
            Value::Table(_) => Err(self.fault(
                start,
                "expected a string; put quotes around a name that has a dot",
            )),
            _ => Err(self.fault(
                start,
                "expected a string, or a list of strings to choose from",
            )),
        });
        Ok(Choices {
            formulas: formulas.collect::<Result<_, _>>()?,
            place: place(self.file, self.text, start),
        })
    }
}

pub(crate) static STANDARD: LazyLock<Section> = LazyLock::new(|| {
    Section::parse("standard.toml", include_str!("../data/standard.toml")).unwrap_or_default()
});
