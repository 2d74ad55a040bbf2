//! Metrics on a hybrid CPU: one for each core type, and one for all of them.

use std::convert::Infallible;

use pitot_result::Metric;

use crate::formula::{Dialect, Formula, Leaf, Operator};

pub(crate) fn name_on(name: &str, core_type: &str) -> String {
    format!("{name} ({core_type})")
}

/// `Retiring (cpu_atom)` gives `Retiring` and `cpu_atom`.
pub fn split_core_type(name: &str) -> (&str, Option<&str>) {
    let parts = name
        .strip_suffix(')')
        .and_then(|rest| rest.rsplit_once(" ("));
    let is_pmu = |word: &str| word.starts_with("cpu_") || word.starts_with("arm");
    match parts.filter(|(_, core_type)| is_pmu(core_type)) {
        Some((name, core_type)) => (name, Some(core_type)),
        None => (name, None),
    }
}

/// The metrics that every core type computes alike, each from the sums of the types' counts.
pub(crate) fn summed(of_each_type: &[Vec<Metric>]) -> Vec<Metric> {
    let sum = |metric: &Metric| {
        let formula = |metrics: &Vec<Metric>| {
            let own = metrics.iter().find(|own| own.name == metric.name)?;
            Formula::parse(&own.formula, Dialect::Pitot).ok()
        };
        let formulas: Vec<Formula> = of_each_type.iter().map(formula).collect::<Option<_>>()?;
        Some(Metric {
            formula: sum_of(&formulas)?.to_text()?,
            ..metric.clone()
        })
    };
    of_each_type
        .iter()
        .take(1)
        .flatten()
        .filter_map(sum)
        .collect()
}

/// `None` unless the formulas differ only in their events.
fn sum_of(formulas: &[Formula]) -> Option<Formula> {
    let (first, others) = formulas.split_first()?;
    let leaves: Vec<Vec<&Leaf>> = formulas.iter().map(|own| own.leaves().collect()).collect();
    let with = |replace: &dyn Fn(usize) -> Formula| {
        let mut places = 0..;
        let Ok(formula) =
            first.substitute(|_| Ok::<_, Infallible>(replace(places.next().unwrap_or(0))));
        formula
    };
    let is_alike = |(other, own): (&Formula, &Vec<&Leaf>)| {
        own.len() == leaves[0].len() && with(&|at| Formula::leaf(own[at].clone())) == *other
    };
    let sum_at = |at: usize| {
        let distinct = leaves.iter().filter(|own| own[at] != leaves[0][at]);
        distinct.fold(Formula::leaf(leaves[0][at].clone()), |sum, own| {
            sum.combined(Operator::Add, &Formula::leaf(own[at].clone()))
        })
    };
    others
        .iter()
        .zip(&leaves[1..])
        .all(is_alike)
        .then(|| with(&sum_at))
}
