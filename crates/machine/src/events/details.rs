//! All that is known of one event.

use std::io::{self, Write};

use pitot_events::{Catalogue, Encoding, Event, EventKind, Explanation, Precision};
use pitot_export::printable;
use pitot_report::problem::Problem;
use pitot_report::{message, numbers};
use serde_json::{Value, json};

use super::encoding::{counters, hex, part_to_json, to_json};

pub struct Details {
    explanation: Explanation,
    /// `None` if it was not tried.
    opens: Option<bool>,
    /// How it opens, or why not and what to do.
    verdict: Vec<String>,
}

impl Details {
    pub fn of(catalogue: &Catalogue, event: Event) -> Result<Self, Problem> {
        let is_cpus_own = matches!(event.kind, EventKind::Hardware | EventKind::Uncore);
        let (opens, verdict) = match is_cpus_own && !catalogue.is_for_this_machine() {
            true => (None, vec!["not tried: this machine has another CPU".into()]),
            false => try_here(&event),
        };
        let explanation = catalogue.explain(event)?;
        Ok(Self {
            explanation,
            opens,
            verdict,
        })
    }

    pub fn to_json(&self) -> Value {
        let Explanation {
            event,
            same_as,
            offcore,
        } = &self.explanation;
        let encodings = event
            .encodings
            .iter()
            .map(|encoding| to_json(event, encoding));
        json!({
            "name": event.name,
            "description": event.description,
            "pmus": Vec::from_iter(event.encodings.iter().map(|encoding| &encoding.pmu)),
            "source": event.source,
            "encodings": Vec::from_iter(encodings),
            "offcore": Vec::from_iter(offcore.iter().map(part_to_json)),
            "same_as": same_as,
            "warnings": message::texts(&event.caveats),
            "diagnostics": message::diagnostics(&event.caveats),
            "opens": self.opens,
            "verdict": self.verdict.join("; "),
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Explanation {
            event,
            same_as,
            offcore,
        } = &self.explanation;
        let each = |describe: &dyn Fn(&Encoding) -> Option<String>| {
            let mut texts: Vec<_> = event
                .encodings
                .iter()
                .map(|e| (&e.pmu, describe(e)))
                .collect();
            let are_alike = texts.iter().all(|(_, text)| *text == texts[0].1);
            texts.truncate(if are_alike { 1 } else { texts.len() });
            let label = |(pmu, text): (&String, Option<String>)| match are_alike {
                true => text,
                false => text.map(|text| format!("{pmu}: {text}")),
            };
            texts.into_iter().filter_map(label).collect()
        };
        let pmus: Vec<&str> = event.encodings.iter().map(|e| e.pmu.as_str()).collect();
        let parts = offcore
            .iter()
            .map(|part| format!("{} {}: {}", part.kind, part.name, part.meaning));
        let unit = event
            .scale
            .iter()
            .map(|scale| format!("{:e} {}", scale.factor, scale.unit));
        let period = |e: &Encoding| e.default_period.map(numbers::grouped);
        let fields: [(&str, Vec<String>); 13] = [
            ("Event", vec![event.name.clone()]),
            (
                "Meaning",
                event.description.lines().map(Into::into).collect(),
            ),
            ("Offcore", parts.collect()),
            (
                "PMU",
                Vec::from_iter((!pmus.is_empty()).then(|| pmus.join(", "))),
            ),
            ("Encoding", each(&|e| Some(codes(event, e)))),
            ("Counters", each(&|e| Some(counters(event, e)))),
            ("Precise", each(&|e| precision(event, e).map(Into::into))),
            ("Period", each(&period)),
            ("Unit", unit.collect()),
            ("Same as", same_as.clone()),
            ("Source", vec![event.source.clone()]),
            (
                "Warning",
                event.caveats.iter().map(ToString::to_string).collect(),
            ),
            ("Opens here", self.verdict.clone()),
        ];
        for (label, lines) in fields {
            for (number, line) in lines.iter().enumerate() {
                let label = if number == 0 { label } else { "" };
                writeln!(out, "{label:<11} {}", printable(line))?;
            }
        }
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn try_here(event: &Event) -> (Option<bool>, Vec<String>) {
    match pitot_collect::probe::access(event) {
        Ok(access) => {
            let uses = if access.can_sample && !event.count_only {
                "to count and to sample"
            } else {
                "to count with `pitot stat`, not to sample"
            };
            let modes = if access.is_narrowed {
                ", in user mode only"
            } else {
                ""
            };
            (Some(true), vec![format!("yes, {uses}{modes}")])
        }
        Err(failure) => {
            let lines = [
                vec![format!("no: {}", failure.message)],
                failure.notes,
                failure.help,
            ];
            (Some(false), lines.concat())
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn try_here(_: &Event) -> (Option<bool>, Vec<String>) {
    (Some(false), vec!["no: recording needs Linux".into()])
}

fn codes(event: &Event, encoding: &Encoding) -> String {
    let (config, config1) = (hex(encoding.config), hex(encoding.config1));
    match event.kind {
        EventKind::Watchpoint => format!("address {config1}, {} bytes", encoding.config2),
        _ if encoding.is_generic => format!("the kernel's generic event {config}"),
        _ if encoding.config1 == 0 => format!("config {config}"),
        _ => format!("config {config}, config1 {config1}"),
    }
}

fn precision(event: &Event, encoding: &Encoding) -> Option<&'static str> {
    (event.kind == EventKind::Hardware && !event.count_only).then_some(match encoding.precision {
        Precision::Unknown => "not known; `:P` takes the best that the CPU has",
        Precision::No => "no",
        Precision::Available => "yes, with `:p`",
        Precision::Required => "always",
    })
}
