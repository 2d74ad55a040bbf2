//! A stored formula, bound to a result's events.

use std::collections::BTreeSet;

use pitot_result::Metric;

use crate::error::{Explain, MetricError, error};
use crate::estimate::{Estimate, Input, mean_of};
use crate::formula::{Dialect, Formula, Leaf, Node, Operator, SECONDS};

/// An input with few samples marks the metric if its interval moves the value by this share.
const NOTICEABLE: f64 = 0.1;

/// The viewer's page runs the serialised steps, and mirrors `estimate`.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Evaluator {
    steps: Vec<Step>,
    inputs: Vec<usize>,
    /// It only adds, multiplies and divides, so its errors combine as factors.
    is_proportional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
enum Step {
    Number(f64),
    /// An index into `inputs`.
    Input(usize),
    Seconds,
    Binary(Operator, [usize; 2]),
    If([usize; 3]),
}

/// A cause of error that is independent of the others.
#[derive(Clone, Copy)]
enum ErrorSource {
    Input(usize),
    Group(usize),
}

impl ErrorSource {
    fn all(inputs: &[Input]) -> impl Iterator<Item = Self> {
        let groups = inputs.iter().filter_map(|input| Some(input.shared?.0));
        let groups = BTreeSet::from_iter(groups).into_iter().map(Self::Group);
        (0..inputs.len()).map(Self::Input).chain(groups)
    }

    /// The interval that it gives the input at `at`, if it touches that one.
    fn about(self, inputs: &[Input], at: usize) -> Option<Estimate> {
        match (self, inputs[at].shared) {
            (Self::Input(input), _) if input == at => Some(inputs[at].own),
            (Self::Group(group), Some((own, shared))) if group == own => Some(shared),
            _ => None,
        }
    }
}

impl Evaluator {
    pub fn new(formula: &str, events: &[impl AsRef<str>]) -> Result<Self, MetricError> {
        let refuse =
            |cause: String| error(format!("cannot compute `{formula:.60}`")).because(cause);
        let parsed = Formula::parse(formula, Dialect::Pitot)
            .map_err(|fault| refuse(format!("at byte {}: {}", fault.offset + 1, fault.cause)))?;
        let (mut steps, mut inputs) = (Vec::new(), Vec::new());
        for node in parsed.nodes {
            steps.push(match node {
                Node::Number(bits) => Step::Number(f64::from_bits(bits)),
                Node::Binary(operator, operands) => Step::Binary(operator, operands),
                Node::If(operands) => Step::If(operands),
                Node::Leaf(Leaf::Constant(name)) if name == SECONDS => Step::Seconds,
                Node::Leaf(Leaf::Name(name)) => {
                    let event = position_of(&name, events)
                        .ok_or_else(|| refuse(format!("{name} is not among the events")))?;
                    let known = inputs.iter().position(|own| *own == event);
                    Step::Input(known.unwrap_or_else(|| {
                        inputs.push(event);
                        inputs.len() - 1
                    }))
                }
                Node::Leaf(leaf) => {
                    return Err(refuse(format!(
                        "{leaf} is known only when an analysis is chosen"
                    )));
                }
            });
        }
        let is_proportional = steps.iter().all(|step| match *step {
            Step::Number(value) => value >= 0.0,
            Step::Binary(operator, _) => operator != Operator::Subtract,
            _ => true,
        });
        Ok(Self {
            steps,
            inputs,
            is_proportional,
        })
    }

    /// The indices of the events that it reads, each once.
    pub fn inputs(&self) -> &[usize] {
        &self.inputs
    }

    pub fn uses_duration(&self) -> bool {
        self.steps.contains(&Step::Seconds)
    }

