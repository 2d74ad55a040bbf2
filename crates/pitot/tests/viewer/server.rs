//! The server's guards, tried on a server of the test's own.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use pitot_testing::{Running, Sandbox, sandbox, wait_until};

use crate::results;

pub struct Served {
    pub sandbox: Sandbox,
    running: Running,
    port: u16,
    token: String,
}

impl Served {
    fn start(arguments: &[&str]) -> Self {
        let sandbox = sandbox!();
        results::known(&sandbox);
        Self::of(sandbox, arguments)
    }

    /// Serves the result `known`. Its browser only notes the URL that it is given.
    pub fn of(sandbox: Sandbox, arguments: &[&str]) -> Self {
        let script = r#"printf '#!/bin/sh\necho "$1" >url.new; mv url.new url\n' >browser"#;
        sandbox.shell(script).ok();
        fs::set_permissions(sandbox.path("browser"), Permissions::from_mode(0o755)).unwrap();
        let mut command = sandbox.pitot_command(&[&["view", "known"], arguments].concat());
        let running = Running::start(command.env("BROWSER", sandbox.path("browser")));
        running.wait_for("Ctrl-C");
        let url = running.stdout();
        let rest = url.strip_prefix("http://127.0.0.1:").unwrap();
        let (port, token) = rest.trim_end().split_once("/?token=").unwrap();
        Self {
            port: port.parse().unwrap(),
            token: token.into(),
            sandbox,
            running,
        }
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(("127.0.0.1", self.port)).unwrap()
    }

    /// `TOKEN` in the request stands for the right one.
    fn send(&self, request: &str, body: &[u8]) -> (u16, String) {
        let (mut stream, mut reply) = (self.connect(), Vec::new());
        stream
            .write_all(&[request.replace("TOKEN", &self.token).as_bytes(), body].concat())
            .unwrap();
        stream.read_to_end(&mut reply).unwrap();
        let reply = String::from_utf8_lossy(&reply).into_owned();
        (reply[9..12].parse().unwrap(), reply)
    }

    fn get(&self, target: &str) -> (u16, String) {
        self.send(
            &format!("GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n"),
            b"",
        )
    }

    pub fn ask(&self, question: &str, body: &[u8]) -> (u16, String) {
        let head = format!("Host: localhost\r\nContent-Length: {}", body.len());
        self.send(
            &format!("POST /answer/{question}?token=TOKEN HTTP/1.1\r\n{head}\r\n\r\n"),
            body,
        )
    }
}

#[test]
fn it_listens_on_loopback_alone() {
    let served = Served::start(&["--no-open"]);
    let tables = ["tcp", "tcp6"]
        .map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
    let port = format!(":{:04X}", served.port);
    let listening = Vec::from_iter(tables.iter().flat_map(|table| table.lines()).filter_map(
        |line| {
            let fields = Vec::from_iter(line.split_whitespace());
            fields[1].strip_suffix(&port).filter(|_| fields[3] == "0A")
        },
    ));
    assert_eq!(listening, ["0100007F"]);
}

#[test]
fn nothing_is_served_without_the_token() {
    let served = Served::start(&["--no-open"]);
    let other = Served::start(&["--no-open"]).token;
    assert_eq!(served.token.len(), 32);
    for path in ["/", "/answer/names", "/nothing"] {
        for query in [
            "",
            "?token=",
            "?token=TOKEN0",
            "?xtoken=TOKEN",
            &format!("?token={other}"),
            &format!("?token={}", &served.token[..31]),
        ] {
            let (status, reply) = served.get(&format!("{path}{query}"));
            assert!(
                status == 403 && reply.contains("token is missing"),
                "{path}{query}: {reply}"
            );
        }
    }
    assert!(served.get("/answer/names?token=TOKEN").1.contains("solve"));
    let (_, page) = served.get("/?token=TOKEN");
    assert!(page.contains("Referrer-Policy: no-referrer") && page.contains("default-src 'none'"));
}

#[test]
fn only_a_loopback_host_is_answered_at_any_port() {
    let served = Served::start(&["--no-open"]);
    let status = |headers: &str| {
        served
            .send(&format!("GET /?token=TOKEN HTTP/1.1\r\n{headers}\r\n"), b"")
            .0
    };
    for host in [
        "localhost",
        "LOCALHOST:9000",
        "127.0.0.1:1",
        "[::1]:8080",
        "[::1]",
    ] {
        assert_eq!(status(&format!("host: {host}\r\n")), 200, "{host}");
    }
    for host in [
        "",
        "site.test",
        "localhost.site.test",
        "127.0.0.1.site.test:80",
        "localhost:80@site.test",
        "localhost\r\nHost: site.test",
    ] {
        assert_eq!(status(&format!("Host: {host}\r\n")), 403, "{host}");
    }
    assert_eq!(status(""), 403);
}

