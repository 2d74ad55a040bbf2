//! `ActivityController`

use std::ffi::OsString;
use std::io;

use pitot_report::problem::Problem;
use pitot_report::shell;

use crate::call::Call;
use crate::console::{Console, print};
use crate::machine;
use crate::runner::Runner;
use crate::values::one_of;

const MENU: [(&str, &str); 6] = [
    ("stop", "Stop the activity, and keep its result"),
    ("cancel", "Cancel the activity, and discard its result"),
    ("pause", "Pause the activity"),
    ("resume", "Resume the activity"),
    ("status", "Status of the activity"),
    ("info", "Info about the activity"),
];

pub fn run(words: &[OsString], runner: Runner) -> Result<(), Problem> {
    let (mut console, mut actions) = (Console::default(), Vec::new());
    for word in words {
        match word.to_string_lossy().trim_start_matches('-') {
            "q" | "quiet" => console.is_quiet = true,
            "h" | "help" | "?" => {
                return print(
                    &MENU
                        .map(|(action, meaning)| format!("-{action:8}{meaning}\n"))
                        .concat(),
                );
            }
            name => actions.push(action(name)?),
        }
    }
    match actions.is_empty() {
        true => offer_menu(runner, &console),
        false => actions
            .into_iter()
            .try_for_each(|action| act(action, runner, &console)),
    }
}

fn action(name: &str) -> Result<&'static str, Problem> {
    one_of(
        "the action",
        name,
        &MENU.map(|(action, _)| (action, action)),
    )
}

fn offer_menu(runner: Runner, console: &Console) -> Result<(), Problem> {
    let menu: String = (1..)
        .zip(MENU)
        .map(|(number, (_, meaning))| format!("{number}. {meaning}\n"))
        .collect();
    let (mut answers, mut outcome) = (io::stdin().lines().map_while(Result::ok), Ok(()));
    loop {
        print(&format!(
            "{menu}Choose 1 to {}, or q to leave: ",
            MENU.len()
        ))?;
        let answer = answers.next().unwrap_or_default().trim().to_lowercase();
        print("\n")?;
        if matches!(&*answer, "" | "0" | "q" | "quit" | "exit") {
            return outcome;
        }
        let numbered = answer
            .parse::<usize>()
            .ok()
            .and_then(|number| MENU.get(number.checked_sub(1)?));
        match numbered.map_or_else(|| action(&answer), |&(action, _)| Ok(action)) {
            Ok(action @ ("stop" | "cancel")) => return act(action, runner, console),
            Ok(action) => outcome = Ok(act(action, runner, console)?),
            Err(problem) => outcome = Err(Problem::reported(problem.report())),
        }
    }
}

fn act(action: &str, runner: Runner, console: &Console) -> Result<(), Problem> {
    if action != "info" && machine::is_inside_collection() {
        return runner
            .run(console, Call::new("control").arg(action))
            .map(drop);
    }
    let call = match (&machine::collections()[..], action) {
        ([], _) => {
            return Err(Problem::new(
                "you have no collection going on here",
                "`vtl run` or `pitot record` starts one",
            ));
        }
        ([only], "info") if only.len() == 1 => Call::new("info").args(only).clone(),
        ([only], "info") => Call::new("control").arg("status").args(only).clone(),
        ([only], _) => Call::new("control").arg(action).args(only).clone(),
        (several, _) => {
            let line = |name: &Vec<OsString>| {
                Vec::from_iter(
                    name.iter()
                        .map(|word| shell::quoted(&word.to_string_lossy())),
                )
                .join(" ")
            };
            let names: String = several
                .iter()
                .map(|name| format!("\n  {}", line(name)))
                .collect();
            return Err(Problem::new(
                format!("you have {} collections going on", several.len()),
                format!("give `pitot control ACTION` one of{names}"),
            ));
        }
    };
    runner.run(console, &call).map(drop)
}
