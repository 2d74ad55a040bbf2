//! `pitot view`

use std::path::PathBuf;
use std::{env, io};

use pitot_report::problem::Problem;
use pitot_report::{load, message, output};
use pitot_viewer::Server;

use crate::arguments::FilterArgs;
use crate::arguments::page::PageArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The result to show [default: the newest here]
    result: Option<PathBuf>,
    /// The port to listen on, at 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the URL, and start no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(args: Args) -> Result<(), Problem> {
    let result = load::open(args.result.as_deref())?;
    let port = args.port.unwrap_or(0);
    let server = Server::bind(port).map_err(|error| {
        let help = "choose another with --port, or leave that out to get any that is free";
        Problem::new(format!("cannot listen on port {port}: {error}"), help)
    })?;
    (args.page).with_subject(&result, &args.filter.into(), |subject| {
        subject.check()?;
        output::to_stdout(|out| writeln!(out, "{}", server.url()))?;
        match (!args.no_open)
            .then(|| open_browser(&server.url_for_one_visit()))
            .flatten()
        {
            Some(Ok(())) => {}
            Some(Err(error)) => message::note(&format!(
                "cannot start a browser ({error}); open the URL yourself"
            )),
            None => message::note(&format!(
                "from another machine, first run `ssh -N -L {0}:127.0.0.1:{0} THIS_HOST` there",
                server.port()
            )),
        }
        server.serve(subject, |overview| {
            load::tell_steady_state(&result, overview);
            message::warnings(&overview.warnings);
            message::note("Ctrl-C ends the viewer");
        });
        Ok(())
    })
}

/// Absent without a desktop, where a text browser would take over the terminal.
fn open_browser(url: &str) -> Option<io::Result<()>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(browser) = variable("BROWSER") {
        return Some(open::with_detached(url, browser));
    }
    let has_desktop = cfg!(any(windows, target_os = "macos"))
        || variable("DISPLAY")
            .or(variable("WAYLAND_DISPLAY"))
            .is_some();
    has_desktop.then(|| open::that_detached(url))
}
