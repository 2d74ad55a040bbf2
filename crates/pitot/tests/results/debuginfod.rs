//! `pitot resolve` against debuginfod servers of the test's own, on the loopback address.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use pitot_testing::{Ran, Sandbox, sandbox};

use super::files;
use super::resolve::{is_named, of_program, record, strip};

#[derive(Clone)]
enum Answer {
    File(Vec<u8>),
    /// The connection closes before the promised length.
    Half(Vec<u8>),
    /// With no length stated.
    Endless,
    Silence,
    Status(u16),
}

struct Server {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Any other path is not found. It lasts as long as the test process.
    fn start(site: Vec<(String, Answer)>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
                let found = site.iter().find(|(path, _)| head.contains(path));
                log.lock().unwrap().push(head);
                let mut send = |status, length: usize, body: &[u8]| {
                    write!(
                        stream,
                        "HTTP/1.1 {status} \r\nContent-Length: {length}\r\n\r\n"
                    )?;
                    stream.write_all(body)
                };
                // pitot hangs up on an answer that it does not want.
                let _ = match found.map_or(&Answer::Status(404), |(_, answer)| answer) {
                    Answer::File(bytes) => send(200, bytes.len(), bytes),
                    Answer::Half(bytes) => send(200, bytes.len(), &bytes[..bytes.len() / 2]),
                    Answer::Status(status) => send(*status, 0, b""),
                    Answer::Silence => stream.read(&mut [0]).map(drop),
                    Answer::Endless => {
                        let mut endless = b"HTTP/1.0 200 \r\n\r\n".chain(std::io::repeat(0));
                        std::io::copy(&mut endless, &mut stream).map(drop)
                    }
                };
            }
        });
        Self { url, requests }
    }

    fn requests_for(&self, path: &str) -> Vec<String> {
        let requests = self.requests.lock().unwrap();
        Vec::from_iter(requests.iter().filter(|head| head.contains(path)).cloned())
    }
}

fn with_servers(sandbox: &Sandbox, urls: &str, line: &str) -> Ran {
    sandbox.shell(&format!(
        "unset ${{!DEBUGINFOD*}}; export no_proxy='*' DEBUGINFOD_CACHE_PATH=$PWD/cache DEBUGINFOD_URLS='{urls}'; {line}"
    ))
}

/// Gives the program's build id.
fn recorded(sandbox: &Sandbox) -> String {
    record(sandbox, &["-o", "r"]);
    let json = sandbox.json(&["resolve", "r"]);
    of_program(&json)["build_id"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs curl"]
fn a_file_is_fetched_once_into_the_shared_cache_and_only_by_resolve() {
    let sandbox = sandbox!();
    strip(&sandbox, &[]);
    let id = recorded(&sandbox);
    let debug = fs::read(sandbox.path("desk/a/b/x.dbg")).unwrap();
    let path = format!("GET /buildid/{id}/debuginfo ");
    let empty = Server::start(Vec::new());
    let server = Server::start(vec![(path.clone(), Answer::File(debug.clone()))]);
    let urls = format!(
        "{} {}/",
        empty.url,
        server.url.replace("//", "//me:S3CRET@")
    );

    let quiet = "set -e; $PITOT record -o s --debug-dir . true; $PITOT report r; $PITOT resolve r --offline";
    with_servers(&sandbox, &urls, quiet).ok();
    let signed = format!("ima:enforcing {urls}");
    with_servers(&sandbox, &signed, "$PITOT resolve r")
        .ok()
        .says("IMA");
    assert_eq!(
        [&empty, &server].map(|it| it.requests_for("").len()),
        [0, 0]
    );

    let line = "cp -r r copy; echo 'X-Team: a' > headers; DEBUGINFOD_HEADERS_FILE=headers $PITOT resolve r";
    let ran = with_servers(&sandbox, &urls, line)
        .ok()
        .says("for the debuginfo of late");
    assert!(!ran.stderr.contains("S3CRET"), "{}", ran.stderr);
    assert!(is_named(&sandbox, "r"));
    let cached = files(&sandbox.path("cache"));
    assert_eq!(Vec::from_iter(cached), [(format!("{id}/debuginfo"), debug)]);
    with_servers(&sandbox, &urls, "$PITOT resolve copy").ok();
    assert!(is_named(&sandbox, "copy"));
    let requests = server.requests_for(&path);
    assert!(
        requests.len() == 1 && requests[0].contains("X-Team: a"),
        "{requests:?}"
    );
}

#[test]
#[ignore = "needs curl"]
fn a_bad_answer_is_named_and_reaches_neither_the_cache_nor_the_result() {
    let sandbox = sandbox!();
    strip(&sandbox, &[]);
    let id = recorded(&sandbox);
    let before = files(&sandbox.path("r"));
    let debug = fs::read(sandbox.path("desk/a/b/x.dbg")).unwrap();
    sandbox.build("late", &["-Wl,--build-id", "-O1"]);
    let other = fs::read(sandbox.path("late")).unwrap();
    for (answer, variable, option, cause) in [
        (
            Answer::File(other),
            "",
            "",
            "no ELF file with that build id",
        ),
        (Answer::Half(debug.clone()), "", "", "curl: (18)"),
        (Answer::Status(503), "", "", "503"),
        (
            Answer::File(debug),
            "DEBUGINFOD_MAXSIZE=1000",
            "",
            "larger than 1.0 kB",
        ),
        (
            Answer::Endless,
            "DEBUGINFOD_MAXSIZE=1000000",
            "",
            "larger than 1.0 MB",
        ),
        (Answer::Silence, "DEBUGINFOD_MAXTIME=1", "", "took too long"),
        (
            Answer::Silence,
            "",
            "--time-limit 300ms",
            "raise --time-limit",
        ),
    ] {
        let server = Server::start(vec![(id.clone(), answer)]);
        let line = format!("{variable} $PITOT resolve r {option}");
        let ran = with_servers(&sandbox, &server.url, &line).ok();
        ran.says("cannot get the debuginfo of late").says(cause);
        assert!(files(&sandbox.path("cache")).is_empty(), "{cause}");
        assert_eq!(files(&sandbox.path("r")), before, "{cause}");
    }
}
