//! Condenses the `x86` crate's tables into deflated JSON in Intel's own shape, so that the
//! reader of tables on disk reads these too.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;

struct Table {
    /// The CPU whose table it is, as `data/cpus.txt` refers to it.
    key: &'static str,
    core: String,
    uncore: String,
    names: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data/cpus.txt");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(builtin_tables)");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let tables = tables()?;
    if !tables.is_empty() {
        println!("cargo::rustc-cfg=builtin_tables");
    }
    let mut source = String::from("&[");
    for Table {
        key,
        core,
        uncore,
        names,
    } in tables
    {
        write!(source, "Packed {{ key: {key:?}, ")?;
        for (part, text) in [("core", core), ("uncore", uncore), ("names", names)] {
            let path = out.join(format!("{key}.{part}"));
            std::fs::write(
                &path,
                miniz_oxide::deflate::compress_to_vec(text.as_bytes(), 4),
            )?;
            write!(source, "{part}: include_bytes!({path:?}), ")?;
        }
        source.push_str("},\n");
    }
    Ok(std::fs::write(out.join("builtin.rs"), source + "]")?)
}

#[cfg(not(target_arch = "x86_64"))]
fn tables() -> Result<Vec<Table>, Box<dyn Error>> {
    Ok(Vec::new())
}

#[cfg(target_arch = "x86_64")]
fn tables() -> Result<Vec<Table>, Box<dyn Error>> {
    let rows = include_str!("data/cpus.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let keys = rows.filter_map(|row| row.split(" |").nth(4)?.split_whitespace().next());
    let mut tables = Vec::new();
    for key in std::collections::BTreeSet::from_iter(keys) {
        let events = x86::perfcnt::intel::events::COUNTER_MAP
            .get(format!("GenuineIntel-{key}").as_str())
            .ok_or(format!("the x86 crate has no table for {key}"))?;
        let mut events: Vec<_> = events.values().collect();
        events.sort_by_key(|event| event.event_name);
        let json = |uncore| {
            let rows = events.iter().filter(|event| event.uncore == uncore);
            format!(
                "[{}]",
                rows.map(|event| intel::row(event))
                    .collect::<Vec<_>>()
                    .join(",")
            )
        };
        let names = events
            .iter()
            .map(|event| event.event_name)
            .collect::<Vec<_>>()
            .join("\n");
        tables.push(Table {
            key,
            core: json(false),
            uncore: json(true),
            names,
        });
    }
    Ok(tables)
}

#[cfg(target_arch = "x86_64")]
mod intel {
    use x86::perfcnt::intel::{Counter, EventDescription, MSRIndex, PebsType, Tuple};

    /// One event as a JSON object, less the fields that are zero or empty.
    pub fn row(event: &EventDescription) -> String {
        let numbers = [
            ("SampleAfterValue", event.sample_after_value),
            ("MSRValue", event.msr_value),
            ("TakenAlone", event.taken_alone.into()),
            ("CounterMask", event.counter_mask.into()),
            ("Invert", event.invert.into()),
            ("AnyThread", event.any_thread.into()),
            ("EdgeDetect", event.edge_detect.into()),
            ("ExtSel", event.extsel.into()),
            ("Deprecated", event.deprecated.into()),
            ("FCMask", event.fc_mask.into()),
            ("PortMask", event.port_mask.into()),
            ("UMaskExt", event.umask_ext.into()),
            ("FILTER_VALUE", event.filter_value),
        ];
        let pebs = match event.pebs {
            PebsType::Regular => "0",
            PebsType::PebsOrRegular => "1",
            PebsType::PebsOnly => "2",
        };
        let registers = match event.msr_index {
            MSRIndex::None => String::new(),
            MSRIndex::One(first) => first.to_string(),
            MSRIndex::Two(first, second) => format!("{first},{second}"),
        };
        let texts = [
            ("EventName", event.event_name),
            ("EventCode", &codes(&event.event_code)),
            ("UMask", &codes(&event.umask)),
            ("BriefDescription", event.brief_description),
            ("PublicDescription", event.public_description.unwrap_or("")),
            ("Counter", &counters(event.counter)),
            (
                "CounterHTOff",
                &event.counter_ht_off.map(counters).unwrap_or_default(),
            ),
            ("MSRIndex", &registers),
            ("PEBS", pebs),
            ("Errata", event.errata.unwrap_or("")),
            ("Unit", event.unit.unwrap_or("")),
            ("Filter", event.filter.unwrap_or("")),
        ];
        let numbers = numbers.iter().filter(|(_, value)| *value != 0);
        let texts = texts.iter().filter(|(_, text)| !text.is_empty());
        let fields: Vec<_> = (texts.map(|(key, text)| format!("\"{key}\":\"{}\"", escaped(text))))
            .chain(numbers.map(|(key, value)| format!("\"{key}\":{value}")))
            .collect();
        format!("{{{}}}", fields.join(","))
    }

    fn codes(tuple: &Tuple) -> String {
        match tuple {
            Tuple::One(first) => first.to_string(),
            Tuple::Two(first, second) => format!("{first},{second}"),
        }
    }

    fn counters(counter: Counter) -> String {
        let list = |mask: u8| {
            let set = (0..8).filter(|n| mask >> n & 1 == 1).map(|n| n.to_string());
            set.collect::<Vec<_>>().join(",")
        };
        match counter {
            Counter::Fixed(mask) => format!("Fixed counter {}", list(mask)),
            Counter::Programmable(mask) => list(mask),
        }
    }

    fn escaped(text: &str) -> String {
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace(char::is_control, " ")
    }
}
