//! perf's command lines, as pitot's.

use clap::{CommandFactory, Parser};

use super::spellings::{self, COMMANDS, Meaning, OTHER_COMMANDS};
use super::*;
use crate::commands::Cli;

fn translated(line: &str) -> Result<Vec<OsString>, String> {
    let words = ["pitot".into()]
        .into_iter()
        .chain(shlex::split(line).unwrap());
    translate(&Cli::command(), words.map(Into::into).collect()).map_err(|it| format!("{it:?}"))
}

#[test]
fn everyday_lines_become_ones_that_pitot_parses() {
    for (perfs, pitots) in [
        ("record -g ./sim -g -D 5", "record ./sim -g -D 5"),
        (
            "record -agF99 -- sleep 1",
            "record -a --frequency=99 -- sleep 1",
        ),
        (
            "record --call-graph dwarf,16384 -o x -g x",
            "record --stack-size=16384 -o x x",
        ),
        (
            "record --call-graph=fp -z -m 512 -D 250 x",
            "record --stacks=fp --delay=250ms x",
        ),
        (
            "record -D -1 -dW -j any,u --count 5 x",
            "record --paused --data --branches --period=5 x",
        ),
        (
            "record --off-cpu -p 1 --dry-run",
            "record --waits -p 1 --dry-run",
        ),
        ("stat -x, -r 3 -ddd x", "stat --format=csv -r 3 -d -d -d x"),
        ("stat --timeout 100 x", "stat --duration=100ms --kill x"),
        (
            "stat --timeout 100 -a -j",
            "stat --duration=100ms -a --format=json",
        ),
        (
            "top -g -d 2 -E5 -zK --sort dso",
            "top --refresh=2 --limit=5 --window=0 -K --by=module",
        ),
        ("top -t 5", "top --pid=5 --thread=5"),
        ("report -i r --stdio -n --no-children", "report -i r"),
        (
            "report --sort comm,dso,sym --children",
            "report --by=program,module,function --sort=total",
        ),
        (
            "report --comm a --dso b --symbol c",
            "report --thread=a --module=b --function=c",
        ),
        ("report -s CPI r", "report --sort=CPI r"),
        ("report -g r -G", "report --tree r"),
        (
            "report -g graph,0.5,caller r",
            "report --tree --min-percent=0.5 r",
        ),
        (
            "report -g graph,0.5 --percent-limit 1",
            "report --tree --min-percent=1",
        ),
        (
            "report --percent-limit 1 -g graph,0.5 --percent-limit 1",
            "report --tree --min-percent=1",
        ),
        (
            "report -S 'V::operator<,f<a, b>,g'",
            "report '--function=V::operator<' '--function=f<a, b>' --function=g",
        ),
        (
            "report --symbol-filter 'char*'",
            r"report '--function=*char\**'",
        ),
        ("report -g none -C 0,2-3", "report --cpu=0 --cpu=2 --cpu=3"),
        (
            "report -S 'f(a, b),g' --time ,2",
            "report '--function=f(a, b)' --function=g --until=2",
        ),
        (
            "report -d '[kernel.kallsyms]'",
            "report '--module=[kernel]'",
        ),
        ("annotate r --stdio -l -s solve", "annotate solve r"),
        (
            "diff -c ratio -s dso,symbol --children a b",
            "diff --total a b",
        ),
        (
            "diff a b --fail-above -5 -C sim",
            "diff a b --fail-above -5 --thread=sim",
        ),
        (
            "script -F -period --pid 7,8",
            "script -F -period --process=7 --process=8",
        ),
    ] {
        let words = translated(perfs).unwrap();
        assert_eq!(
            words[1..],
            Vec::from_iter(shlex::split(pitots).unwrap().iter().map(OsString::from))
        );
        let error = Cli::try_parse_from(&words).err().map(|it| it.to_string());
        assert_eq!(error, None, "{perfs}");
    }
}

