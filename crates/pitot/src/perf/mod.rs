//! Rewrites perf's spellings as pitot's before the arguments are parsed, or says what to do
//! instead. `docs/perf.md` lists them.

mod spellings;
mod values;

use std::ffi::{OsStr, OsString};
use std::iter::Peekable;
use std::vec;

use pitot_report::problem::Problem;

use self::spellings::{Meaning, Spelling};

/// These take a program, whose words are its own.
const LAUNCHING: [&str; 3] = ["record", "stat", "top"];
const MIN_PERCENT: &str = "--min-percent=";
const PAGE: &str = "docs/perf.md is for people who know perf";

struct Translator<'a> {
    command: &'a clap::Command,
    spellings: Vec<&'static Spelling>,
    given: Peekable<vec::IntoIter<OsString>>,
    words: Vec<OsString>,
    /// What must come before the other positional arguments.
    first: Vec<OsString>,
    /// An option that applies only if there is a program.
    with_program: Option<&'static str>,
}

/// The first of the `arguments` is pitot's own name.
pub fn translate(
    cli: &clap::Command,
    mut arguments: Vec<OsString>,
) -> Result<Vec<OsString>, Problem> {
    let [name, next] = [1, 2].map(|at| arguments.get(at).and_then(|word| word.to_str()));
    let name = name.unwrap_or_default().to_owned();
    for command in [&name, &format!("{name} {}", next.unwrap_or_default())] {
        if let Some(way) = spellings::way_for_command(command) {
            let what = format!("pitot has no command {command}, as perf has");
            return Err(Problem::new(what, format!("{way}\n{PAGE}")));
        }
    }
    let Some(command) = cli.find_subcommand(&name) else {
        return Ok(arguments);
    };
    let spellings = Vec::from_iter(spellings::of(&name));
    if spellings.is_empty() {
        return Ok(arguments);
    }
    let mut translator = Translator {
        command,
        spellings,
        given: arguments.split_off(2).into_iter().peekable(),
        words: Vec::new(),
        first: Vec::new(),
        with_program: None,
    };
    translator.run()?;
    arguments.extend(translator.first.into_iter().chain(translator.words));
    Ok(arguments)
}

impl Translator<'_> {
    fn run(&mut self) -> Result<(), Problem> {
        let is_launching = LAUNCHING.contains(&self.command.get_name());
        while let Some(word) = self.given.next() {
            let is_option = word.as_encoded_bytes().starts_with(b"-") && word != "-";
            match word.to_str() {
                Some(text) if text.starts_with("--") && text != "--" => self.long(text)?,
                Some(text) if is_option && text != "--" => self.shorts(&text[1..])?,
                _ if word == "--" || (is_launching && !is_option) => {
                    self.words.extend(self.with_program.take().map(Into::into));
                    self.words.push(word);
                    self.words.extend(&mut self.given);
                }
                _ => self.words.push(word),
            }
        }
        Ok(())
    }

    fn find(&self, name: &str) -> Option<&'static Spelling> {
        self.spellings
            .iter()
            .copied()
            .find(|own| own.has_name(name))
    }

    /// Whether one of pitot's own options has a value.
    fn takes_value(&self, is_it: impl Fn(&clap::Arg) -> bool) -> Option<bool> {
        let argument = self.command.get_arguments().find(|own| is_it(own))?;
        Some(argument.get_action().takes_values())
    }

    fn long(&mut self, text: &str) -> Result<(), Problem> {
        let (name, value) = text.split_once('=').unzip();
        let name = name.unwrap_or(text);
        if let Some(spelling) = self.find(name) {
            return self.apply(spelling, name, value);
        }
        self.words.push(text.into());
        if value.is_none() && self.takes_value(|own| own.get_long() == name.get(2..)) == Some(true)
        {
            self.words.extend(self.given.next());
        }
        Ok(())
    }

    /// As in `-ag` or `-gF99`.
    fn shorts(&mut self, letters: &str) -> Result<(), Problem> {
        for (at, letter) in letters.char_indices() {
            let (name, rest) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
            if let Some(spelling) = self.find(&name) {
                if spelling.may_have_value() {
                    let value = Some(rest.strip_prefix('=').unwrap_or(rest));
                    return self.apply(spelling, &name, value.filter(|_| !rest.is_empty()));
                }
                self.apply(spelling, &name, None)?;
                continue;
            }
            let takes_value = self.takes_value(|own| own.get_short() == Some(letter));
            if takes_value == Some(false) {
                self.words.push(name.into());
                continue;
            }
            self.words.push(format!("{name}{rest}").into());
            if takes_value.is_some() && rest.is_empty() {
                self.words.extend(self.given.next());
            }
            break;
        }
        Ok(())
    }

    fn apply(
        &mut self,
        spelling: &Spelling,
        name: &str,
        value: Option<&str>,
    ) -> Result<(), Problem> {
        let command = self.command.get_name();
        let refuse = |what: String, way: &str| Problem::new(what, format!("{way}\n{PAGE}"));
        let lacking = |option: &str, way: &str| {
            refuse(
                format!("pitot has no `{command} {option}`, as perf has"),
                way,
            )
        };
        let text = |word: OsString| word.to_string_lossy().into_owned();
        let value = match (value, spelling.meaning) {
            (_, Meaning::Lacking(way)) => return Err(lacking(name, way)),
            (Some(value), _) => value.into(),
            (None, Meaning::Optional(is_its, _)) => {
                let is_its = |next: &OsString| next.to_str().is_some_and(is_its);
                self.given.next_if(is_its).map(text).unwrap_or_default()
            }
            (None, _) if spelling.needs_value() => {
                self.given.next().map(text).ok_or_else(|| {
                    refuse(format!("{name} needs a value"), "give it one, as for perf")
                })?
            }
            (None, _) => String::new(),
        };
        let words = match spelling.meaning {
            Meaning::Default | Meaning::Lacking(_) => Vec::new(),
            Meaning::Words(words) => words.split(' ').map(Into::into).collect(),
            Meaning::Option(own) => vec![format!("{own}={value}")],
            Meaning::Each(own) => values::each(own, &value),
            Meaning::Timeout => {
                self.with_program = Some("--kill");
                vec![format!("--duration={value}ms")]
            }
            Meaning::First => {
                self.first.push(value.into());
                return Ok(());
            }
            Meaning::With(translate) | Meaning::Optional(_, translate) => {
                translate(&value).map_err(|way| lacking(&format!("{name} {value}"), way))?
            }
        };
        for word in words {
            // As in perf, the last of `-g graph,0.5` and `--percent-limit 1` holds.
            if word.starts_with(MIN_PERCENT) {
                (self.words)
                    .retain(|own| !own.as_encoded_bytes().starts_with(MIN_PERCENT.as_bytes()));
            }
            // Several of perf's may come to the same.
            if !self.words.iter().any(|own| own == OsStr::new(&word)) {
                self.words.push(word.into());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
