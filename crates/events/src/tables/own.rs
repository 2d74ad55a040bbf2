//! The project's own small table, `data/events.txt`.

use super::Table;
use super::definition::{Definition, FRONT_END_REGISTER, OFFCORE_REGISTERS};
use crate::cpu::known::KnownCpu;
use crate::kernel::format::numbers_in;
use crate::syntax::number;
use crate::{Constraints, Encoding, Precision, data};

const EVENTS: &str = include_str!("../../data/events.txt");

pub(crate) fn table(cpu: &KnownCpu) -> Table {
    let mut definitions = Vec::new();
    for (pmu, sections) in &cpu.cores {
        for row in sections
            .iter()
            .flat_map(|section| data::section(EVENTS, section))
        {
            let mut definition = define(pmu, &row);
            if sections
                .iter()
                .any(|section| ["intel", "core-2"].contains(section))
            {
                definition.widen_architectural();
            }
            expand(definition, &mut definitions);
        }
    }
    Table {
        source: "built in (pitot's own table)".into(),
        definitions,
        is_selection: true,
        ..Table::default()
    }
}

pub(crate) fn has_any(cpu: &KnownCpu, wanted: &[String]) -> bool {
    let is_wanted = |own: &Definition| {
        wanted
            .iter()
            .any(|name| own.name.eq_ignore_ascii_case(name))
    };
    table(cpu).definitions.iter().any(is_wanted)
}

fn define(pmu: &str, row: &data::Row) -> Definition {
    let (config, config1) = row[1].split_once(',').unwrap_or((row[1], "0"));
    let (config, config1) = (number(config).unwrap_or(0), number(config1).unwrap_or(0));
    let mut constraints = counters(row[2]);

    let second_config = row[0].starts_with("OCR.").then_some(config + 1);
    if second_config.is_some() {
        constraints.extra_registers = OFFCORE_REGISTERS.into();
    } else if config1 != 0 {
        constraints.extra_registers = vec![FRONT_END_REGISTER];
        constraints.taken_alone = true;
    }
    let encoding = Encoding {
        pmu: pmu.to_owned(),
        config,
        config1,
        constraints,
        precision: if row[3] == "yes" {
            Precision::Available
        } else {
            Precision::Unknown
        },
        default_period: number(row[4]),
        ..Encoding::default()
    };
    let (name, summary) = (row[0].to_owned(), row[5].to_owned());
    Definition {
        name,
        summary,
        encoding,
        second_config,
        ..Definition::default()
    }
}

fn counters(text: &str) -> Constraints {
    if let Some(fixed) = text.strip_prefix("fixed ") {
        return Constraints {
            general: Some(0),
            fixed: fixed.parse().ok(),
            ..Constraints::default()
        };
    }
    let mask = |list: &str| {
        numbers_in(list)?
            .into_iter()
            .map(|n| 1 << n)
            .reduce(|a, b| a | b)
    };
    let (with_smt, without) = text.split_once('/').unwrap_or((text, ""));
    Constraints {
        general: mask(with_smt),
        general_without_smt: mask(without),
        ..Constraints::default()
    }
}

/// Adds a definition for each choice of the name's `<qualifiers>`.
fn expand(definition: Definition, into: &mut Vec<Definition>) {
    let name = &definition.name;
    let Some((start, end)) = name.find('<').zip(name.find('>')) else {
        return into.push(definition);
    };
    let qualifier = &name[start..=end];
    for choice in data::section(EVENTS, qualifier) {
        let mut chosen = definition.clone();
        chosen.name = name.replace(qualifier, choice[0]);
        chosen.encoding.config |= number(choice[1]).unwrap_or(0);
        chosen.summary = format!("{}, {}", chosen.summary, choice[2]);
        expand(chosen, into);
    }
}
