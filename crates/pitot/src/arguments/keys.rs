//! `--by` and the filters, made from the table of dimensions.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use pitot_analysis::{Condition, Key, Ranks, ValueType};

pub fn parser(keys: &'static [Key]) -> impl TypedValueParser<Value = Key> {
    PossibleValuesParser::new(keys.iter().map(|key| key.name)).try_map(|name| {
        let found = keys.iter().find(|key| key.name.eq_ignore_ascii_case(&name));
        found.copied().ok_or("there is no such key")
    })
}

/// An option for each key.
#[derive(Debug)]
pub struct KeyFilters(pub Vec<Condition>);

/// Refuses what no sample could have.
fn check(key: Key, text: &str) -> Result<String, &'static str> {
    let is_number = |text| ValueType::Number.parse(text).is_some();
    let has_no_text = key
        .fields
        .iter()
        .all(|own| own.value_type == ValueType::Number);
    if key == Key::RANK {
        (Ranks::parse_list(text).all(|range| range.is_some()))
            .then(|| text.into())
            .ok_or("give ranks and ranges of them, such as 3 or 0,4-7")
    } else if has_no_text && !is_number(text) {
        Err("give a whole number, and repeat the option for several")
    } else if key.fields[0].value_type == ValueType::Address
        && ValueType::Address.parse(text).is_none()
    {
        Err("an address is hexadecimal, such as 0x11a0")
    } else if key == Key::LINE
        && !text
            .rsplit_once(':')
            .is_some_and(|(_, line)| is_number(line))
    {
        Err("give a file and a line, such as solve.c:42; --file takes a whole file")
    } else {
        Ok(text.into())
    }
}

impl Args for KeyFilters {
    fn augment_args(command: Command) -> Command {
        command.args(Key::ALL.iter().map(|&key| {
            let (value_name, kept) = key.filter_help;
            Arg::new(key.name)
                .long(key.name)
                .value_name(value_name)
                .help(format!("Only {kept}; may be repeated"))
                .action(ArgAction::Append)
                .value_parser(move |text: &str| check(key, text))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for KeyFilters {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let condition = |&key: &Key| {
            Some(Condition {
                key,
                values: matches.get_many(key.name)?.cloned().collect(),
                is_negated: false,
            })
        };
        Ok(Self(Key::ALL.iter().filter_map(condition).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
