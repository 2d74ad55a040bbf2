//! Where a program's CPU time went, beside what its samples show.

use std::io::{self, Write};

use pitot_analysis::{Cause, Overview};
use serde_json::{Value, json};

use crate::numbers;
use crate::table::{Align, Table};

pub fn json_fields(overview: &Overview) -> Vec<(String, Value)> {
    let Some(account) = overview.time_account() else {
        return Vec::new();
    };
    let mut time = json!({
        "elapsed": account.elapsed,
        "user": account.user,
        "system": account.system,
        "cpus_used": account.cpus_used(),
    });
    if let Some(off_cpu) = account.off_cpu {
        (time["waiting"], time["queued"]) = (json!(off_cpu.waiting), json!(off_cpu.queued));
    }
    let cpus_in_use = overview.cpus_in_use();
    if !cpus_in_use.is_empty() {
        time["cpus_in_use"] = json!(cpus_in_use);
    }
    let cause =
        |(cause, seconds): (Cause, f64)| json!({"cause": cause.as_str(), "seconds": seconds});
    let unsampled = (account.unsampled)
        .map(|causes| ("unsampled".into(), causes.into_iter().map(cause).collect()));
    [("time".into(), time)]
        .into_iter()
        .chain(unsampled)
        .collect()
}

/// For the heading. Filters do not apply to it, so it is left out with them.
pub fn line(overview: &Overview) -> Option<String> {
    let account = overview.time_account().filter(|_| !overview.is_filtered)?;
    let [user, system] = [account.user, account.system].map(|it| numbers::time((it * 1e9) as u64));
    let mut line = format!(
        "{user} user, {system} system, {:.2} CPUs used",
        account.cpus_used()
    );
    line.extend(
        (account.max_resident).map(|bytes| format!(", {} resident", numbers::bytes(bytes))),
    );
    Some(line)
}

/// Rows that add up to the CPU time, unless the samples stand for nearly all of it.
pub fn write_rows(overview: &Overview, out: &mut dyn Write) -> io::Result<()> {
    let Some((sampled, account)) = overview.sampled_share().zip(overview.time_account()) else {
        return Ok(());
    };
    let (whole, causes) = (account.cpu(), account.unsampled.unwrap_or_default());
    let mut table = Table::new([
        ("Share", Align::Right),
        ("CPU time", Align::Right),
        ("", Align::Left),
    ]);
    let causes = causes
        .into_iter()
        .map(|(cause, seconds)| (words(cause), seconds));
    for (words, seconds) in [("sampled, in the rows above", whole * sampled)]
        .into_iter()
        .chain(causes)
    {
        let time = numbers::time((seconds * 1e9) as u64);
        table.push([numbers::share(seconds / whole), time, words.into()]);
    }
    writeln!(out)?;
    table.write(None, out)
}

fn words(cause: Cause) -> &'static str {
    match cause {
        Cause::Kernel => "not sampled: in the kernel",
        Cause::Privileged => "not sampled: in programs that gained privilege",
        Cause::Lost => "not sampled: its samples were lost",
        Cause::OtherCpus => "not sampled: on CPUs that did not have the event",
        Cause::ShortLived => "not sampled: the last period of each thread",
        Cause::Other => "not sampled, for other causes",
    }
}
