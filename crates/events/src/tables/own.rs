//! The project's own table of each CPU's usual events, `data/events/`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::definition::{Definition, FRONT_END_REGISTER, LOAD_LATENCY_REGISTER, OFFCORE_REGISTERS};
use super::table::Table;
use crate::cpu::known::KnownCpu;
use crate::kernel::format::numbers_in;
use crate::syntax::number;
use crate::{Constraints, Encoding, Precision, data};

const EVENTS: &str = concat!(
    include_str!("../../data/events/intel.txt"),
    include_str!("../../data/events/amd.txt"),
    include_str!("../../data/events/arm.txt"),
    include_str!("../../data/events/older.txt"),
);

fn section(name: &str) -> impl Iterator<Item = &'static data::Row> + use<> {
    static SECTIONS: LazyLock<HashMap<&str, Vec<data::Row>>> =
        LazyLock::new(|| data::sections(EVENTS).collect());
    SECTIONS.get(name).into_iter().flatten()
}

pub(crate) fn table(cpu: &KnownCpu) -> Table {
    let mut definitions = Vec::new();
    for (pmu, sections) in &cpu.cores {
        for row in sections.iter().flat_map(|name| section(name)) {
            let mut definition = define(pmu, row);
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

/// The kernel's copies of Intel's tables no longer say which events are precise.
pub(crate) fn lend_precision(cpu: &KnownCpu, other: &mut Table) {
    let own = table(cpu).definitions;
    let own: HashMap<_, _> = (own.iter())
        .map(|own| ((&*own.name, &*own.encoding.pmu), own.encoding.precision))
        .collect();
    for Definition { name, encoding, .. } in &mut other.definitions {
        if encoding.precision == Precision::Unknown {
            let lent = own.get(&(name.as_str(), encoding.pmu.as_str()));
            encoding.precision = lent.copied().unwrap_or_default();
        }
    }
}

pub(crate) fn has_any(cpu: &KnownCpu, wanted: &[String]) -> bool {
    let is_wanted = |own: &str| wanted.iter().any(|name| own.eq_ignore_ascii_case(name));
    let sections = cpu.cores.iter().flat_map(|(_, sections)| sections);
    sections.flat_map(|name| section(name)).any(|row| {
        if !row[0].contains('<') {
            return is_wanted(row[0]);
        }
        let mut choices = Vec::new();
        expand(define("", row), &mut choices);
        choices.iter().any(|choice| is_wanted(&choice.name))
    })
}

fn define(pmu: &str, row: &data::Row) -> Definition {
    let (configs, config1) = row[1].split_once(',').unwrap_or((row[1], "0"));
    let (config, second_config) = configs.split_once('/').unwrap_or((configs, ""));
    let (config, config1) = (number(config).unwrap_or(0), number(config1).unwrap_or(0));
    let second_config = number(second_config);
    let mut constraints = counters(row[2]);

    if second_config.is_some() {
        constraints.extra_registers = OFFCORE_REGISTERS.into();
    } else if config1 != 0 {
        constraints.extra_registers = match row[0].contains("LOAD_LATENCY") {
            true => vec![LOAD_LATENCY_REGISTER],
            false => vec![FRONT_END_REGISTER],
        };
        constraints.taken_alone = true;
    }
    let encoding = Encoding {
        pmu: pmu.to_owned(),
        config,
        config1,
        constraints,
        precision: match row[3] {
            "yes" => Precision::Available,
            "only" => Precision::Required,
            _ => Precision::Unknown,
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
    for choice in section(qualifier) {
        let mut chosen = definition.clone();
        chosen.name = name.replace(qualifier, choice[0]);
        chosen.encoding.config |= number(choice[1]).unwrap_or(0);
        chosen.summary = format!("{}, {}", chosen.summary, choice[2]);
        expand(chosen, into);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::known;

    #[test]
    fn every_section_is_used_and_no_name_is_given_twice() {
        let mut unused: Vec<&str> = data::sections(EVENTS).map(|(name, _)| name).collect();
        unused.retain(|name| !name.starts_with('<'));
        for cpu in known::all() {
            for name in cpu.cores.iter().flat_map(|(_, sections)| sections) {
                assert!(section(name).next().is_some(), "[{name}] is missing");
                unused.retain(|other| other != name);
            }
            let mut seen = std::collections::HashSet::new();
            for own in table(cpu).definitions {
                let (name, pmu) = (own.name, own.encoding.pmu);
                assert!(own.encoding.config != 0, "{name} has no code");
                assert!(seen.insert((name.clone(), pmu)), "{}: {name}", cpu.name);
            }
        }
        assert_eq!(unused, [""; 0]);
    }
}
