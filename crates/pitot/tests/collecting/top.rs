//! `pitot top`, in a pipe and on a real terminal. Each step waits for what it expects to see.

use std::fs;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pitot_testing::{Ran, Running, Sandbox, User, is_alive, sandbox, wait_until};

/// As `wait_until` has.
const PATIENCE: Duration = Duration::from_secs(60);
const TOP: &str = "$PITOT top -e cpu-clock --refresh 50ms";

fn has_scratch(sandbox: &Sandbox) -> bool {
    let mut entries = fs::read_dir(sandbox.path("")).unwrap().flatten();
    entries.any(|entry| {
        entry
            .file_name()
            .to_string_lossy()
            .starts_with("pitot-top-")
    })
}

fn start(sandbox: &Sandbox, arguments: &str) -> Running {
    let script = format!("TMPDIR=$PWD exec {TOP} {arguments}");
    Running::start(sandbox.command("sh").args(["-c", &script]))
}

fn pid_in(sandbox: &Sandbox, file: &str) -> i32 {
    let read = || {
        fs::read_to_string(sandbox.path(file))
            .ok()?
            .trim()
            .parse()
            .ok()
    };
    wait_until(file, || read().is_some());
    read().unwrap()
}

#[test]
fn a_launched_program_keeps_its_output_and_status_through_many_recordings() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("watched", &[]);
    let mut top = start(
        &sandbox,
        &format!("--max-entries 1 --function 's*' {program}"),
    );
    top.wait_for(" spin\n");
    wait_until("a third recording", || {
        !sandbox
            .shell("ls -d pitot-top-*/[2-9] pitot-top-*/??")
            .stdout
            .is_empty()
    });
    assert!(sandbox.shell("ls pitot-top-*").stdout.lines().count() <= 1);
    fs::write(sandbox.path("next"), "").unwrap();
    top.wait_for(" second_phase\n");
    fs::write(sandbox.path("end"), "").unwrap();
    let ran = top.wait().exits(7).says("./watched\ncpu-clock: ");
    assert!(ran.stdout.ends_with("the last line\n") && !ran.stderr.contains('\x1b'));
    assert!(!has_scratch(&sandbox));
}

#[test]
fn children_that_end_between_two_recordings_do_not_end_the_view() {
    let sandbox = sandbox!(User::Unprivileged);
    let script =
        "while [ ! -e end ]; do head -c 3000000 /dev/zero | md5sum > /dev/null; done; exit 7";
    let mut top = start(&sandbox, &format!("--max-entries 1 sh -c '{script}'"));
    wait_until("an eleventh recording", || {
        sandbox.shell("ls -d pitot-top-*/??").status == 0
    });
    fs::write(sandbox.path("end"), "").unwrap();
    assert!(!top.wait().exits(7).stderr.contains("error: "));
}

#[test]
fn a_watched_process_runs_on_and_failures_are_the_recorders() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = Running::start(&mut sandbox.command(sandbox.build("watched", &[])));
    program.wait_for("hello");
    let mut top = start(&sandbox, &format!("--by thread -p {}", program.pid()));
    top.wait_for(&format!("{}  a\\u{{1b}}[2Jb\n", program.pid()));
    top.signal(Signal::SIGTERM);
    assert_eq!(top.wait().ok().stderr, "");
    let timed = start(&sandbox, &format!("--duration 10ms -p {}", program.pid())).wait();
    timed.ok().prints("Total  Samples");
    assert!(is_alive(program.pid()) && !has_scratch(&sandbox));

    start(&sandbox, "./absent")
        .wait()
        .exits(127)
        .says("cannot run `./absent`");
    let ran = start(&sandbox, "-e no-such-event true").wait().exits(125);
    assert!(!ran.says("no-such-event").stderr.contains("Samples"));
    assert!(!has_scratch(&sandbox));
}

/// A shell in a tmux server of its own.
struct Terminal<'a>(&'a Sandbox);

