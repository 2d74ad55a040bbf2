//! An event's encoding, in JSON and in words.

use pitot_events::{Encoding, Event, EventKind, OffcorePart, Precision};
use serde_json::{Value, json};

pub fn to_json(event: &Event, encoding: &Encoding) -> Value {
    let precise = match encoding.precision {
        Precision::Unknown => None,
        Precision::No => Some("no"),
        Precision::Available => Some("available"),
        Precision::Required => Some("required"),
    };
    json!({
        "pmu": encoding.pmu,
        "config": hex(encoding.config),
        "config1": hex(encoding.config1),
        "config2": hex(encoding.config2),
        "type": encoding.perf_type,
        "generic": encoding.is_generic,
        "counters": counters(event, encoding),
        "precise": precise,
        "period": encoding.default_period,
    })
}

pub fn part_to_json(part: &OffcorePart) -> Value {
    json!({"pmu": part.pmu, "kind": part.kind, "name": part.name, "bits": hex(part.bits), "meaning": part.meaning})
}

pub fn counters(event: &Event, encoding: &Encoding) -> String {
    match event.kind {
        EventKind::Watchpoint => return "a debug register".into(),
        EventKind::Hardware if event.is_topdown_metric() => {
            return "none; `slots` leads its group".into();
        }
        _ if event.kind == EventKind::Hardware && encoding.is_generic => {
            return "as the kernel chooses".into();
        }
        EventKind::Hardware if event.count_only => return "one of its own".into(),
        EventKind::Hardware | EventKind::Uncore => {}
        _ => return "needs none".into(),
    }
    let rules = &encoding.constraints;
    let mut words = Vec::from_iter(rules.fixed.map(|counter| format!("fixed {counter}")));
    words.extend(match rules.general {
        None => Some("any general one".into()),
        Some(0) => None,
        Some(mask) => Some(format!("general {}", listed(mask))),
    });
    let mut text = words.join(" or ");
    if let Some(mask) = rules.general_without_smt {
        text += &format!(" ({} with SMT off)", listed(mask));
    }
    if !rules.extra_registers.is_empty() {
        let registers = rules
            .extra_registers
            .iter()
            .map(|&register| hex(register.into()));
        text += &format!(
            ", and the register {}",
            Vec::from_iter(registers).join(" or ")
        );
    }
    if rules.taken_alone {
        text += "; no other event may use a general counter";
    }
    text
}

/// `0-3`, or `0,2`.
fn listed(mask: u64) -> String {
    let numbers: Vec<u32> = (0..64).filter(|bit| mask >> bit & 1 == 1).collect();
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(numbers.chunk_by(|a, b| a + 1 == *b).map(run)).join(",")
}

pub fn hex(value: u64) -> String {
    format!("{value:#x}")
}
