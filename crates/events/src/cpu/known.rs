//! The rows of `data/cpus.txt`: which built-in sources serve which CPU.

use std::sync::LazyLock;

use crate::data;

#[derive(Debug)]
pub(crate) struct KnownCpu {
    /// Empty in the rows that stand for CPUs still to come.
    pub name: &'static str,
    pub generation: &'static str,
    pub id: &'static str,
    pub pattern: &'static str,
    /// The key of its table in the `x86` crate.
    pub builtin: Option<&'static str>,
    /// The table is a relative's, whose offcore events would be wrong here.
    pub builtin_is_borrowed: bool,
    /// libpfm4's PMUs, each with the kernel's name for it.
    pub libpfm: Vec<(&'static str, &'static str)>,
    pub offcore_sections: Vec<&'static str>,
    /// Each core PMU with its sections of `data/events/`.
    pub cores: Vec<(&'static str, Vec<&'static str>)>,
}

pub(crate) fn all() -> &'static [KnownCpu] {
    static ALL: LazyLock<Vec<KnownCpu>> = LazyLock::new(|| {
        data::rows(include_str!("../../data/cpus.txt"))
            .map(parse)
            .collect()
    });
    &ALL
}

fn parse(row: data::Row) -> KnownCpu {
    let words = |column: usize| row[column].split_whitespace();
    KnownCpu {
        name: row[0],
        generation: row[1],
        id: row[2],
        pattern: row[3],
        builtin: words(4).next(),
        builtin_is_borrowed: row[4].ends_with("-offcore"),
        libpfm: words(5)
            .map(|pmu| pmu.split_once('=').unwrap_or((pmu, "cpu")))
            .collect(),
        offcore_sections: words(6).collect(),
        cores: (words(7).filter_map(|core| core.split_once('=')))
            .map(|(pmu, sections)| (pmu, sections.split_terminator(',').collect()))
            .collect(),
    }
}
