//! The actions, and the options that mean something with each.

use pitot_report::problem::Problem;

use super::options::Options;
use crate::console::Console;

const WITH_ALL: &str = "quiet help version result-dir user-data-dir";
const WITH_COLLECTION: &str = "knob duration resume-after start-paused target-pid target-process \
    analyze-system cpu-mask app-working-dir allow-multiple-runs return-app-exitcode summary dry-run \
    cpu-model search-dir strategy loop-mode";
const ACTIONS: [(&str, &str); 6] = [
    ("collect", WITH_COLLECTION),
    ("collect-with", WITH_COLLECTION),
    ("command", ""),
    (
        "report",
        "group-by column filter time-filter limit sort-desc sort-asc show-as format csv-delimiter \
        report-output search-dir source-search-dir source-object loop-mode",
    ),
    ("import", "search-dir"),
    ("finalize", "search-dir"),
];

/// The one action that was asked for. Each option that it would not look at gets a warning.
pub fn choose(options: &Options, console: &mut Console) -> Result<&'static str, Problem> {
    let given = Vec::from_iter(
        ACTIONS
            .iter()
            .filter(|(name, _)| options.value(name).is_some()),
    );
    let [&(action, heeded)] = given[..] else {
        return Err(Problem::new(
            format!("one action is needed, and {} were given", given.len()),
            "give -collect, -collect-with, -command or -report; -help lists the options",
        ));
    };
    let heeded = Vec::from_iter(
        [action, WITH_ALL, heeded]
            .map(str::split_whitespace)
            .into_iter()
            .flatten(),
    );
    for name in options.names().filter(|name| !heeded.contains(name)) {
        console.ignore(
            &format!("-{name}"),
            &format!("has no effect with -{action}"),
        );
    }
    Ok(action)
}
