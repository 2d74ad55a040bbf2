//! LIKWID's `NAME:COUNTER:OPTION`, rewritten as the vendor's name with perf's modifiers.

use pitot_diagnostic::{Diagnostic, diagnostic};

use crate::syntax::{number, strip_prefix_ignoring_case};
use crate::{Catalogue, EventError, data};

const NAMES: &str = include_str!("../../data/likwid.txt");

/// Each of LIKWID's boxes with the prefixes of its events in Intel's tables.
const BOXES: [(&str, &[&str]); 2] = [("MBOX", &["UNC_M_"]), ("CBOX", &["UNC_CHA_", "UNC_C_"])];

const FLAGS: [(&str, &str); 6] = [
    ("EDGEDETECT", "edge"),
    ("INVERT", "inv"),
    ("ANYTHREAD", "any"),
    ("KERNEL", "uk"),
    ("IN_TRANS", "in_tx=1"),
    ("IN_TRANS_ABORTED", "in_tx_cp=1"),
];

#[derive(Default)]
pub(crate) struct Rewritten {
    /// Empty for `MERGE`, which only reserves a counter. The planner does that itself.
    pub text: String,
    /// Replaces that of the event whose code it changes.
    pub description: Option<String>,
    pub caveat: Option<Diagnostic>,
}

enum Counter {
    /// pitot chooses the counter.
    Any,
    /// The prefixes of the box's events, and its number.
    InBox(&'static [&'static str], u32),
}

fn counter(word: &str) -> Option<Counter> {
    let numbered = |prefix: &str| strip_prefix_ignoring_case(word, prefix)?.parse::<u8>().ok();
    let mut prefixes = ["PMC", "FIXC", "TMA", "PWR"].into_iter();
    if prefixes.any(|prefix| numbered(prefix).is_some()) {
        return Some(Counter::Any);
    }
    BOXES.into_iter().find_map(|(name, prefixes)| {
        let (index, counter) = strip_prefix_ignoring_case(word, name)?.split_once(['C', 'c'])?;
        counter.parse::<u8>().ok()?;
        Some(Counter::InBox(prefixes, index.parse().ok()?))
    })
}

/// Whether `line` starts with a counter, as in `PMC0 L1D_REPLACEMENT`.
pub(crate) fn is_group_files_line(line: &str) -> bool {
    let first = line.trim_start().split([' ', '\t', ':']).next();
    first.and_then(counter).is_some()
}

fn is_same(a: &str, b: &str) -> bool {
    let plain = |c: u8| {
        if c == b'.' {
            b'_'
        } else {
            c.to_ascii_uppercase()
        }
    };
    a.len() == b.len() && a.bytes().map(plain).eq(b.bytes().map(plain))
}

impl Catalogue {
    /// `None` unless `typed` names a counter, as `L1D_REPLACEMENT:PMC0` and a group file's
    /// `PMC0 L1D_REPLACEMENT` do.
    pub(crate) fn likwid_with_counter(&self, typed: &str) -> Option<Result<Rewritten, EventError>> {
        let mut words: Vec<&str> = typed.split(':').map(str::trim).collect();
        if let Some((first, name)) = typed.split_once(char::is_whitespace)
            && is_group_files_line(typed)
        {
            let (name, suffix) = name.split_once(':').unwrap_or((name, ""));
            let rest = first.split(':').chain(suffix.split_terminator(':'));
            words = [name].into_iter().chain(rest).map(str::trim).collect();
        }
        let counter = counter(words.get(1)?)?;
        Some(self.rewrite(words[0], &counter, &words[2..], typed))
    }

    /// For a name that no other source knows.
    pub(crate) fn likwid_without_counter(&self, typed: &str) -> Option<Rewritten> {
        let words: Vec<&str> = typed.split(':').map(str::trim).collect();
        let name = Some(words[0]).filter(|name| !name.contains(['.', '/']))?;
        let rewritten = self.rewrite(name, &Counter::Any, &words[1..], typed).ok()?;
        self.knows(&rewritten.text).then_some(rewritten)
    }

