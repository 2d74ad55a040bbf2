//! Says whether events can be counted at once: by the model, and if need be by running them.

use std::collections::HashMap;

use super::fit;
use super::needs::Model;
use super::types::{Plan, Proof};

pub(super) enum Refusal {
    Model,
    /// With the proof's own words.
    Machine(String),
}

pub(super) struct Checker<'a> {
    pub model: &'a Model<'a>,
    pub proves_each_step: bool,
    /// The `instructions` that must fit beside whatever is checked.
    pub companion: Option<usize>,
    proof: Option<Proof<'a>>,
    verdicts: HashMap<Vec<usize>, Result<(), String>>,
}

impl<'a> Checker<'a> {
    pub fn new(model: &'a Model<'a>, proof: Option<Proof<'a>>) -> Self {
        Self {
            model,
            proves_each_step: false,
            companion: None,
            proof,
            verdicts: HashMap::new(),
        }
    }

    pub fn check(&mut self, events: &[usize]) -> Result<(), Refusal> {
        let model = self.model;
        let with_pinned;
        let events = if model.pinned.is_empty() {
            events
        } else {
            with_pinned = model.beside_pinned(events);
            &with_pinned
        };
        let has_own = || events.iter().any(|&e| model.demands[e].is_instructions);
        let companion = self.companion.filter(|_| !has_own());
        let all = model
            .needs_of(events)
            .chain(model.needs_of(companion.as_slice()));
        if !fit::fits(&mut all.collect::<Vec<_>>(), &model.taken) {
            return Err(Refusal::Model);
        }
        if self.proves_each_step {
            let events = [events, companion.as_slice()].concat();
            self.prove(&events).map_err(Refusal::Machine)?;
        }
        Ok(())
    }

    /// Whether every group of `plan` runs.
    pub fn confirms(&mut self, plan: &Plan) -> bool {
        let companion = self
            .model
            .instructions
            .filter(|_| plan.has_room_for_instructions);
        plan.runs.iter().all(|run| {
            if plan.is_multiplexed {
                let mut groups = run.groups.iter();
                return groups.all(|group| self.prove(&self.model.beside_pinned(group)).is_ok());
            }
            let mut events = run.groups.concat();
            events.extend(companion.filter(|_| run.instructions.is_none()));
            self.prove(&events).is_ok()
        })
    }

    fn prove(&mut self, events: &[usize]) -> Result<(), String> {
        let Some(proof) = self.proof else {
            return Ok(());
        };
        self.model
            .groups_by_domain(events)
            .into_iter()
            .filter(|group| !self.model.event(group[0]).encodings.is_empty())
            .try_for_each(|group| {
                let verdict = self.verdicts.entry(group).or_insert_with_key(|group| {
                    proof(
                        &group
                            .iter()
                            .map(|&index| self.model.event(index))
                            .collect::<Vec<_>>(),
                    )
                });
                verdict.clone()
            })
    }
}
