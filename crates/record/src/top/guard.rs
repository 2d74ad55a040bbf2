//! A process that does nothing while `top` lives. If `top` is killed, it gives the terminal back,
//! ends the recording and removes it, and passes on what the program writes from then on.

use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Child, Stdio};

use pitot_collect::{Action, Collection};

use super::output::{self, Output};
use super::{SCRATCH_PREFIX, recorder, screen};

pub struct Guard(Child);

impl Guard {
    /// It gets the terminal as its standard error, and the program's output as its standard output.
    pub fn post(scratch: &Path, terminal: Option<(&File, &Output)>) -> io::Result<Self> {
        let mut command = recorder::pitot();
        command.args(["top", "--guard"]).arg(scratch);
        command.stdin(Stdio::piped());
        match terminal {
            Some((terminal, output)) => command
                .stderr(terminal.try_clone()?)
                .stdout(output.source()?),
            None => command.stderr(Stdio::null()).stdout(Stdio::null()),
        };
        command.spawn().map(Self)
    }

    /// `modes` are the terminal's local modes as they were.
    pub fn keep_terminal(&mut self, modes: u32) {
        self.tell(&modes.to_string());
    }

    pub fn forget_terminal(&mut self) {
        self.tell("");
    }

    fn tell(&mut self, line: &str) {
        // Without a guard, `top` still cleans up after itself.
        let _ = (self.0.stdin.as_mut()).map(|pipe| pipe.write_all(format!("{line}\n").as_bytes()));
    }

    pub fn dismiss(mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The guard's own work. There is nobody left to tell of a failure.
pub fn stand_guard(scratch: &Path) {
    let name = scratch.file_name().and_then(|name| name.to_str());
    if !name.is_some_and(|name| name.starts_with(SCRATCH_PREFIX)) {
        return;
    }
    // Signals for the job pass it by, and it may set the terminal from the background.
    let _ = nix::unistd::setsid();
    let _ = nix::sys::prctl::set_name(c"pitot-top-guard");
    let last = io::stdin().lock().lines().map_while(Result::ok).last();
    let [source, terminal] = [io::stdout().as_fd(), io::stderr().as_fd()]
        .map(|own| own.try_clone_to_owned().map(File::from));
    if let (Some(Ok(modes)), Ok(terminal)) = (last.map(|line| line.parse()), &terminal) {
        screen::give_back(terminal, modes);
    }
    std::thread::scope(|scope| {
        if let (Ok(source), Ok(mut terminal)) = (source, terminal) {
            scope.spawn(move || output::read_all(source, |bytes| _ = terminal.write_all(bytes)));
        }
        for result in fs::read_dir(scratch).into_iter().flatten().flatten() {
            let _ = Collection::at(&result.path()).and_then(|own| own.send(Action::Cancel, None));
            recorder::forget(&result.path());
        }
        let _ = fs::remove_dir(scratch);
    });
}
