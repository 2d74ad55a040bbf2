//! The metrics that a list of events allows, whether or not an analysis chose them.

use std::collections::HashMap;

use pitot_result::Metric;

use crate::bind::Binder;
use crate::core_types::name_on;
use crate::file::STANDARD;
use crate::formula::{Formula, Leaf};

/// Only events that count in the same modes on the same cores make a ratio.
#[derive(Clone, Default, PartialEq)]
struct Scope {
    /// Empty for all cores.
    pmu: String,
    /// Empty, `:u` or `:k`.
    mode: &'static str,
}

/// CPI, miss rates and the like, for events named as the user typed them.
///
/// A metric that several modes or core types allow has them in its name: `CPI:u`, `CPI (cpu_atom)`.
pub fn standard_metrics(events: &[impl AsRef<str>]) -> Vec<Metric> {
    let mut scopes: Vec<(Scope, HashMap<String, &str>)> = Vec::new();
    for typed in events.iter().map(AsRef::as_ref) {
        let (base, scope) = take_apart(typed);
        match scopes.iter_mut().find(|(own, _)| *own == scope) {
            Some((_, names)) => _ = names.entry(base).or_insert(typed),
            None => scopes.push((scope, HashMap::from([(base, typed)]))),
        }
    }
    let mut found: Vec<(&Scope, Metric)> = Vec::new();
    for (scope, names) in scopes.iter().filter(|(_, names)| names.len() > 1) {
        let meaning = |leaf: &Leaf| match leaf {
            Leaf::Name(name) => Some(Formula::leaf(Leaf::Name(
                (*names.get(&plain(name))?).to_owned(),
            ))),
            _ => None,
        };
        let mut binder = Binder::new(&meaning, STANDARD.names());
        found.extend(
            STANDARD
                .metrics
                .iter()
                .filter_map(|recipe| Some((scope, binder.metric(recipe).ok()?))),
        );
    }
    let named = |(scope, metric): &(&Scope, Metric)| {
        let mut name = metric.name.clone();
        if found
            .iter()
            .any(|(own, other)| other.name == name && own.mode != scope.mode)
        {
            name += scope.mode;
        }
        if !scope.pmu.is_empty() {
            name = name_on(&name, &scope.pmu);
        }
        Metric {
            name,
            ..metric.clone()
        }
    };
    found.iter().map(named).collect()
}

/// `metrics`, then the standard ones that they do not already hold by name or by formula.
pub fn with_standard_metrics(metrics: &[Metric], events: &[impl AsRef<str>]) -> Vec<Metric> {
    let is_new = |new: &Metric| {
        !metrics
            .iter()
            .any(|own| own.name.eq_ignore_ascii_case(&new.name) || own.formula == new.formula)
    };
    metrics
        .iter()
        .cloned()
        .chain(standard_metrics(events).into_iter().filter(is_new))
        .collect()
}

pub(crate) fn is_cycles(typed: &str) -> bool {
    let base = take_apart(typed).0;
    let definitions = STANDARD.definitions.iter();
    let spellings = definitions.filter(|(name, _)| name == "cycles");
    spellings
        .flat_map(|(_, choices)| choices.formulas.iter().flat_map(Formula::leaves))
        .any(|leaf| matches!(leaf, Leaf::Name(name) if plain(name) == base))
}

/// A modifier that changes what is counted, such as `:cmask=1`, stays part of the name.
fn take_apart(typed: &str) -> (String, Scope) {
    let typed = typed.to_ascii_lowercase();
    let (pmu, rest) = match typed.split_once('/') {
        Some((pmu, rest)) => (pmu, rest.replacen('/', ":", 1)),
        None => ("", typed.rsplit("::").next().unwrap_or_default().to_owned()),
    };
    let mut words = rest.split(':').map(str::trim);
    let mut base = words.next().unwrap_or_default().to_owned();
    let (mut user, mut kernel) = (None, None);
    for word in words {
        let (key, value) = word.split_once('=').unwrap_or((word, "1"));
        let is_on = !["0", "n", "no", "false"].contains(&value);
        match key {
            "usr" | "user" => user = Some(is_on),
            "os" | "sup" => kernel = Some(is_on),
            "sa" | "period" | "precise" | "sample" => {}
            _ if key.chars().all(|letter| "ukpdswhg".contains(letter)) => {
                user = key.contains('u').then_some(is_on).or(user);
                kernel = key.contains('k').then_some(is_on).or(kernel);
            }
            _ => base = format!("{base}.{word}"),
        }
    }
    let mode = match (
        user.unwrap_or(kernel != Some(true)),
        kernel.unwrap_or(user != Some(true)),
    ) {
        (true, false) => ":u",
        (false, true) => ":k",
        _ => "",
    };
    let pmu = if pmu == "cpu" { "" } else { pmu }.to_owned();
    (plain(&base), Scope { pmu, mode })
}

/// One spelling for `cache-misses` and `CACHE_MISSES`, and for VTune's precise `_PS` forms.
fn plain(name: &str) -> String {
    let name = name.to_ascii_lowercase().replace(['-', ' '], "_");
    name.strip_suffix("_ps").unwrap_or(&name).to_owned()
}
