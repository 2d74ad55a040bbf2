//! pprof's gzipped protocol buffer, with every sampled event and with threads and waits as labels.

mod message;

use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use pitot_analysis::{Field, Key, Parent, Profile, TRUNCATED, Value};
use pitot_result::{ModuleKind, Unit};
use prost::Message;

use crate::interner::{Interner, intern};
use crate::printable;

/// What a profile must be loaded by for its samples to get their labels.
pub const PPROF_KEYS: &[Key] = &[
    Key::RANK,
    Key::PROCESS,
    Key::THREAD,
    Key::WAIT,
    Key::OBJECT,
    Key::WAKER,
];

struct Tables<'a> {
    profile: &'a Profile,
    strings: Interner<String>,
    /// Each is the sites of one address, innermost first. The empty one is `[truncated]`.
    locations: Interner<Vec<u32>>,
    /// For a node that is an address's innermost: its location's id, and that address's caller.
    steps: Vec<Option<(u64, Parent)>>,
    /// The strings of a name and a file, and a module.
    functions: Interner<(i64, i64, Option<u32>)>,
}

pub fn write_pprof(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::new(GzEncoder::new(out, Compression::default()));
    let mut put = |piece: message::Profile| out.write_all(&piece.encode_to_vec());
    let mut tables = Tables {
        profile,
        strings: Interner::from_iter([String::new()]),
        locations: Interner::default(),
        steps: vec![None; profile.tree.nodes().count()],
        functions: Interner::default(),
    };
    let events = &profile.overview.events;
    let sampled: Vec<usize> = (0..events.len())
        .filter(|&event| events[event].is_sampled)
        .collect();
    put(tables.heading(&sampled))?;
    for of_context in profile.cells.chunk_by(|a, b| a.context == b.context) {
        let labels = tables.labels(&profile.contexts[of_context[0].context as usize]);
        for cells in of_context.chunk_by(|a, b| a.node == b.node) {
            let values = |&event: &usize| {
                let cell = cells.iter().find(|cell| cell.event as usize == event);
                let weight = cell.map(|cell| cell.weight).unwrap_or_default();
                [signed(weight.samples), signed(weight.count)]
            };
            let sample = Some(message::Sample {
                location_ids: tables.stack(cells[0].node),
                values: sampled.iter().flat_map(values).collect(),
                labels: labels.clone(),
            });
            put(message::Profile {
                sample,
                ..Default::default()
            })?;
        }
    }
    let mut modules = Interner::default();
    for (id, sites) in (1..).zip(std::mem::take(&mut tables.locations)) {
        let location = Some(tables.location(id, &sites, &mut modules));
        put(message::Profile {
            location,
            ..Default::default()
        })?;
    }
    put(tables.finish(&modules))?;
    out.into_inner()?.finish().map(drop)
}

