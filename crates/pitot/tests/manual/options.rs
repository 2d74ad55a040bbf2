//! The manual and `--help` name the same commands and options.

use std::collections::{BTreeMap, BTreeSet};

use pitot_testing::sandbox;

use crate::assert_none;
use crate::page::manual;

/// They take VTune's options, which the parser never sees.
const FOREIGN: [&str; 4] = ["vtl", "amplxe-cl", "vtune", "ActivityController"];

#[test]
fn the_manual_and_the_help_agree() {
    let pages = manual();
    let text: String = pages.iter().map(|page| page.text.as_str()).collect();
    let documented: BTreeSet<_> = options_in(&text).collect();
    let commands = options_by_command();

    let mut faults = Vec::new();
    for (command, options) in &commands {
        if !text.contains(&format!("pitot {command}")) {
            faults.push(format!("the manual lacks `pitot {command}`"));
        }
        let absent = options
            .iter()
            .filter(|option| !documented.contains(*option));
        faults.extend(absent.map(|option| format!("the manual lacks `{command} {option}`")));
    }
    for page in &pages {
        let codes = page.inline_code.iter();
        for code in codes.filter_map(|code| code.strip_prefix("pitot ")) {
            let own = code.split(" -- ").next().unwrap();
            let name = own.split(' ').next().filter(|word| !word.starts_with('-'));
            let name = name.unwrap_or_default();
            let family = commands.iter();
            let mut family = family.filter(|(command, _)| command.split(' ').next() == Some(name));
            let is_valid =
                family.any(|(_, options)| options_in(own).all(|option| options.contains(&option)));
            if !is_valid && name != "help" && !FOREIGN.contains(&name) {
                faults.push(format!("{}: no help has `{code}`", page.path.display()));
            }
        }
    }
    assert_none(&faults);
}

/// The long options of each command, such as `record` or `events fetch`.
fn options_by_command() -> BTreeMap<String, BTreeSet<String>> {
    let sandbox = sandbox!();
    let mut commands = BTreeMap::new();
    let mut pending = vec![String::new()];
    while let Some(command) = pending.pop() {
        let arguments: Vec<_> = command.split_whitespace().chain(["--help"]).collect();
        let help = sandbox.pitot(&arguments).ok().stdout;
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        for line in listed.take_while(|line| !line.is_empty()) {
            // A description that wraps is indented further, and so has no name here.
            let name = line[2..].split(' ').next().unwrap();
            if !["", "help"].contains(&name) && !FOREIGN.contains(&name) {
                pending.push(format!("{command} {name}").trim().into());
            }
        }
        let options = options_in(&help).filter(|option| option != "--help");
        commands.insert(command, options.collect());
    }
    commands
}

fn options_in(text: &str) -> impl Iterator<Item = String> {
    let is_option = |word: &&str| {
        let name = word.strip_prefix("--");
        name.is_some_and(|name| name.starts_with(char::is_lowercase))
    };
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    words.filter(is_option).map(Into::into)
}
