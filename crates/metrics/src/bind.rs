//! Expands definitions, until a formula holds only the events at hand, numbers and `#seconds`.

use std::collections::HashMap;

use pitot_result::{Advice, Metric};

use crate::error::{Explain, MetricError, error};
use crate::formula::{Formula, Leaf, MAX_NESTING, MAX_OPERATIONS, Operator, SECONDS};

/// For all the formulas together, since a line of a file can refer to one of the largest size.
const MAX_TOTAL_TERMS: usize = 1_000_000;
const MAX_TOTAL_TEXT_BYTES: usize = 16 << 20;

/// Formulas for one quantity. The first that can be measured is taken.
#[derive(Clone)]
pub(crate) struct Choices {
    pub formulas: Vec<Formula>,
    /// Where it is written, for messages.
    pub place: String,
}

/// A metric as a file gives it.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub name: String,
    pub choices: Choices,
    /// Applies to what is shown, and not where another metric refers to this one.
    pub scale: f64,
    pub description: String,
    pub unit: String,
    pub advice: Option<Advice>,
    pub is_optional: bool,
}

#[derive(Clone)]
pub(crate) enum Fault {
    /// The machine or the recording lacks these, and another choice may do.
    Lacks(Vec<Leaf>),
    /// The file is wrong on any machine.
    Broken(MetricError),
}

pub(crate) type Bound = Result<Formula, Fault>;

pub(crate) struct Binder<'a> {
    /// What an event or a constant stands for, if it is at hand.
    meaning: &'a dyn Fn(&Leaf) -> Option<Formula>,
    /// By name in lower case.
    definitions: HashMap<String, &'a Choices>,
    expanded: HashMap<String, Bound>,
    /// The definitions being expanded, outermost first.
    path: Vec<String>,
    terms_in_all: usize,
    text_in_all: usize,
}

impl<'a> Binder<'a> {
    /// Of two definitions with one name, the later holds.
    pub fn new(
        meaning: &'a dyn Fn(&Leaf) -> Option<Formula>,
        definitions: impl IntoIterator<Item = (&'a String, &'a Choices)>,
    ) -> Self {
        let definitions = definitions
            .into_iter()
            .map(|(name, choices)| (name.to_lowercase(), choices));
        Self {
            meaning,
            definitions: definitions.collect(),
            expanded: HashMap::new(),
            path: Vec::new(),
            terms_in_all: 0,
            text_in_all: 0,
        }
    }

    pub fn metric(&mut self, recipe: &Recipe) -> Result<Metric, Fault> {
        let formula = self.define(recipe.name.to_lowercase(), &recipe.choices)?;
        let formula = Formula::number(recipe.scale).combined(Operator::Multiply, &formula);
        let formula = formula
            .to_text()
            .ok_or_else(|| too_large(&recipe.choices))?;
        self.text_in_all += formula.len();
        if self.text_in_all > MAX_TOTAL_TEXT_BYTES {
            return Err(too_much_in_all(&recipe.choices));
        }
        Ok(Metric {
            name: recipe.name.clone(),
            formula,
            description: recipe.description.clone(),
            unit: recipe.unit.clone(),
            advice: recipe.advice.clone(),
        })
    }

    /// If no choice will do, what the first one lacks.
    pub fn first_of(&mut self, choices: &Choices) -> Bound {
        let mut first_lacks = None;
        for formula in &choices.formulas {
            match self.bind(formula, choices) {
                Err(Fault::Lacks(lacking)) => _ = first_lacks.get_or_insert(lacking),
                bound => return bound,
            }
        }
        Err(Fault::Lacks(first_lacks.unwrap_or_default()))
    }

    /// What is lacking counts only if it is left after the conditions have been decided.
    fn bind(&mut self, formula: &Formula, choices: &Choices) -> Bound {
        // No formula can ask this question, so it marks the gaps.
        const GAP: &str = "";
        let mut gaps: Vec<Vec<Leaf>> = Vec::new();
        let mut size = 0;
        let bound = formula.substitute(|leaf| match self.expand(leaf) {
            Err(Fault::Lacks(lacking)) => {
                gaps.push(lacking);
                Ok(Formula::leaf(Leaf::Question(
                    GAP,
                    (gaps.len() - 1).to_string(),
                )))
            }
            other => other.and_then(|part| {
                size += part.nodes.len();
                if size > MAX_OPERATIONS {
                    Err(too_large(choices))
                } else {
                    Ok(part)
                }
            }),
        })?;
        self.terms_in_all += size;
        if self.terms_in_all > MAX_TOTAL_TERMS {
            return Err(too_much_in_all(choices));
        }
        let mut lacking = Vec::new();
        for leaf in bound.leaves() {
            if let Leaf::Question(GAP, number) = leaf {
                for leaf in number.parse().iter().flat_map(|&at: &usize| &gaps[at]) {
                    if !lacking.contains(leaf) {
                        lacking.push(leaf.clone());
                    }
                }
            }
        }
        if lacking.is_empty() {
            Ok(bound)
        } else {
            Err(Fault::Lacks(lacking))
        }
    }

    fn expand(&mut self, leaf: &Leaf) -> Bound {
        match leaf {
            Leaf::Constant(name) if name == SECONDS => return Ok(Formula::leaf(leaf.clone())),
            Leaf::Name(name) => {
                let key = name.to_lowercase();
                // In its own definition, a name means the event.
                if self.path.last() != Some(&key)
                    && let Some(choices) = self.definitions.get(&key)
                {
                    return self.define(key, choices);
                }
            }
            _ => {}
        }
        (self.meaning)(leaf).ok_or_else(|| Fault::Lacks(vec![leaf.clone()]))
    }

    fn define(&mut self, key: String, choices: &Choices) -> Bound {
        let is_shared = self
            .definitions
            .get(&key)
            .is_some_and(|own| std::ptr::eq(*own, choices));
        if let Some(bound) = self.expanded.get(&key).filter(|_| is_shared) {
            return bound.clone();
        }
        if let Some(start) = self.path.iter().position(|own| *own == key) {
            let fault = error(format!("{}: `{key}` is defined by itself", choices.place))
                .because(format!(
                    "{} needs {key}",
                    self.path[start..].join(" needs ")
                ))
                .advise("write one of them with events");
            return Err(Fault::Broken(fault));
        }
        if self.path.len() == MAX_NESTING {
            return Err(too_large(choices));
        }
        self.path.push(key.clone());
        let bound = self.first_of(choices);
        self.path.pop();
        if is_shared {
            self.expanded.insert(key, bound.clone());
        }
        bound
    }
}

fn too_large(choices: &Choices) -> Fault {
    let fault = error(format!(
        "{}: the formula is too large once its definitions are written out",
        choices.place
    ))
    .because(format!(
        "the limits are {MAX_OPERATIONS} terms, {MAX_NESTING} levels and 256 KiB"
    ))
    .advise("split it into several metrics");
    Fault::Broken(fault)
}

fn too_much_in_all(choices: &Choices) -> Fault {
    let fault = error(format!(
        "{}: with this one, the formulas are too large once their definitions are written out",
        choices.place
    ))
    .because(format!(
        "the limits are {MAX_TOTAL_TERMS} terms and {} MiB in all",
        MAX_TOTAL_TEXT_BYTES >> 20
    ))
    .advise("ask for fewer metrics at once");
    Fault::Broken(fault)
}