#[test]
fn no_path_names_a_file() {
    let served = Served::start(&["--no-open"]);
    let private = served.sandbox.path("private");
    fs::write(&private, "not for the page").unwrap();
    let private = private.to_str().unwrap();
    for path in [
        private,
        "/private",
        "/../private",
        "/answer/../private",
        "/answer/%2e%2e/private",
        "/known/part-0/manifest.json",
    ] {
        assert_eq!(served.get(&format!("{path}?token=TOKEN")).0, 404, "{path}");
    }
    assert_eq!(
        served.ask("listing", format!("{private:?}").as_bytes()).0,
        404
    );
    let listings = (0..12).map(|id| served.ask("listing", id.to_string().as_bytes()).1);
    assert!(String::from_iter(listings).contains("statement_5"));
}

#[test]
fn bad_requests_are_refused_and_the_server_goes_on() {
    let mut served = Served::start(&["--no-open", "--baseline", "before"]);
    let _silent = [(); 8].map(|()| served.connect());
    assert_eq!(served.send("\x16\x03\x01 not HTTP\r\n\r\n", b"").0, 400);
    assert_eq!(
        served
            .send("GET / HTTP/1.1\r\nCookie: ", &[b'a'; 100_000])
            .0,
        431
    );
    let post = "POST /answer/weights?token=TOKEN HTTP/1.1\r\nHost: localhost\r\nContent-Length:";
    assert_eq!(
        served
            .send(&format!("{post} 99999999999999\r\n\r\n"), b"")
            .0,
        413
    );
    assert_eq!(served.send(&format!("{post} -1\r\n\r\n"), b"").0, 400);
    // The number of ranges and their ends, the tracks' and the cells' groups, and the bins.
    let most = [[0xff; 9].as_slice(), &[1]].concat();
    assert_eq!(
        served
            .ask("timeline", &[&[1, 0, 9, 0, 0], &most[..]].concat())
            .0,
        404
    );
    assert_eq!(served.ask("timeline", &[1, 0, 9, 0, 0, 0]).0, 404);
    assert_eq!(served.ask("timeline", &[1, 9, 0, 1, 0, 1, 200, 1]).0, 200);
    assert_eq!(
        served.ask("weights", &[&[1, 0, 9], &most[..]].concat()).0,
        404
    );
    assert_eq!(served.ask("weights", &[&most[..], &[0, 9]].concat()).0, 404);
    assert_eq!(
        served.ask("comparison", br#"{"event":7,"kind":"self"}"#).0,
        404
    );
    let (_, reply) = served.ask("ranges", br#"{"threads":[7]}"#);
    assert!(
        reply.contains("a thread that is not in this result"),
        "{reply}"
    );
    assert_eq!(served.get("/?token=TOKEN").0, 200);
    assert!(!served.running.has_ended() && !served.running.stderr().contains("panicked"));
}

#[test]
fn the_url_on_the_browsers_command_line_works_once() {
    let served = Served::start(&[]);
    wait_until("the browser", || served.sandbox.path("url").exists());
    let url = fs::read_to_string(served.sandbox.path("url")).unwrap();
    let target = url
        .trim_end()
        .strip_prefix(&format!("http://127.0.0.1:{}", served.port))
        .unwrap();
    assert!(!target.contains(&served.token));
    let (status, reply) = served.get(target);
    assert!(status == 303 && reply.contains(&format!("Location: /?token={}", served.token)));
    assert_eq!(served.get(target).0, 403);
}

#[test]
fn failures_name_their_cause_and_print_no_url() {
    let served = Served::start(&["--no-open"]);
    for (arguments, cause) in [
        (
            ["--port", &*served.port.to_string()],
            "choose another with --port",
        ),
        (["--event", "cycels"], "it has cycles, instructions"),
        (["--baseline", "missing"], "missing"),
        (["--source-dir", "sim.c"], "not a directory"),
    ] {
        let ran = served
            .sandbox
            .pitot(&[&["view", "known", "--no-open"], &arguments[..]].concat());
        assert_eq!(ran.exits(1).says(cause).stdout, "");
    }
}

#[test]
fn the_kernel_and_a_runtimes_tiers_have_colours_of_their_own() {
    let sandbox = sandbox!();
    pitot_synthetic::NewPart::only_run(&sandbox.path("known"), &["cycles"], |run| {
        run.add("main;[interpreted]!serve;[c2]!parse;[kernel]!fault", 1);
    });
    let (_, names) = Served::of(sandbox, &["--no-open"]).ask("names", b"");
    let kinds = r#""kinds":[null,"Java, interpreted","Java, optimised","kernel"]"#;
    assert!(names.contains(kinds), "{names}");
}

#[test]
fn a_filter_that_does_not_fit_is_refused_before_any_url() {
    let sandbox = sandbox!();
    results::known(&sandbox);
    for (flag, why) in [("--since", "neither a time"), ("--event", "has no event")] {
        let ran = sandbox.pitot(&["view", "known", "--no-open", flag, "nothing"]);
        assert_eq!(ran.exits(1).says(why).stdout, "");
    }
}
