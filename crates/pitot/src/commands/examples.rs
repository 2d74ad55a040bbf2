//! The end of each command's `--help`. A test parses every line, and the manual's suite runs most.

pub const RECORD: &str = "Examples:
  pitot record -- ./sim 200                   # a program, with its arguments
  pitot record -p 1234 --duration 10          # a running process
  pitot record --waits -o waits -- ./sim      # also the time that it is blocked
  pitot record --repeat 5 -o before -- ./sim  # a baseline for `pitot diff`";

pub const STAT: &str = "Examples:
  pitot stat -- ./sim
  pitot stat -r 5 -e page-faults -- ./sim  # the mean, with its interval
  pitot stat -I 1000 -p 1234               # each second, until ^C
  pitot stat --per-thread -- ./sim";

pub const TOP: &str = "Examples:
  pitot top -- ./sim 20000                  # a program
  pitot top -p 1234                         # a running process
  pitot top --by process                    # the whole system
  pitot top -p 1234 --duration 5 > top.txt  # tables, without a terminal";

pub const RETRY: &str = "Examples:
  pitot retry                 # the newest result here
  pitot retry before --force  # though the program has changed";

pub const CONTROL: &str = "Examples:
  pitot control pause              # the collection that was started here
  pitot control mark --label warm  # for `pitot report --since warm`
  pitot control stop before";

pub const SELFTEST: &str = "Examples:
  pitot selftest
  pitot selftest --format json";

pub const SUMMARY: &str = "Examples:
  pitot summary  # the newest result here
  pitot summary before --format html -o summary.html";

pub const REPORT: &str = "Examples:
  pitot report  # the newest result here
  pitot report before --by thread,function
  pitot report --callers solve
  pitot report --module 'libc*' --format csv";

pub const ANNOTATE: &str = "Examples:
  pitot annotate  # the hottest function
  pitot annotate solve before --only source";

pub const DIFF: &str = "Examples:
  pitot diff before after
  pitot diff before after --total         # with what each function calls
  pitot diff before after --fail-above 5  # for CI";

pub const SCRIPT: &str = "Examples:
  pitot script | stackcollapse-perf.pl | flamegraph.pl > sim.svg
  pitot script before -F +pid > sim.perf      # for speedscope
  pitot script -G -F time,ip,sym --until 0.1  # a line for each sample";

pub const INFO: &str = "Examples:
  pitot info  # the newest result here
  pitot info before --format json";

pub const VIEW: &str = "Examples:
  pitot view                        # the newest result here
  pitot view after --baseline before
  pitot view --port 8642 --no-open  # for an SSH tunnel";

pub const RESOLVE: &str = "Examples:
  pitot resolve before --debug-dir build
  pitot resolve before --offline -o named  # a copy, and no download";

pub const LIST: &str = "Examples:
  pitot list  # results; `pitot events` lists events
  pitot list --format csv";

pub const DELETE: &str = "Examples:
  pitot delete before after";

pub const PACK: &str = "Examples:
  pitot pack before after -o runs.zip
  pitot pack --sources -o sim.zip  # the newest, with its hot source files";

pub const UNPACK: &str = "Examples:
  pitot unpack runs.zip -o copies
  pitot unpack runs.zip:after -o one  # one result";

pub const VERIFY: &str = "Examples:
  pitot verify  # the newest result here
  pitot verify before runs.zip";

pub const IMPORT: &str = "Examples:
  pitot import  # perf.data
  pitot import old.data -o old --symfs rootfs";

pub const EXPORT: &str = "Examples:
  pitot export --to flamegraph -o sim.svg
  pitot export after --to flamegraph --baseline before -o change.svg
  pitot export before --to pprof -o sim.pb.gz";

pub const EVENTS: &str = "Examples:
  pitot events snoop --cpu-model GenuineIntel-6-2D
  pitot events page-faults
  pitot events encode OFFCORE_RESPONSE --cpu-model 'Sandy Bridge-EP'";

pub const EVENTS_ENCODE: &str = "Examples:
  pitot events encode page-faults:u
  pitot events encode INST_RETIRED.ANY --cpu-model 'Sapphire Rapids'";

pub const EVENTS_FETCH: &str = "Examples:
  pitot events fetch  # for this machine's CPU
  pitot events fetch --cpu-model 'Zen 4'";

pub const ANALYSES: &str = "Examples:
  pitot analyses
  pitot analyses snoop --cpu-model 'Sandy Bridge-EP'
  pitot analyses memory --source > mine.toml";

pub const DOCTOR: &str = "Examples:
  pitot doctor
  pitot doctor before  # why a run failed";

pub const LINKS: &str = "Examples:
  pitot links ~/bin";

pub const COMPLETIONS: &str = "Examples:
  pitot completions bash > pitot.bash
  pitot completions zsh > _pitot";

pub const MAN: &str = "Examples:
  pitot man | man -l -
  pitot man man1  # a page for each command";

#[cfg(test)]
mod tests {
    use std::ffi::OsString;

    use clap::{CommandFactory, Parser, Subcommand};

    use crate::commands::Cli;
    use crate::commands::vtune::Tool;

    #[test]
    fn each_command_has_examples_of_itself_that_parse() {
        let cli = Cli::command();
        let mut pending =
            Vec::from_iter(cli.get_subcommands().map(|own| (own, "pitot".to_owned())));
        // These print VTune's help.
        pending.retain(|(own, _)| !Tool::has_subcommand(own.get_name()));
        while let Some((command, parent)) = pending.pop() {
            let name = format!("{parent} {}", command.get_name());
            let text = command.get_after_help().map(ToString::to_string);
            let text = text.unwrap_or_default();
            assert!(text.starts_with("Examples:\n  "), "{name}");
            for line in text.lines().skip(1) {
                assert!(line.trim_start().starts_with(&name), "{line}");
                let words = shlex::split(line).unwrap().into_iter();
                let own = words.take_while(|word| word != "|" && word != ">");
                let parsed = Cli::try_parse_from(own.map(OsString::from));
                assert_eq!(parsed.err().map(|it| it.to_string()), None, "{line}");
            }
            pending.extend(command.get_subcommands().map(|own| (own, name.clone())));
        }
    }
}