#[test]
fn what_pitot_lacks_is_answered_with_its_way() {
    for (line, way) in [
        ("record -t 5", "--thread TID"),
        ("record --call-graph lbr x", "whole stacks by default"),
        ("record -D 10-20 x", "--duration"),
        ("record -D", "-D needs a value"),
        ("stat -x ';' x", "--format csv"),
        ("report -g callee", "--callers FUNCTION"),
        ("report --sort sym,parent", "keys of --by"),
        ("report --time 10%/2", "--since"),
        ("diff -s dso", "--module"),
        ("report --hierarchy", "--by module,function"),
        ("stat record x", "stat -o RESULT"),
        ("c2c record x", "--by cache-line"),
    ] {
        let error = translated(line).unwrap_err();
        assert!(error.contains(way), "{line}: {error}");
    }
}

/// `--sort`, `--cpu` and `-F` pass pitot's own values on.
#[test]
fn no_spelling_hides_one_of_pitots_own_or_another() {
    let cli = Cli::command();
    for (name, _) in COMMANDS {
        let arguments = || cli.find_subcommand(name).unwrap().get_arguments();
        let longs = arguments().filter_map(|own| Some(format!("--{}", own.get_long()?)));
        let shorts = arguments().filter_map(|own| Some(format!("-{}", own.get_short()?)));
        let mut all = Vec::from_iter(longs.chain(shorts));
        all.retain(|own| !["--sort", "--cpu", "-F"].contains(&own.as_str()));
        for spelling in spellings::of(name).flat_map(Spelling::each_name) {
            assert!(!all.iter().any(|own| own == spelling), "{name} {spelling}");
            all.push(spelling.into());
        }
    }
    for command in OTHER_COMMANDS
        .iter()
        .flat_map(|(names, _)| names.split(','))
    {
        assert!(cli.find_subcommand(command).is_none(), "{command}");
    }
}

#[test]
fn every_option_that_a_spelling_becomes_exists_and_the_manual_has_the_spelling() {
    let (cli, page) = (Cli::command(), include_str!("../../../../docs/perf.md"));
    for (name, _) in COMMANDS {
        for spelling in spellings::of(name) {
            let first = spelling.each_name().next().unwrap();
            let is_listed = [" ", "`"]
                .iter()
                .any(|end| page.contains(&format!("`{first}{end}")));
            let (Meaning::Words(own) | Meaning::Option(own) | Meaning::Each(own)) =
                spelling.meaning
            else {
                assert!(
                    is_listed || matches!(spelling.meaning, Meaning::Lacking(_) | Meaning::Default),
                    "{first}"
                );
                continue;
            };
            let long = own[2..].split('=').next();
            let mut arguments = cli.find_subcommand(name).unwrap().get_arguments();
            assert!(arguments.any(|it| it.get_long() == long), "{name} {own}");
            assert!(is_listed, "{name} {first}");
        }
    }
}

#[test]
fn any_words_are_translated_or_refused_and_a_programs_are_kept() {
    let (cli, mut random) = (Cli::command(), fastrand::Rng::with_seed(1));
    let pieces = [
        "-",
        "--",
        "g",
        "F",
        "s",
        "D",
        "é",
        "=",
        ",",
        "1",
        "sort",
        "time",
        "call-graph",
        "",
    ];
    for _ in 0..3000 {
        let name = random.choice(COMMANDS).unwrap().0;
        let mut word = || {
            OsString::from(String::from_iter(
                (0..3).map(|_| random.choice(pieces).unwrap()),
            ))
        };
        let own = [word(), word(), word()];
        let words = ["pitot", name]
            .map(OsString::from)
            .into_iter()
            .chain(own.clone());
        let _ = translate(&cli, words.collect());
        let launch = ["pitot", "record", "./sim"]
            .map(OsString::from)
            .into_iter()
            .chain(own);
        assert_eq!(
            translate(&cli, launch.clone().collect()).unwrap(),
            Vec::from_iter(launch)
        );
    }
}
