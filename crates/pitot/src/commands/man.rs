//! `pitot man`, made from the same source as `--help`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use pitot_report::output;
use pitot_report::problem::Problem;

pub fn run(cli: clap::Command, directory: Option<PathBuf>) -> Result<(), Problem> {
    let Some(directory) = directory else {
        return output::to_stdout(|out| write_page(&cli, out));
    };
    let mut cli = cli.disable_help_subcommand(true);
    cli.build();
    fs::create_dir_all(&directory)
        .and_then(|()| write_pages(&cli, &directory))
        .map_err(|error| Problem::writing(&directory.display().to_string(), &error))
}

fn write_pages(command: &clap::Command, directory: &Path) -> io::Result<()> {
    let mut shown = command.get_subcommands().filter(|own| !own.is_hide_set());
    shown.try_for_each(|own| write_pages(own, directory))?;
    let path = directory.join(Man::new(command.clone()).get_filename());
    write_page(command, &mut File::create(path)?)
}

/// The library would fill and hyphenate the examples, as if they were prose.
fn write_page(command: &clap::Command, out: &mut dyn Write) -> io::Result<()> {
    let after = command.get_after_help().map(ToString::to_string);
    let Some(examples) = after.as_ref().and_then(|it| it.strip_prefix("Examples:\n")) else {
        return Man::new(command.clone()).render(out);
    };
    Man::new(command.clone().after_help(None::<&str>)).render(out)?;
    let mut roff = Roff::new();
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in examples.lines() {
        roff.text([roman(line.trim_start())]);
    }
    roff.control("fi", []).to_writer(out)
}
