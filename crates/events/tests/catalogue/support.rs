//! Machines made of files, for the catalogue to read.

use std::path::{Path, PathBuf};

use pitot_events::{Catalogue, Event, EventError, PlanOptions};
use tempfile::TempDir;

pub struct Machine(pub TempDir);

impl Machine {
    pub fn without_pmu() -> Self {
        let machine = Self(TempDir::new().unwrap());
        machine.pmu("software", &[("type", "1")]);
        machine
    }

    pub fn with_cpu(vendor: &str, family: u32, model: u32) -> Self {
        let machine = Self::without_pmu();
        let info = format!("vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}");
        machine.write("proc/cpuinfo", &info);
        machine
    }

    pub fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.0.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, format!("{text}\n")).unwrap();
        self
    }

    pub fn pmu(&self, name: &str, files: &[(&str, &str)]) -> &Self {
        for (file, text) in files {
            self.write(&format!("sys/bus/event_source/devices/{name}/{file}"), text);
        }
        self
    }

    pub fn intel_pmu(&self, name: &str, perf_type: &str) -> &Self {
        self.pmu(
            name,
            &[
                ("type", perf_type),
                ("format/event", "config:0-7"),
                ("format/umask", "config:8-15"),
                ("format/edge", "config:18"),
                ("format/any", "config:21"),
                ("format/inv", "config:23"),
                ("format/cmask", "config:24-31"),
                ("format/ldlat", "config1:0-15"),
                ("format/offcore_rsp", "config1:0-63"),
                ("events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
            ],
        )
    }

    pub fn catalogue(&self) -> Catalogue {
        Catalogue::for_this_machine(None)
            .under_root(self.0.path())
            .without_libpfm()
    }
}

pub fn one(catalogue: &Catalogue, name: &str) -> Event {
    let mut events = catalogue.resolve(&[name.to_owned()]).unwrap();
    assert_eq!(events.len(), 1, "{name}");
    events.remove(0)
}

/// `config` and `config1` of an event with one encoding.
pub fn configs(catalogue: &Catalogue, name: &str) -> (u64, u64) {
    let event = one(catalogue, name);
    assert_eq!(event.encodings.len(), 1, "{name}");
    (event.encodings[0].config, event.encodings[0].config1)
}

pub fn refusal(catalogue: &Catalogue, list: &str) -> String {
    let errors = catalogue.resolve(&[list.to_owned()]).unwrap_err();
    errors
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join("\n")
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

pub fn caveats(event: &Event) -> String {
    event.caveats.iter().map(ToString::to_string).collect()
}

/// The catalogue of `cpu` on a machine with no PMU, no cache and no libpfm4.
pub fn bare(cpu: &str) -> Catalogue {
    with_libpfm(cpu, None).without_libpfm()
}

pub fn with_tables(cpu: &str, tables: &Path) -> Catalogue {
    with_libpfm(cpu, Some(tables)).without_libpfm()
}

pub fn with_libpfm(cpu: &str, tables: Option<&Path>) -> Catalogue {
    let nowhere = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-machine");
    Catalogue::for_cpu(Some(cpu.parse().unwrap()), tables.map(Path::to_owned)).under_root(nowhere)
}

pub fn shared_data(name: &str) -> PathBuf {
    let beside = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data");
    Path::new(&std::env::var_os("PITOT_TEST_DATA").unwrap_or(beside.into())).join(name)
}

pub fn events(catalogue: &Catalogue, list: &str) -> Vec<Event> {
    catalogue.resolve(&[list.to_owned()]).unwrap()
}

pub const MULTI_RUN: PlanOptions = PlanOptions {
    multi_run: true,
    together: &[],
};

pub fn watchpoints(count: usize) -> String {
    let cells = (0..count).map(|cell| format!("mem:{:#x}/8:w", 0x1000 + 8 * cell));
    cells.collect::<Vec<_>>().join(",")
}

/// Raw codes that no table constrains.
pub fn plain_events(count: usize) -> String {
    let codes = (1..=count).map(|mask| format!("r{mask:x}fe"));
    codes.collect::<Vec<_>>().join(",")
}

pub fn all_text(errors: &[EventError]) -> String {
    errors.iter().map(|error| format!("{error}\n")).collect()
}
