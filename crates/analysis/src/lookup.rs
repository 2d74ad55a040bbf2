//! Finds the function that a user means.

use std::cmp::Reverse;

use crate::call_tree::Set;
use crate::names::{FOLDED_SEPARATOR, bare, is_abbreviation};
use crate::warnings::{ONLY_COUNTS, TAKE_SAMPLES};
use crate::{Key, Profile, QueryError};

const MAX_SUGGESTIONS: usize = 8;

impl Profile {
    /// The sampled functions of one name, one for each module that has it, hottest first.
    /// The name may lack its scope and parameters, or be any part that only one function has.
    pub fn find_function(&self, wanted: &str) -> Result<Vec<u32>, QueryError> {
        if self.overview.has_only_counts() {
            return Err(QueryError::new(ONLY_COUNTS, TAKE_SAMPLES));
        }
        let mut rows = self.rows(&[Key::FUNCTION]);
        let lead = self.overview.lead_event();
        rows.sort_by_key(|row| Reverse(row.figures[lead].total));
        let sampled: Set<u32> = rows
            .iter()
            .filter_map(|row| Some(row.site?.function))
            .collect();
        let name = |function: &u32| &*self.tree.function(*function).name;
        let lower = wanted.to_lowercase();
        let tests: [&dyn Fn(&str) -> bool; 3] = [
            // A terminal shows a control character escaped, and that is what the user copies.
            &|name| name == wanted || (wanted.contains('\\') && escaped(name) == wanted),
            &|name| is_abbreviation(wanted, name),
            &|name| name.to_lowercase().contains(&lower),
        ];
        for fits in tests {
            let fitting = |function: &u32| {
                let whole = name(function);
                let mut names = whole.split(FOLDED_SEPARATOR).chain([whole]);
                Some((*function, names.find(|name| fits(name))?))
            };
            let (found, names): (Vec<u32>, Set<&str>) = sampled.iter().filter_map(fitting).unzip();
            match names.len() {
                0 => {}
                1 => return Ok(found),
                count => {
                    let message = format!("{count} functions match {wanted}");
                    return Err(QueryError::new(
                        message,
                        listed("name one of them, such as", names),
                    ));
                }
            }
        }
        let mut names: Vec<&str> = sampled
            .iter()
            .map(name)
            .collect::<Set<_>>()
            .into_iter()
            .collect();
        names.retain(|name| {
            wanted.len() < 200 && strsim::jaro_winkler(&lower, &bare(name).to_lowercase()) > 0.8
        });
        let help = match names.len() {
            0 => {
                "`pitot report --limit 0`, with the same filters, lists the functions that have any"
                    .into()
            }
            _ => listed("these have samples and a like name:", names),
        };
        Err(QueryError::new(
            format!("no sample is in a function named {wanted}"),
            help,
        ))
    }
}

fn escaped(name: &str) -> String {
    let one = |c: char| {
        if c.is_control() {
            c.escape_default().to_string()
        } else {
            c.into()
        }
    };
    name.chars().map(one).collect()
}

fn listed<'a>(heading: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let line = |name: &str| format!("\n  {}", escaped(name));
    heading.to_owned()
        + &names
            .into_iter()
            .take(MAX_SUGGESTIONS)
            .map(line)
            .collect::<String>()
}