    /// `None` where the metric has no value, as after a division by zero.
    ///
    /// Moves each input alone, and each group together, to both ends of its interval, and adds the
    /// effects in quadrature. Unlike a derivative, that follows the skew of small counts and the
    /// corners of `min`.
    pub fn estimate(
        &self,
        mut input_of: impl FnMut(usize) -> Input,
        seconds: f64,
    ) -> Option<Estimate> {
        let inputs: Vec<Input> = self.inputs.iter().map(|&event| input_of(event)).collect();
        let mut scratch = Vec::with_capacity(self.steps.len());
        let value = self.compute(|at| inputs[at].own.value, seconds, &mut scratch)?;
        let by_factors = self.is_proportional && value > 0.0;
        let (mut below, mut above, mut too_few_samples) = (0.0, 0.0, false);
        for source in ErrorSource::all(&inputs) {
            let moved = || (0..inputs.len()).filter_map(|at| source.about(&inputs, at));
            let (mut least, mut most) = (value, value);
            let ends: [fn(Estimate) -> f64; 2] = [|input| input.low, |input| input.high];
            for end in ends {
                if moved().all(|input| end(input) == input.value) {
                    continue;
                }
                let count = |at: usize| source.about(&inputs, at).map_or(inputs[at].own.value, end);
                match self.compute(count, seconds, &mut scratch) {
                    Some(other) => (least, most) = (least.min(other), most.max(other)),
                    None => too_few_samples = true,
                }
            }
            let is_unbounded = moved().all(|input| input.low == input.high);
            let matters = is_unbounded || most - least >= NOTICEABLE * value.abs();
            too_few_samples |= moved().any(|input| input.too_few_samples) && matters;
            let distance = |other: f64| {
                if by_factors {
                    (other / value).ln()
                } else {
                    other - value
                }
            };
            below += distance(least).powi(2);
            above += distance(most).powi(2);
        }
        let (below, above) = (f64::sqrt(below), f64::sqrt(above));
        let (low, high) = if by_factors {
            (value / below.exp(), value * above.exp())
        } else {
            (value - below, value + above)
        };
        let (low, high) = self.within_caps(low, high);
        Estimate {
            value,
            low,
            high,
            too_few_samples,
        }
        .if_finite()
    }

    /// Each run gives its counts, by event, and its seconds. The metric is computed run by run,
    /// so that events which rise and fall together do not widen the interval.
    pub fn estimate_repeated(&self, runs: &[(Vec<f64>, f64)]) -> Option<Estimate> {
        let value_in = |(counts, seconds): &(Vec<f64>, f64)| {
            let count = |at: usize| counts.get(self.inputs[at]).copied().unwrap_or(f64::NAN);
            self.compute(count, *seconds, &mut Vec::new())
        };
        mean_of(&runs.iter().map(value_in).collect::<Option<Vec<_>>>()?)
    }

    /// A formula that ends in `max(…, 0)` or `min(…, 100)` has no interval beyond that.
    fn within_caps(&self, low: f64, high: f64) -> (f64, f64) {
        let Some(&Step::Binary(operator, operands)) = self.steps.last() else {
            return (low, high);
        };
        operands.iter().fold((low, high), |(low, high), &at| {
            match (operator, self.steps[at]) {
                (Operator::Max, Step::Number(cap)) => (low.max(cap), high),
                (Operator::Min, Step::Number(cap)) => (low, high.min(cap)),
                _ => (low, high),
            }
        })
    }

    fn compute(
        &self,
        count: impl Fn(usize) -> f64,
        seconds: f64,
        values: &mut Vec<Option<f64>>,
    ) -> Option<f64> {
        let finite = |value: f64| value.is_finite().then_some(value);
        values.clear();
        for step in &self.steps {
            values.push(match *step {
                Step::Number(value) => Some(value),
                Step::Input(at) => finite(count(at)),
                Step::Seconds => finite(seconds),
                Step::Binary(operator, [a, b]) => values[a]
                    .zip(values[b])
                    .and_then(|(a, b)| operator.apply(a, b)),
                Step::If([condition, then, otherwise]) => values[condition]
                    .and_then(|holds| values[if holds != 0.0 { then } else { otherwise }]),
            });
        }
        *values.last()?
    }
}

/// For each metric, the indices of those of its events that are among `events`.
pub fn inputs_of(metrics: &[Metric], events: &[impl AsRef<str>]) -> Vec<Vec<usize>> {
    let position = |leaf: &Leaf| match leaf {
        Leaf::Name(name) => position_of(name, events),
        _ => None,
    };
    let inputs = |metric: &Metric| {
        let formula = Formula::parse(&metric.formula, Dialect::Pitot);
        let leaves = formula.iter().flat_map(Formula::leaves);
        leaves.filter_map(position).collect()
    };
    metrics.iter().map(inputs).collect()
}

fn position_of(name: &str, events: &[impl AsRef<str>]) -> Option<usize> {
    let names = || events.iter().map(AsRef::as_ref);
    names()
        .position(|own| own == name)
        .or_else(|| names().position(|own| own.eq_ignore_ascii_case(name)))
}
