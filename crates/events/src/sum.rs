//! A name that stands for a weighted sum of events, such as `PAPI_DP_OPS`.

use std::fmt::Display;

use crate::Event;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sum {
    pub name: String,
    pub meaning: String,
    /// Weights, and the names of events.
    pub terms: Vec<(i32, String)>,
}

impl Sum {
    /// The sums that `events` are counted for.
    pub fn all_in(events: &[Event]) -> Vec<Sum> {
        let mut sums: Vec<Sum> = Vec::new();
        for event in events {
            for term in &event.terms {
                let own = (term.weight, event.name.clone());
                match sums.iter_mut().find(|sum| sum.name == term.sum) {
                    Some(sum) => sum.terms.push(own),
                    None => sums.push(Sum {
                        name: term.sum.clone(),
                        meaning: term.meaning.clone(),
                        terms: vec![own],
                    }),
                }
            }
        }
        for sum in &mut sums {
            sum.terms.sort_by_key(|(weight, _)| *weight < 0);
        }
        sums
    }

    /// `A + 2 * B - C`, with each event as `spell` writes it.
    pub fn formula(&self, spell: impl Fn(&str) -> String) -> String {
        formula((self.terms.iter()).map(|(weight, event)| (*weight, spell(event))))
    }
}

pub(crate) fn formula(terms: impl Iterator<Item = (i32, impl Display)>) -> String {
    let written = terms.map(|(weight, event)| {
        let sign = if weight < 0 { '-' } else { '+' };
        match weight.abs() {
            1 => format!(" {sign} {event}"),
            factor => format!(" {sign} {factor} * {event}"),
        }
    });
    let text = String::from_iter(written);
    text.trim_start_matches([' ', '+']).to_owned()
}