    fn rewrite(
        &self,
        name: &str,
        counter: &Counter,
        options: &[&str],
        typed: &str,
    ) -> Result<Rewritten, EventError> {
        let modifiers = modifiers_of(options, typed)?;
        let suffix = String::from_iter(modifiers.iter().map(|own| format!(":{own}")));
        let plain = |event: &str| Rewritten {
            text: format!("{event}{suffix}"),
            ..Rewritten::default()
        };
        if let Counter::InBox(prefixes, index) = counter {
            let mut names = prefixes.iter().map(|prefix| format!("{prefix}{name}"));
            return Ok(match names.find_map(|name| self.dotted(&name)) {
                Some((name, pmu)) => plain(&format!("{pmu}_{index}/{name}/")),
                None => plain(&format!("{}{name}", prefixes[0])),
            });
        } else if name.eq_ignore_ascii_case("MERGE") {
            return Ok(Rewritten::default());
        } else if let Some(register) = (name.to_ascii_uppercase().strip_suffix("_OPTIONS"))
            .filter(|register| register.starts_with("OFFCORE_RESPONSE_"))
        {
            return Ok(plain(register));
        }
        let rows = self.machine.rows_in(NAMES);
        let is_at_hand = |row: &&data::Row| {
            let event = row[1].split(':').next().unwrap_or_default();
            event.contains('/') || self.in_tables(event).is_ok_and(|found| found.is_some())
        };
        let mut rows = rows.iter().filter(|row| is_same(row[0], name));
        Ok(match rows.find(is_at_hand) {
            Some(row) if row[1].contains(':') => {
                let (own, event) = (row[0], row[1]);
                let marks = String::from_iter(modifiers.iter().map(|own| format!("+{own}")));
                Rewritten {
                    text: format!("{event}:name={own}{marks}{suffix}"),
                    description: Some(format!("LIKWID's name for {event}")),
                    caveat: row.get(2).map(|_| {
                        diagnostic!(
                            EventApproximate,
                            "{own} has LIKWID's code, which the vendor does not list for this CPU",
                            own
                        )
                    }),
                }
            }
            Some(row) => plain(row[1]),
            None => plain(&self.dotted(name).map_or(name.into(), |(name, _)| name)),
        })
    }

    /// The table's name that differs from `name` only in its dots, and its PMU.
    fn dotted(&self, name: &str) -> Option<(String, String)> {
        let tables = self.tables.for_name(&self.machine, name).ok()?;
        let mut all = tables.iter().flat_map(|table| &table.definitions);
        let found = all.find(|own| is_same(&own.name, name))?;
        Some((found.name.clone(), found.encoding.pmu.clone()))
    }
}

/// What is none of LIKWID's options may be one of perf's modifiers, and stays.
fn modifiers_of(options: &[&str], typed: &str) -> Result<Vec<String>, EventError> {
    let (mut modifiers, mut offcore) = (Vec::new(), None);
    for option in options.iter().filter(|option| !option.is_empty()) {
        let (key, value) = option.split_once('=').unwrap_or((option, ""));
        let key = key.trim().to_ascii_uppercase();
        // LIKWID reads every value as hexadecimal.
        let hex = |bits: u32| {
            let digits = value
                .trim()
                .trim_start_matches("0x")
                .trim_start_matches("0X");
            let value = number(&format!("0x{digits}")).filter(|value| value >> bits == 0);
            value.ok_or_else(|| {
                EventError::new(format!("cannot read the options of {typed}"))
                    .note(format!(
                        "{key} takes a hexadecimal number of up to {bits} bits"
                    ))
                    .help(format!("write it as in {key}=0x1"))
            })
        };
        match (key.as_str(), FLAGS.iter().find(|(own, _)| *own == key)) {
            (_, Some((_, modifier))) if value.is_empty() => modifiers.push((*modifier).to_owned()),
            ("THRESHOLD", _) => modifiers.push(format!("cmask={}", hex(16)?)),
            ("MATCH0", _) => *offcore.get_or_insert(0) |= hex(16)?,
            ("MATCH1", _) => *offcore.get_or_insert(0) |= hex(48)? << 16,
            _ => modifiers.push((*option).to_owned()),
        }
    }
    modifiers.extend(offcore.map(|value| format!("offcore_rsp={value:#x}")));
    Ok(modifiers)
}
