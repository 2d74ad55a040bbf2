//! The sampling collector's options, from `-o` or an option file.

use std::iter::Peekable;

use pitot_report::problem::Problem;
use serde::{Deserialize, Serialize};

use super::tokens::{self, Token};
use crate::call::Call;
use crate::console::Console;
use crate::values::{interval_ms, number, one_of};

const LARGEST_FILE: u64 = 1 << 20;
const OPTIONS: [&str; 11] = [
    "ec",
    "cal",
    "si",
    "sb",
    "sd",
    "term",
    "sterm",
    "msc",
    "ttc",
    "sm",
    "avail-cpu-mask",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sampling {
    events: Vec<String>,
    calibrates: bool,
    interval_ms: Option<f64>,
    is_by_time: bool,
    cpus: Option<String>,
    pub delay_seconds: f64,
    pub kills_program: bool,
    pub stops_with_program: bool,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            events: Vec::new(),
            calibrates: false,
            interval_ms: None,
            is_by_time: false,
            cpus: None,
            delay_seconds: 0.0,
            kills_program: true,
            stops_with_program: true,
        }
    }
}

impl Sampling {
    pub fn read_file(&mut self, path: &str, console: &mut Console) -> Result<(), Problem> {
        let text =
            std::fs::File::open(path).and_then(|file| pitot_events::read_text(file, LARGEST_FILE));
        let text = text.map_err(|error| {
            Problem::new(
                format!("cannot read the option file {path}: {error}"),
                "it should be a text file of sampling options",
            )
        })?;
        self.read(path, &text, console)
    }

    pub fn read(&mut self, source: &str, text: &str, console: &mut Console) -> Result<(), Problem> {
        let tokens = tokens::split(source, text)?;
        // An unset variable or a failed generator must not pass for a choice of the defaults.
        if !tokens.iter().any(|token| token.text.contains(['-', '='])) {
            return Err(Problem::new(
                format!("{source} is empty of sampling options"),
                "write some there, such as -ec en='NAME', or leave it out to get the default events",
            ));
        }
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            let place = |token: &Token| format!("{source}:{}:{}:", token.line, token.column);
            let Some(option) = token.text.strip_prefix('-') else {
                if token.text.contains('=') {
                    return Err(Problem::new(
                        format!("{} `{}` follows no option", place(&token), token.text),
                        "events follow -ec",
                    ));
                }
                console.warn(format!(
                    "{} the word `{}` is no option, and is passed over",
                    place(&token),
                    token.text
                ));
                continue;
            };
            let (name, attached) = option
                .split_once('=')
                .map_or((option, None), |(name, value)| (name, Some(value)));
            let name = name.trim_start_matches('-').to_lowercase();
            if !OPTIONS.contains(&&*name) {
                return Err(Problem::new(
                    format!(
                        "{} -{name} is not a sampling option that pitot knows",
                        place(&token)
                    ),
                    format!("it knows -{}", OPTIONS.join(", -")),
                ));
            }
            let attached = attached.filter(|text| !text.is_empty()).map(|text| Token {
                text: text.into(),
                ..token
            });
            tokens.next_if(|next| attached.is_none() && next.text == "=");
            let value = attached.or_else(|| tokens.next_if(|next| !next.text.starts_with('-')));
            let value = value.ok_or_else(|| {
                Problem::new(
                    format!("{} -{name} needs a value", place(&token)),
                    "`vtl help` shows what it takes",
                )
            })?;
            let what = format!("{} -{name}", place(&value));
            match &*name {
                "ec" => self.events.extend(events(&what, value, &mut tokens)?),
                _ => self.set(&name, &what, &value.text, console)?,
            }
        }
        Ok(())
    }

    fn set(
        &mut self,
        name: &str,
        what: &str,
        text: &str,
        console: &mut Console,
    ) -> Result<(), Problem> {
        let is_yes = || one_of(what, text, &[("yes", true), ("no", false)]);
        match name {
            "cal" => self.calibrates = is_yes()?,
            "term" => self.kills_program = is_yes()?,
            "sterm" => self.stops_with_program = is_yes()?,
            "si" => self.interval_ms = interval_ms(what, text, console)?,
            "sd" => self.delay_seconds = number(what, text)?,
            "sm" => self.is_by_time = one_of(what, text, &[("ebs", false), ("tbs", true)])?,
            "avail-cpu-mask" => self.cpus = cpus(what, text)?,
            // Threads are always tracked, and samples have no limit.
            "ttc" if is_yes()? => {}
            "msc" if number(what, text)? == 0.0 => {}
            _ => console.pass_over(&format!("-{name}")),
        }
        Ok(())
    }

    pub fn add_to(&self, call: &mut Call, has_counters: impl Fn() -> bool, console: &mut Console) {
        if self.is_by_time && !self.events.is_empty() {
            console.warn("-sm tbs samples by time, so the events of -ec are passed over");
        }
        match &self.events[..] {
            _ if self.is_by_time => call.option("-e", "cpu-clock"),
            [] if has_counters() => call.option("-e", "Clockticks,Instructions Retired"),
            // pitot's own default is then the clock, and says so.
            events => events
                .iter()
                .fold(&mut *call, |call, event| call.option("-e", event)),
        };
        call.args((self.events.len() > 1).then_some("--multi-run"))
            .args(self.calibrates.then_some("--calibrate"));
        if let Some(ms) = self.interval_ms {
            call.interval_ms(ms);
        }
        if self.delay_seconds > 0.0 {
            call.option("--delay", self.delay_seconds.to_string());
        }
        if let Some(cpus) = &self.cpus {
            call.option("-C", cpus);
        }
    }
}

