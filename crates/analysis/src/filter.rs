//! Which samples a query is about.

use std::time::Duration;

use pitot_result::{Module, Tables};

/// A sample must fit each field that is set, and any one of a field's values.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    pub events: Vec<String>,
    /// Names or ids.
    pub processes: Vec<String>,
    pub threads: Vec<String>,
    /// Names or paths of the module that the sampled instruction is in.
    pub modules: Vec<String>,
    /// From each run's own start.
    pub since: Option<Duration>,
    pub until: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
#[error("the result has no event {name}")]
pub struct UnknownEvent {
    pub name: String,
    pub known: Vec<String>,
}

impl Filter {
    /// The events to show, in the filter's order or else the result's.
    pub(crate) fn choose_events(&self, known: Vec<String>) -> Result<Vec<String>, UnknownEvent> {
        let mut chosen = Vec::new();
        for name in &self.events {
            let exact = known.iter().find(|event| *event == name);
            let event =
                exact.or_else(|| known.iter().find(|event| event.eq_ignore_ascii_case(name)));
            let event = event.ok_or_else(|| UnknownEvent {
                name: name.clone(),
                known: known.clone(),
            })?;
            if !chosen.contains(event) {
                chosen.push(event.clone());
            }
        }
        Ok(if chosen.is_empty() { known } else { chosen })
    }

    pub(crate) fn time_us(&self) -> std::ops::Range<u64> {
        let us = |time: Duration| time.as_micros().try_into().unwrap_or(u64::MAX);
        self.since.map_or(0, us)..self.until.map_or(u64::MAX, us)
    }

    pub(crate) fn needs_threads(&self) -> bool {
        !self.processes.is_empty() || !self.threads.is_empty()
    }

    pub(crate) fn keeps_thread(&self, tables: &Tables, thread: u32) -> bool {
        let thread = &tables.threads[thread as usize];
        let process = &tables.processes[thread.process as usize];
        let fits = |wanted: &[String], id: u32, name: &str| {
            wanted.is_empty()
                || wanted.iter().any(|wanted| {
                    wanted == name || wanted.parse() == Ok(id) || is_cut_from(name, wanted)
                })
        };
        fits(&self.processes, process.pid, &process.name)
            && fits(&self.threads, thread.tid, &thread.name)
    }

    pub(crate) fn keeps_module(&self, module: &Module) -> bool {
        self.modules.is_empty()
            || self
                .modules
                .iter()
                .any(|wanted| *wanted == module.name() || *wanted == module.path_text())
    }
}

/// The kernel keeps 15 bytes of a task's name.
fn is_cut_from(name: &str, whole: &str) -> bool {
    name.len() == 15 && whole.starts_with(name)
}
