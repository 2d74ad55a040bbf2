//! Fits an analysis to one machine: which variant, which of each metric's formulas, which events.

use std::collections::{HashMap, HashSet};

use pitot_events::{Catalogue, Event};
use pitot_result::{Diagnostic, Metric, diagnostic};

use crate::analysis::{Analysis, Origin};
use crate::bind::{Binder, Fault};
use crate::core_types::{name_on, split_core_type, summed};
use crate::error::MetricError;
use crate::file::{STANDARD, Section};
use crate::formula::{Dialect, Formula, Leaf};
use crate::refusal::{Gap, refusal, some_of};
use crate::resolver::{Resolver, Target};
use crate::standard::is_cycles;
use crate::vendor::PER_THREAD;

/// Each costs a reading of the vendor's files.
const MAX_DEEPER_ANALYSES: usize = 16;

pub struct Chooser<'a> {
    target: Target<'a>,
    is_sampling: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chosen {
    pub name: String,
    pub description: String,
    /// Each as it would be typed after `-e`.
    pub events: Vec<String>,
    pub metrics: Vec<Metric>,
    /// The optional metrics that this machine cannot measure.
    pub left_out: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

/// The inner error is what the machine lacks; the outer, what is wrong on any machine.
type Attempt = Result<Result<Chosen, Vec<Gap>>, MetricError>;

impl<'a> Chooser<'a> {
    pub fn new(catalogue: &'a Catalogue) -> Self {
        Self {
            target: Target {
                catalogue,
                opens: &|_| true,
                is_offline: false,
            },
            is_sampling: false,
        }
    }

    /// Takes only the events for which `opens` holds.
    pub fn opening(mut self, opens: &'a dyn Fn(&Event) -> bool) -> Self {
        self.target.opens = opens;
        self
    }

    /// Takes every event that the CPU has, whether or not it is at hand. For plans, not results.
    pub fn offline(mut self, is_offline: bool) -> Self {
        self.target.is_offline = is_offline;
        self
    }

    /// Prefers events that can be sampled.
    pub fn sampling(self, is_sampling: bool) -> Self {
        Self {
            is_sampling,
            ..self
        }
    }

    /// `asked` is a built-in analysis, a file, or a list of the vendor's metrics and groups.
    pub fn choose(&self, asked: &str) -> Result<Chosen, MetricError> {
        let mut chosen = self.fit(asked)?;
        self.settle_next_steps(&mut chosen.metrics);
        Ok(chosen)
    }

    /// Leaves in the advice only what works on this machine, and would show something new.
    fn settle_next_steps(&self, metrics: &mut [Metric]) {
        let shown = HashSet::<String>::from_iter(metrics.iter().map(|own| own.name.clone()));
        let mut tried = HashMap::new();
        for Metric { name, advice, .. } in metrics {
            let (Some(advice), (_, core_type)) = (advice, split_core_type(name)) else {
                continue;
            };
            let is_new = |own: &Metric| {
                split_core_type(&own.name).1 == core_type && !shown.contains(&own.name)
            };
            advice.deeper.take_if(|asked| {
                if tried.len() < MAX_DEEPER_ANALYSES && !tried.contains_key(asked) {
                    tried.insert(asked.clone(), self.fit(asked).unwrap_or_default().metrics);
                }
                !tried
                    .get(asked)
                    .is_some_and(|deeper| deeper.iter().any(is_new))
            });
            let resolver = Resolver::new(self.target, core_type, true);
            let first_at_hand =
                |list: String| list.split(';').find_map(|it| resolver.precisely(it.trim()));
            advice.locate = advice.locate.take().and_then(first_at_hand);
        }
    }

    fn fit(&self, asked: &str) -> Result<Chosen, MetricError> {
        let analysis = Analysis::load(self.target.catalogue, asked)?;
        let mut outcome = Err(Vec::new());
        if self.is_sampling && analysis.origin != Origin::Vendor {
            outcome = self.on_all_cores(&analysis, true)?;
        }
        if outcome.is_err() {
            outcome = self.on_all_cores(&analysis, false)?;
        }
        let mut chosen = outcome.map_err(|gaps| refusal(self.target, &analysis, &gaps))?;
        chosen.warnings.extend(analysis.warnings);
        if analysis.origin != Origin::BuiltIn && !chosen.left_out.is_empty() {
            chosen.warnings.push(diagnostic!(
                MetricsLeftOut,
                "metrics are left out where their events are not to be had here: {metrics}",
                metrics = some_of(&chosen.left_out)
            ));
        }
        Ok(Chosen {
            name: analysis.name,
            description: analysis.top.description,
            ..chosen
        })
    }

    /// A hybrid CPU's core types get metrics of their own where their events differ.
    fn on_all_cores(&self, analysis: &Analysis, must_sample: bool) -> Attempt {
        if self.target.catalogue.core_types().len() < 2 {
            return self.first_variant(analysis, None, must_sample);
        } else if analysis.top.per_core_type {
            return self.on_each_core_type(analysis, must_sample);
        }
        let whole = match self.first_variant(analysis, None, must_sample)? {
            Ok(whole) if whole.left_out.is_empty() => return Ok(Ok(whole)),
            Ok(whole) => whole,
            Err(_) => return self.on_each_core_type(analysis, must_sample),
        };
        let gives_more = |apart: &Chosen| {
            let names = || apart.metrics.iter().map(|metric| metric.name.as_str());
            let is_gained = |name: &String| names().any(|own| split_core_type(own).0 == name);
            let is_kept = |metric: &Metric| names().any(|own| own == metric.name);
            whole.left_out.iter().any(is_gained) && whole.metrics.iter().all(is_kept)
        };
        let apart = self.on_each_core_type(analysis, must_sample)?;
        Ok(Ok(apart.ok().filter(gives_more).unwrap_or(whole)))
    }

    fn on_each_core_type(&self, analysis: &Analysis, must_sample: bool) -> Attempt {
        let (mut all, mut first_gaps) = (Chosen::default(), None);
        let mut of_each_type = Vec::new();
        for core_type in &self.target.catalogue.core_types() {
            match self.first_variant(analysis, Some(core_type), must_sample)? {
                Ok(own) => {
                    add_new(&mut all.events, own.events);
                    add_new(&mut all.warnings, own.warnings);
                    all.left_out
                        .extend(own.left_out.iter().map(|name| name_on(name, core_type)));
                    all.metrics.extend(own.metrics.iter().map(|metric| Metric {
                        name: name_on(&metric.name, core_type),
                        ..metric.clone()
                    }));
                    of_each_type.push(own.metrics);
                }
                Err(gaps) => {
                    first_gaps.get_or_insert(gaps);
                    all.warnings.push(diagnostic!(
                        EventOnSomeCores,
                        "the analysis leaves out time on {core_type} cores, for which it has no events",
                        core_type
                    ));
                }
            }
        }
        if !analysis.top.per_core_type && first_gaps.is_none() {
            all.metrics.splice(..0, summed(&of_each_type));
        }
        Ok(first_gaps
            .filter(|_| all.events.is_empty())
            .map_or(Ok(all), Err))
    }

    fn first_variant(
        &self,
        analysis: &Analysis,
        core_type: Option<&str>,
        must_sample: bool,
    ) -> Attempt {
        let resolver = Resolver::new(self.target, core_type, must_sample);
        // With its small cores switched off, a hybrid CPU has only big ones.
        let pmu = core_type.unwrap_or("cpu_core");
        let is_meant = |pattern: &String| pattern == pmu || self.target.catalogue.is_cpu(pattern);
        let applies = |own: &&Section| own.cpus.is_empty() || own.cpus.iter().any(is_meant);
        let (top, plain) = (&analysis.top, [Section::default()]);
        let variants = if top.variants.is_empty() {
            &plain
        } else {
            &top.variants[..]
        };
        // A refusal is about the variant that suits this CPU best: the last with the fewest events
        // that it does not even know.
        let strangeness = |gaps: &Vec<Gap>| {
            let lacking = gaps.iter().flat_map(|gap| &gap.lacking);
            let is_unknown = |leaf: &&Leaf| matches!(leaf, Leaf::Name(name) if !self.target.catalogue.knows(name));
            HashSet::<&Leaf>::from_iter(lacking.filter(is_unknown)).len()
        };
        let mut failures = Vec::new();
        for variant in variants.iter().filter(|own| applies(&top) && applies(own)) {
            let attempt = attempt(&resolver, analysis, variant);
            if let Some(fault) = resolver.broken_table.take() {
                return Err(fault);
            }
            match attempt? {
                Ok(chosen) => return Ok(Ok(chosen)),
                Err(gaps) => failures.push(gaps),
            }
        }
        let nearest = failures.into_iter().rev().min_by_key(strangeness);
        Ok(Err(nearest.unwrap_or_default()))
    }
}

/// All that is required must be at hand, and one metric at least if there are any.
fn attempt(resolver: &Resolver<'_>, analysis: &Analysis, variant: &Section) -> Attempt {
    let sections = [&analysis.top, variant];
    let (mut chosen, mut names) = (Chosen::default(), Vec::new());
    let (mut gaps, mut optional_gaps) = (Vec::new(), Vec::new());
    let mut note = |fault, place: &str, is_optional| match fault {
        Fault::Broken(fault) => Err(fault),
        Fault::Lacks(lacking) => {
            let place = place.to_owned();
            if is_optional {
                &mut optional_gaps
            } else {
                &mut gaps
            }
            .push(Gap { place, lacking });
            Ok(())
        }
    };

    let listed = |leaf: &Leaf| resolver.listed(leaf);
    for section in sections {
        for (list, is_optional) in [(&section.events, false), (&section.optional_events, true)] {
            for choices in list {
                match Binder::new(&listed, []).first_of(choices) {
                    Ok(event) => add_new(&mut names, events_in(&event)),
                    Err(fault) => note(fault, &choices.place, is_optional)?,
                }
            }
        }
    }

    let meaning = |leaf: &Leaf| resolver.meaning(leaf);
    let common = match analysis.origin {
        Origin::Vendor => &*PER_THREAD,
        Origin::BuiltIn | Origin::User => &*STANDARD,
    };
    let definitions = [common]
        .into_iter()
        .chain(sections)
        .flat_map(Section::names);
    let mut binder = Binder::new(&meaning, definitions);
    let is_replaced = |name: &str| {
        variant
            .metrics
            .iter()
            .any(|own| own.name.eq_ignore_ascii_case(name))
    };
    let shared = analysis
        .top
        .metrics
        .iter()
        .filter(|own| !is_replaced(&own.name));
    for recipe in shared.chain(&variant.metrics) {
        match binder.metric(recipe) {
            Ok(metric) => {
                let formula = Formula::parse(&metric.formula, Dialect::Pitot);
                add_new(&mut names, formula.iter().flat_map(events_in));
                chosen.metrics.push(metric);
            }
            Err(fault) => {
                note(fault, &recipe.choices.place, recipe.is_optional)?;
                chosen.left_out.push(recipe.name.clone());
            }
        }
    }

    if !gaps.is_empty() {
        return Ok(Err(gaps));
    } else if names.is_empty() || chosen.metrics.is_empty() && !chosen.left_out.is_empty() {
        return Ok(Err(optional_gaps));
    }
    if analysis.origin == Origin::Vendor {
        // Shares are of the first event.
        names.sort_by_key(|name| !is_cycles(name));
    }
    chosen.events = resolver.typed(&names);
    chosen.warnings = sections
        .iter()
        .filter_map(|own| {
            Some(diagnostic!(
                AnalysisCaveat,
                "{text}",
                text = own.warning.as_ref()?
            ))
        })
        .collect();
    Ok(Ok(chosen))
}

fn events_in(formula: &Formula) -> impl Iterator<Item = String> {
    formula.leaves().filter_map(|leaf| match leaf {
        Leaf::Name(name) => Some(name.clone()),
        _ => None,
    })
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
