//! Reads the options: one dash or two, `=` or a blank, any unique prefix, and `-no-` forms.

use std::ffi::{OsStr, OsString};

use pitot_report::problem::Problem;

use crate::console::Console;
use crate::search_dirs::SearchDirs;
use crate::values::one_of;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Value,
    Flag,
    /// These two only tune VTune.
    TuningValue,
    TuningFlag,
    /// Takes a value, and would change what the figures mean unless that is the first text.
    Refused(&'static str, &'static str),
}

const KINDS: [(Kind, &str); 8] = [
    (
        Kind::Value,
        "collect collect-with command report import knob result-dir user-data-dir duration resume-after \
        target-pid target-process cpu-mask app-working-dir group-by column filter time-filter limit sort-desc sort-asc \
        show-as format csv-delimiter report-output cpu-model search-dir source-search-dir strategy loop-mode \
        source-object",
    ),
    (
        Kind::Flag,
        "help version quiet finalize summary start-paused analyze-system allow-multiple-runs return-app-exitcode dry-run",
    ),
    (
        Kind::TuningValue,
        "call-stack-mode report-knob mrte-mode target-duration-type target-tmp-dir target-install-dir \
        finalization-mode data-limit run-pass-thru report-width log-to",
    ),
    (
        Kind::TuningFlag,
        "follow-child discard-raw-data auto-finalize trace-mpi verbose",
    ),
    (
        Kind::Refused("on", "an inlined function always has a row of its own"),
        "inline-mode",
    ),
    (
        Kind::Refused(
            "0",
            "record all of it, and report the end with -time-filter",
        ),
        "ring-buffer",
    ),
    (
        Kind::Refused(
            "localhost",
            "run pitot on that machine, and copy the result here",
        ),
        "target-system",
    ),
    (
        Kind::Refused("", "leave it out"),
        "custom-collector cumulative-threshold-percent option-file",
    ),
];

