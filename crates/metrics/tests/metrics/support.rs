//! Catalogues of other CPUs, and of machines made of files.

use std::path::{Path, PathBuf};

use pitot_events::Catalogue;
use pitot_metrics::{Chooser, Chosen, Evaluator, Input};
use tempfile::TempDir;

/// A build made on an Arm host has no tables for the older Intel CPUs.
pub const HAS_INTEL_TABLES: bool = cfg!(target_arch = "x86_64");

pub fn shared_data(name: &str) -> PathBuf {
    let beside = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data");
    Path::new(&std::env::var_os("PITOT_TEST_DATA").unwrap_or(beside.into())).join(name)
}

/// With no PMU, no cache and no libpfm4.
pub fn catalogue(cpu: &str, tables: Option<PathBuf>) -> Catalogue {
    let nowhere = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-machine");
    let catalogue = Catalogue::for_cpu(Some(cpu.parse().unwrap()), tables);
    catalogue.under_root(nowhere).without_libpfm()
}

pub fn offline(catalogue: &Catalogue, analysis: &str) -> Result<Chosen, String> {
    let chooser = Chooser::new(catalogue).offline(true).sampling(true);
    chooser.choose(analysis).map_err(|fault| fault.to_string())
}

pub struct Files(TempDir);

impl Files {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let directory = TempDir::new().unwrap();
        for (name, text) in files {
            let path = directory
                .path()
                .join(name.replace("PMU/", "sys/bus/event_source/devices/"));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        Self(directory)
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn as_machine(&self, tables: Option<PathBuf>) -> Catalogue {
        let catalogue = Catalogue::for_this_machine(tables);
        catalogue.under_root(self.0.path()).without_libpfm()
    }
}

/// `codes` are the events that it implements.
pub fn neoverse(midr: u32, slots: u32, codes: &[u16]) -> Files {
    let part = midr >> 4 & 0xfff;
    let mut files = Vec::from(
        [
            (
                "proc/cpuinfo",
                format!("CPU implementer\t: 0x41\nCPU part\t: {part:#x}\n"),
            ),
            (
                "sys/devices/system/cpu/cpu0/regs/identification/midr_el1",
                format!("{midr:#018x}"),
            ),
            ("PMU/arm/type", "8".into()),
            ("PMU/arm/cpus", "0".into()),
            ("PMU/arm/format/event", "config:0-15".into()),
            ("PMU/arm/caps/slots", format!("{slots:#010x}")),
        ]
        .map(|(name, text)| (name.to_owned(), text)),
    );
    let alias = |code: &u16| {
        let name = match code {
            0x3a => "op_retired".into(),
            0x3b => "op_spec".into(),
            0x3d => "stall_slot_backend".into(),
            0x3e => "stall_slot_frontend".into(),
            0x3f => "stall_slot".into(),
            _ => format!("e{code}"),
        };
        (
            format!("PMU/arm/events/{name}"),
            format!("event={code:#06x}"),
        )
    };
    files.extend(codes.iter().map(alias));
    Files::new(&Vec::from_iter(
        files.iter().map(|(name, text)| (&**name, &**text)),
    ))
}

pub fn intel_without_smt(model: u8) -> Files {
    let info =
        format!("vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\nstepping\t: 4\n");
    Files::new(&[
        ("proc/cpuinfo", &info),
        ("sys/devices/system/cpu/smt/active", "0"),
        ("PMU/cpu/type", "4"),
        ("PMU/cpu/format/event", "config:0-7"),
        ("PMU/cpu/format/umask", "config:8-15"),
    ])
}

/// As a result has them.
pub fn event_names(chosen: &Chosen) -> Vec<&str> {
    let names = chosen.events.iter();
    Vec::from_iter(names.map(|typed| typed.split(":sa=").next().unwrap()))
}

/// Each metric's value, given a count for every event that was chosen and for no other.
#[track_caller]
pub fn values(chosen: &Chosen, counts: &[(&str, f64)]) -> Vec<(String, f64)> {
    let names = Vec::from_iter(counts.iter().map(|(name, _)| *name));
    let (mut given, mut wanted) = (names.clone(), event_names(chosen));
    given.sort();
    wanted.sort();
    assert_eq!(given, wanted);
    let value = |formula: &str| {
        let evaluator = Evaluator::new(formula, &names).unwrap();
        let estimate = evaluator.estimate(|at| Input::exact(counts[at].1), 2.0);
        (estimate.unwrap().value * 1e6).round() / 1e6
    };
    let metrics = chosen.metrics.iter();
    metrics
        .map(|own| (own.name.clone(), value(&own.formula)))
        .collect()
}

pub fn shown(chosen: &Chosen) -> Vec<String> {
    let metrics = chosen.metrics.iter();
    metrics
        .map(|own| format!("{} = {}", own.name, own.formula))
        .collect()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

pub fn advice<'a>(chosen: &'a Chosen, name: &str) -> &'a pitot_result::Advice {
    let metric = chosen.metrics.iter().find(|own| own.name == name);
    metric.unwrap().advice.as_ref().unwrap()
}