fn starts_event(text: &str) -> bool {
    text.get(..3)
        .is_some_and(|start| start.eq_ignore_ascii_case("en="))
}

/// The list may go on after a blank or on the next line.
fn events(
    what: &str,
    first: Token,
    rest: &mut Peekable<impl Iterator<Item = Token>>,
) -> Result<Vec<String>, Problem> {
    let (mut list, mut last) = (first.text.clone(), first);
    loop {
        let is_open_name = !last.was_quoted && !last.text.contains(':');
        let goes_on = |next: &Token| {
            let is_joined = last.text.ends_with([',', ';', ':', '='])
                || next.text.starts_with([',', ';', ':', '=']);
            !next.text.starts_with('-')
                && (is_joined
                    || starts_event(&next.text)
                    || (is_open_name && next.line == last.line))
        };
        let Some(next) = rest.next_if(goes_on) else {
            break;
        };
        if starts_event(&next.text)
            || (is_open_name
                && !last.text.ends_with([':', '='])
                && !next.text.starts_with([':', '=']))
        {
            list.push(' ');
        }
        list += &next.text;
        last = next;
    }
    let is_boundary =
        |&(at, separator): &(usize, &str)| starts_event(&list[at + separator.len()..]);
    let starts = [0].into_iter().chain(
        list.match_indices([',', ';', ' '])
            .filter(is_boundary)
            .map(|(at, _)| at + 1),
    );
    let bounds: Vec<usize> = starts.chain([list.len()]).collect();
    let event = |bounds: &[usize]| {
        let item = &list[bounds[0]..bounds[1]];
        let event = item[if starts_event(item) { 3 } else { 0 }..].trim_matches([',', ';', ' ']);
        match event.is_empty() || event.starts_with(':') {
            true => Err(Problem::new(
                format!("{what} has an event without a name"),
                "an event is written en='NAME':sa=N",
            )),
            false => Ok(event.to_owned()),
        }
    };
    bounds.windows(2).map(event).collect()
}

/// `all`, a list, or bits after `0x`.
fn cpus(what: &str, text: &str) -> Result<Option<String>, Problem> {
    let text = text.to_lowercase();
    let cpus = match text.strip_prefix("0x") {
        _ if text == "all" => return Ok(None),
        Some(digits) => u128::from_str_radix(digits, 16)
            .ok()
            .map(|bits| (0..128).filter(|cpu| bits >> cpu & 1 == 1).collect()),
        None => pitot_events::numbers_in(&text),
    };
    let list = cpus
        .filter(|cpus: &Vec<u32>| !cpus.is_empty())
        .map(|cpus| Vec::from_iter(cpus.iter().map(u32::to_string)).join(","));
    list.map(Some).ok_or_else(|| {
        Problem::new(
            format!("{what} cannot be `{text}`"),
            "the values allowed are all, a list such as 0-3,8, and a mask such as 0x10f",
        )
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn read(text: &str) -> Result<Sampling, Problem> {
        let mut sampling = Sampling::default();
        sampling
            .read("file", text, &mut Console::silent())
            .map(|()| sampling)
    }

    #[test]
    fn a_list_of_events_reads_the_same_however_it_is_laid_out() {
        let texts = [
            "-ec en='Instructions Retired':sa=5,en='A.B'",
            "-EC EN=\"Instructions Retired\":sa=5, en=A.B",
            "-ec \"en='Instructions Retired':sa=5,en='A.B'\" java",
            "-ec en=Instructions Retired:sa=5;en=A.B",
            "\u{2013}ec en=\u{2018}Instructions\u{a0}Retired\u{2019}:sa=5,\r\n\r\n\ten='A.B', # it's last",
            "-ec=en='Instructions Retired' :sa=5\r-ec en= 'A.B'",
        ];
        for text in texts {
            assert_eq!(
                read(text).unwrap().events,
                ["Instructions Retired:sa=5", "A.B"],
                "{text}"
            );
        }
    }

    #[test]
    fn a_mask_names_cpus() {
        assert_eq!(
            read("-avail-cpu-mask 0x105").unwrap().cpus.unwrap(),
            "0,2,8"
        );
    }

    const PIECES: [&str; 20] = [
        "-ec", "-cal", "-si", "-sd", "en=", "EN=", "'", "\"", "\u{2019}", "é", "İ", ":sa=1", ",",
        ";", " ", "\n", "=", "#", "yes", "1",
    ];

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::with_cases(3000) })]

        #[test]
        fn any_text_is_refused_or_reads_the_same_from_windows(pieces in prop::collection::vec(select(&PIECES[..]), 0..16)) {
            let text = format!("-ec {}", pieces.concat());
            let clean = read(&text).ok();
            prop_assert!(clean.iter().flat_map(|sampling| &sampling.events).all(|event| !event.is_empty() && !event.contains('\'')));
            prop_assert_eq!(read(&format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).ok(), clean);
        }
    }
}