/// These alone keep their letter case.
const SHORT: [(&str, &str); 13] = [
    ("r", "result-dir"),
    ("R", "report"),
    ("k", "knob"),
    ("d", "duration"),
    ("q", "quiet"),
    ("c", "collect"),
    ("C", "command"),
    ("s", "sort-asc"),
    ("S", "sort-desc"),
    ("h", "help"),
    ("V", "version"),
    ("v", "verbose"),
    ("I", "finalize"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum LoopMode {
    Functions,
    Both,
    Loops,
}

#[derive(Default)]
pub struct Options {
    /// By full name, in order. A flag's value is `true` or `false`.
    given: Vec<(&'static str, OsString)>,
    pub program: Vec<OsString>,
}

/// The options that `name` may stand for.
fn candidates(name: &str) -> Vec<(&'static str, Kind)> {
    let name = SHORT
        .iter()
        .find(|(short, _)| *short == name)
        .map_or(name, |(_, long)| long)
        .to_lowercase();
    let all = KINDS
        .iter()
        .flat_map(|&(kind, names)| names.split_whitespace().map(move |name| (name, kind)));
    let mut found: Vec<_> = all.filter(|(known, _)| known.starts_with(&name)).collect();
    // Of `collect` and `collect-with`, a prefix means the first.
    if let Some(&shortest) = found
        .iter()
        .find(|(one, _)| found.iter().all(|(other, _)| other.starts_with(one)))
    {
        found = vec![shortest];
    }
    found
}

impl Options {
    pub fn parse(words: Vec<OsString>, console: &mut Console) -> Result<Self, Problem> {
        let (mut options, mut words) = (Self::default(), words.into_iter().peekable());
        while let Some(word) = words.next_if(|word| word.as_encoded_bytes().starts_with(b"-")) {
            let word = word.to_string_lossy();
            if word == "--" {
                break;
            }
            let bare = word.trim_start_matches('-');
            let (name, attached) = bare
                .split_once('=')
                .map_or((bare, None), |(name, value)| (name, Some(value)));
            let (name, is_on) = name
                .strip_prefix("no-")
                .map_or((name, true), |name| (name, false));
            let (name, kind) = match candidates(name)[..] {
                [(name, kind)] if is_on || matches!(kind, Kind::Flag | Kind::TuningFlag) => {
                    (name, kind)
                }
                ref found if !is_on || (found.is_empty() && attached.is_some()) => {
                    console.warn(format!(
                        "{word} is not an option that pitot knows, and is passed over"
                    ));
                    continue;
                }
                [] => {
                    return Err(Problem::new(
                        format!("{word} is not an option that pitot knows"),
                        "-help lists those that are; `--` ends them, before a program",
                    ));
                }
                ref several => {
                    let names: Vec<&str> = several.iter().map(|&(name, _)| name).collect();
                    return Err(Problem::new(
                        format!("{word} could be several options"),
                        format!("write one of -{}", names.join(", -")),
                    ));
                }
            };
            let value = match kind {
                Kind::Flag | Kind::TuningFlag => {
                    (attached.map_or(Ok(true), |text| truth(&format!("-{name}"), text))? == is_on)
                        .to_string()
                        .into()
                }
                _ => attached
                    .map(Into::into)
                    .or_else(|| words.next())
                    .ok_or_else(|| {
                        Problem::new(
                            format!("-{name} needs a value"),
                            "-help shows what it takes",
                        )
                    })?,
            };
            match kind {
                Kind::Flag | Kind::Value => options.given.push((name, value)),
                Kind::TuningFlag if name == "follow-child" && value == "false" => {
                    console.warn("-no-follow-child is passed over: pitot follows every child, and `-filter process=NAME` leaves them out of a report");
                }
                Kind::TuningFlag | Kind::TuningValue => console.pass_over(&format!("-{name}")),
                Kind::Refused(harmless, _) if !harmless.is_empty() && value == harmless => {}
                Kind::Refused(_, help) => {
                    return Err(Problem::new(
                        format!(
                            "pitot cannot do -{name} {}, and the figures would mean something else without it",
                            value.display()
                        ),
                        help,
                    ));
                }
            }
        }
        options.program = words.collect();
        Ok(options)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.given.iter().map(|&(name, _)| name)
    }

    pub fn search_dirs(&self, console: &mut Console) -> SearchDirs {
        let mut all = SearchDirs::default();
        for (name, value) in self
            .given
            .iter()
            .filter(|(name, _)| name.ends_with("search-dir"))
        {
            all.add(&format!("-{name}"), value.as_ref(), console);
        }
        all
    }

    pub fn loop_mode(&self) -> Result<LoopMode, Problem> {
        let choices = [
            ("function-only", LoopMode::Functions),
            ("loop-and-function", LoopMode::Both),
            ("loop-only", LoopMode::Loops),
        ];
        (self.text("loop-mode")).map_or(Ok(LoopMode::Functions), |text| {
            one_of("-loop-mode", &text, &choices)
        })
    }

    pub fn texts(&self, name: &str) -> impl Iterator<Item = String> {
        self.given
            .iter()
            .filter(move |(given, _)| *given == name)
            .map(|(_, value)| value.to_string_lossy().into())
    }

    /// The items of every use of an option that takes a list.
    pub fn list(&self, name: &str) -> Vec<String> {
        let items = |list: String| {
            Vec::from_iter(
                list.split(',')
                    .map(|item| item.trim().trim_matches('"').to_owned()),
            )
        };
        self.texts(name)
            .flat_map(items)
            .filter(|item| !item.is_empty())
            .collect()
    }

    /// The last one given.
    pub fn value(&self, name: &str) -> Option<&OsStr> {
        self.given
            .iter()
            .rfind(|(given, _)| *given == name)
            .map(|(_, value)| &**value)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.texts(name).last()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.value(name).is_some_and(|value| value == "true")
    }
}

pub fn truth(what: &str, text: &str) -> Result<bool, Problem> {
    let choices = [
        ("true", true),
        ("false", false),
        ("yes", true),
        ("no", false),
        ("1", true),
        ("0", false),
    ];
    one_of(what, text, &choices)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Options> {
        Options::parse(
            line.split(' ').map(Into::into).collect(),
            &mut Console::default(),
        )
        .ok()
    }

    #[test]
    fn every_spelling_of_an_option_means_the_same() {
        for line in [
            "-result-dir x",
            "--result-dir=x",
            "-r x",
            "-r=x",
            "-result x",
            "-RESULT-DIR x",
        ] {
            assert_eq!(
                parse(line).unwrap().text("result-dir").unwrap(),
                "x",
                "{line}"
            );
        }
        assert_eq!(
            parse("-R x -report-out y").unwrap().given,
            [("report", "x".into()), ("report-output", "y".into())]
        );
        assert_eq!(
            ["-summary", "-no-summary", "-summary=false"]
                .map(|line| parse(line).unwrap().is_on("summary")),
            [true, false, false]
        );
        assert!(parse("-target-p 1").is_none());
    }

    #[test]
    fn the_program_keeps_its_own_options() {
        assert_eq!(
            parse("-c hotspots ls -r -q").unwrap().program,
            ["ls", "-r", "-q"]
        );
        assert_eq!(
            parse("-c hotspots -- -odd --").unwrap().program,
            ["-odd", "--"]
        );
    }
}