impl<'a> Terminal<'a> {
    /// dash leaves the terminal's modes as a job has left them, where bash would mend them.
    fn open(sandbox: &'a Sandbox) -> Self {
        let (terminal, shell) = (Self(sandbox), "TMPDIR=$PWD PS1='prompt> ' exec dash -i");
        terminal
            .tmux(&["new-session", "-d", "-x", "100", "-y", "24", shell])
            .ok();
        terminal.expect("prompt>");
        terminal.enter("stty -g > modes; echo before-top");
        terminal.expect("\nbefore-top\nprompt>");
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> Ran {
        let mut tmux = self.0.command("tmux");
        tmux.env("SHELL", "/bin/sh").env_remove("TMUX");
        Ran::of(
            tmux.args(["-u", "-f", "/dev/null", "-S", "socket"])
                .args(arguments),
        )
    }

    fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat()).ok();
    }

    fn enter(&self, line: &str) {
        self.press(&["-l", &format!("{line}\n")]);
    }

    #[track_caller]
    fn expect_that(&self, what: &str, is_so: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]).ok().stdout;
            if is_so(&screen) {
                return screen;
            }
            assert!(start.elapsed() < PATIENCE, "no {what:?} in:\n{screen}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    fn expect(&self, text: &str) -> String {
        self.expect_that(text, |screen| screen.contains(text))
    }

    /// The shell's own screen is back, with its cursor, its wrapping and its modes.
    #[track_caller]
    fn expect_restored(&self) {
        let flags = "#{alternate_on}#{cursor_flag}#{wrap_flag}";
        wait_until("the shell's screen", || {
            self.tmux(&["display", "-p", flags]).stdout == "011\n"
        });
        let tty = self.tmux(&["display", "-p", "#{pane_tty}"]).stdout;
        let compare = format!("stty -g -F {} | cmp - modes", tty.trim());
        wait_until("the shell's modes", || self.0.shell(&compare).status == 0);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        // It ends the program too.
        let _ = fs::write(self.0.path("next"), "");
        let _ = fs::write(self.0.path("end"), "");
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn keys_lead_to_callers_and_leaving_gives_back_the_terminal_and_the_output() {
    let sandbox = sandbox!(User::Unprivileged);
    let (program, terminal) = (sandbox.build("watched", &[]), Terminal::open(&sandbox));
    terminal.enter(&format!("{TOP} {program}; echo status $?"));
    let screen = terminal.expect(" spin\n");
    assert!(
        screen.starts_with("./watched\ncpu-clock: ") && !screen.contains("hello"),
        "{screen}"
    );
    terminal.press(&["/spin", "Enter", "Enter"]);
    terminal.expect_that("its caller", |it| {
        it.contains("Callers of spin\n") && it.contains(" first_phase\n")
    });
    terminal.press(&["Enter"]);
    terminal.expect_that("theirs", |it| {
        it.contains("spin <- first_phase\n") && it.contains(" main\n")
    });
    terminal.press(&["Tab", "Tab"]);
    terminal.expect("a\\u{1b}[2Jb\n");
    terminal.press(&["o"]);
    terminal.expect("The program's output\nhello from a terminal\n");
    terminal
        .tmux(&["resize-window", "-x", "60", "-y", "10"])
        .ok();
    terminal.expect_that("the footer", |it| {
        it.lines().nth(9).is_some_and(|it| it.ends_with("q quit"))
    });
    terminal
        .tmux(&["resize-window", "-x", "100", "-y", "24"])
        .ok();

    terminal.press(&["q"]);
    terminal.expect("hello from a terminal\nnote: waiting for the program to end");
    terminal.expect_restored();
    fs::write(sandbox.path("next"), "").unwrap();
    fs::write(sandbox.path("end"), "").unwrap();
    terminal.expect("the last line\nstatus 7\n");
    assert!(!has_scratch(&sandbox));
}

#[test]
#[ignore = "needs tmux"]
fn the_screen_takes_neither_a_programs_keys_nor_its_pipes_output() {
    let sandbox = sandbox!(User::Unprivileged);
    let terminal = Terminal::open(&sandbox);
    terminal.enter(&format!(
        "{TOP} sh -c 'read secret < /dev/tty'; echo status $?"
    ));
    terminal.expect_that("a refusal", |it| {
        it.contains("No such device") && it.contains("\nstatus 2\n")
    });
    terminal.enter(&format!("clear; {TOP} sh -c 'sleep 0.2; echo $((6 * 7)); sleep 0.1' | sed s/^/answer=/ > /dev/tty; echo status $?"));
    terminal.expect("\nstatus 0\n");
    terminal
        .tmux(&["capture-pane", "-p", "-S", "-"])
        .prints("answer=42\n");
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_is_restored_however_top_ends() {
    let sandbox = sandbox!();
    let (program, terminal) = (sandbox.build("watched", &[]), Terminal::open(&sandbox));
    let launch = || {
        let _ = fs::remove_file(sandbox.path("pid"));
        terminal.enter(&format!(
            "clear; sh -c 'echo $$ > top; exec {TOP} {program}'"
        ));
        terminal.expect(" spin\n");
        (
            Pid::from_raw(pid_in(&sandbox, "top")),
            pid_in(&sandbox, "pid"),
        )
    };
    let expect_status = |status: u8| {
        terminal.expect_restored();
        terminal.enter("echo status $?");
        terminal.expect(&format!("status {status}\n"));
        assert!(!has_scratch(&sandbox));
    };

    launch();
    terminal.press(&["C-z"]);
    terminal.expect("Stopped");
    terminal.expect_restored();
    terminal.enter("bg; sleep 0.2; jobs");
    terminal.expect("Running");
    terminal.enter("fg");
    terminal.expect("q quit");
    terminal.press(&["C-c"]);
    expect_status(130);

    kill(launch().0, Signal::SIGTERM).unwrap();
    expect_status(143);

    let (top, program) = launch();
    kill(top, Signal::SIGKILL).unwrap();
    terminal.expect_restored();
    wait_until("the recording to be removed", || !has_scratch(&sandbox));
    assert!(is_alive(program));
    fs::write(sandbox.path("next"), "").unwrap();
    fs::write(sandbox.path("end"), "").unwrap();
    terminal.expect("the last line\n");
}