impl Tables<'_> {
    /// pprof prints names to a terminal as they are.
    fn string(&mut self, text: &str) -> i64 {
        intern(&mut self.strings, printable(text).into_owned()) as i64
    }

    fn heading(&mut self, sampled: &[usize]) -> message::Profile {
        let overview = &self.profile.overview;
        let mut sample_types = Vec::new();
        for event in sampled.iter().map(|&event| &overview.events[event]) {
            let samples = match sampled.len() {
                1 => "samples".into(),
                _ => format!("{}_samples", event.name),
            };
            let unit = match event.unit {
                Unit::Nanoseconds => "nanoseconds",
                Unit::Bytes => "bytes",
                Unit::Events | Unit::Other => "count",
            };
            for (name, unit) in [(&samples, "count"), (&event.name, unit)] {
                let (name, unit) = (self.string(name), self.string(unit));
                sample_types.push(message::ValueType { name, unit });
            }
        }
        let started = overview
            .runs
            .iter()
            .filter_map(|run| run.run.started_unix_ms)
            .min();
        let duration_us = overview.runs.iter().map(|run| run.duration_us).max();
        message::Profile {
            default_sample_type: sample_types.get(1).map_or(0, |first| first.name),
            sample_types,
            time_ns: signed(started.unwrap_or(0).saturating_mul(1_000_000)),
            duration_ns: signed(duration_us.unwrap_or(0).saturating_mul(1000)),
            comments: (overview.warnings.iter())
                .map(|warning| {
                    self.string(&format!(
                        "warning: {} [{}]",
                        warning.message,
                        warning.code.as_str()
                    ))
                })
                .collect(),
            ..Default::default()
        }
    }

    /// Numbers are texts too: pprof drops a numeric label that is 0, and gives the others units.
    fn labels(&mut self, context: &[Value]) -> Vec<message::Label> {
        let known = (self.profile.context_fields.iter().zip(context))
            .filter(|(_, value)| **value != Value::Null);
        let label = |(field, value): (&Field, &Value)| message::Label {
            key: self.string(field.name),
            text: self.string(&value.to_string()),
        };
        known.map(label).collect()
    }

    fn stack(&mut self, leaf: u32) -> Vec<u64> {
        let (mut ids, mut next) = (Vec::new(), Parent::Node(leaf));
        while let Parent::Node(node) = next {
            let (id, caller) = self.steps[node as usize].unwrap_or_else(|| self.step(node));
            ids.push(id);
            next = caller;
        }
        if next == Parent::Truncated {
            ids.push(id_of(&mut self.locations, Vec::new()));
        }
        ids
    }

    fn step(&mut self, innermost: u32) -> (u64, Parent) {
        let tree = &self.profile.tree;
        let (mut sites, mut caller) = (Vec::new(), tree.node(innermost).parent());
        for node in tree.walk(innermost) {
            sites.push(node.site);
            caller = node.parent();
            if !tree.site(node.site).is_inlined {
                break;
            }
        }
        *self.steps[innermost as usize].insert((id_of(&mut self.locations, sites), caller))
    }

    fn location(
        &mut self,
        id: u64,
        sites: &[u32],
        modules: &mut Interner<u32>,
    ) -> message::Location {
        let tree = &self.profile.tree;
        let mut location = message::Location {
            id,
            ..Default::default()
        };
        let mut line = |name: &str, module: Option<u32>, line: Option<(u32, u32)>| {
            let file = line.map_or("", |(file, _)| tree.file(file));
            let function = (self.string(name), self.string(file), module);
            message::Line {
                function_id: id_of(&mut self.functions, function),
                line: line.map_or(0, |(_, line)| line.into()),
            }
        };
        for site in sites.iter().map(|&site| tree.site(site)) {
            let function = tree.function(site.function);
            location
                .lines
                .push(line(&function.name, Some(function.module), site.line));
            location.mapping_id = id_of(modules, function.module);
            location.address = site.address;
        }
        if sites.is_empty() {
            location.lines.push(line(TRUNCATED, None, None));
        }
        location
    }

    fn finish(mut self, modules: &Interner<u32>) -> message::Profile {
        let tree = &self.profile.tree;
        let mut modules: Vec<_> = (1..)
            .zip(modules.iter().map(|&module| tree.module(module)))
            .collect();
        // pprof takes the first mapping for the program.
        modules.sort_by_key(|(_, module)| {
            module.kind != ModuleKind::Binary
                || !module.path.starts_with(b"/")
                || module.name().contains(".so")
        });
        let mut mappings = Vec::new();
        for (id, module) in modules {
            let build_id = hex::encode(&module.build_id);
            // The flags keep pprof from naming the addresses again, from a rebuilt binary.
            mappings.push(message::Mapping {
                id,
                memory_limit: u64::MAX,
                file: self.string(&module.path_text()),
                build_id: self.string(&build_id),
                has_functions: true,
                has_files: true,
                has_lines: true,
                has_inline_frames: true,
            });
        }
        let function = |(id, (name, file, _))| message::Function { id, name, file };
        message::Profile {
            mappings,
            functions: (1..).zip(self.functions).map(function).collect(),
            strings: self.strings.into_iter().collect(),
            ..Default::default()
        }
    }
}

fn id_of<T: std::hash::Hash + Eq>(table: &mut Interner<T>, value: T) -> u64 {
    intern(table, value) as u64 + 1
}

fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}
