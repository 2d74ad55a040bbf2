//! Downloads files by build id into the cache that all debuginfod clients share. curl does the
//! talking, because it knows a site's proxies and certificates.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use pitot_report::{message, numbers};
use pitot_result::{Diagnostic, diagnostic};

use crate::search::open_build;

const DEFAULT_STALL_SECONDS: u64 = 30;
const DEFAULT_MAX_BYTES: u64 = 4 << 30;
const MIN_BYTES_PER_SECOND: &str = "1000";
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

/// curl's exit statuses.
const NO_CONNECTION: [i32; 7] = [1, 3, 5, 6, 7, 35, 60];
const HTTP_ERROR: i32 = 22;
const TIMED_OUT: i32 = 28;
const NO_SUCH_FILE: i32 = 37;
const TOO_LARGE: i32 = 63;

enum Failure {
    Absent,
    TooLarge,
    TimedOut,
    /// The server may do better with the next file.
    OfFile(String),
    OfServer(String),
    /// No server can help.
    Here(String, &'static str),
}

pub(crate) struct Client {
    /// Those that are still worth asking.
    servers: Vec<String>,
    /// Of the time for all downloads.
    time_left: Duration,
    /// These three are for one file, and 0 is no limit.
    stall_seconds: u64,
    max_seconds: u64,
    max_bytes: u64,
    pub warnings: Vec<Diagnostic>,
}

impl Client {
    /// `None` unless `DEBUGINFOD_URLS` names a server.
    pub fn from_environment(time_limit: Duration) -> Option<Self> {
        let urls = env::var_os("DEBUGINFOD_URLS")?;
        let urls = urls.to_string_lossy();
        urls.split_whitespace().next()?;
        let mut warnings = Vec::new();
        let mut number = |name: &str, default: u64| {
            let text = env::var(name).unwrap_or_default();
            let number = text.trim().parse::<i64>();
            if number.is_err() && !text.is_empty() {
                let warning = diagnostic!(OptionIgnored, "{name} cannot be `{text}`", name, text);
                warnings.push(warning.with_help("set it to a whole number"));
            }
            number.map_or(default, |number| number.max(0) as u64)
        };
        let mut client = Self {
            servers: Vec::new(),
            time_left: time_limit,
            stall_seconds: number("DEBUGINFOD_TIMEOUT", DEFAULT_STALL_SECONDS),
            max_seconds: number("DEBUGINFOD_MAXTIME", 0),
            max_bytes: number("DEBUGINFOD_MAXSIZE", DEFAULT_MAX_BYTES),
            warnings,
        };
        let mut needs_signatures = false;
        for word in urls.split_whitespace() {
            match word.strip_prefix("ima:") {
                Some(policy) => needs_signatures = policy == "enforcing",
                None if needs_signatures => client.warnings.push(
                    diagnostic!(
                        DownloadFailed,
                        "{server} is not asked, because pitot cannot check IMA signatures",
                        server = without_password(word)
                    )
                    .with_help("fetch its files with debuginfod-find, whose cache pitot reads"),
                ),
                None => client.servers.push(word.trim_end_matches('/').into()),
            }
        }
        Some(client)
    }

    /// `kind` is `debuginfo` or `executable`. Says whether the cache now has it.
    pub fn fetch(&mut self, id: &[u8], kind: &str, module: &str) -> bool {
        for server in self.servers.clone() {
            if self.servers.is_empty() {
                break;
            }
            let shown = without_password(&server);
            let what = format!("the {kind} of {module}");
            message::progress(&format!("asking {shown} for {what}"));
            let start = Instant::now();
            let outcome = self.download(&server, id, kind);
            self.time_left = self.time_left.saturating_sub(start.elapsed());
            let mut give_up = || self.servers.retain(|other| *other != server);
            let (cause, help) = match outcome {
                Ok(size) => {
                    let seconds = start.elapsed().as_secs_f64();
                    message::progress(&format!("  {} in {seconds:.1} s", numbers::bytes(size)));
                    return true;
                }
                _ if self.time_left.is_zero() => {
                    self.servers.clear();
                    (
                        "the time for all downloads is over".into(),
                        "run this again to go on, or raise --time-limit",
                    )
                }
                Err(Failure::Absent) => {
                    message::progress("  it has none");
                    continue;
                }
                Err(Failure::TooLarge) => (
                    format!("it is larger than {}", numbers::bytes(self.max_bytes)),
                    "raise DEBUGINFOD_MAXSIZE, which is in bytes",
                ),
                Err(Failure::TimedOut) => {
                    give_up();
                    (
                        "it took too long, and that server is asked no more".into(),
                        "run this again, or raise DEBUGINFOD_TIMEOUT or DEBUGINFOD_MAXTIME, which are in seconds",
                    )
                }
                Err(Failure::OfFile(cause)) => (cause, "run this again later"),
                Err(Failure::OfServer(cause)) => {
                    give_up();
                    (
                        cause,
                        "check DEBUGINFOD_URLS and the network, or give --offline",
                    )
                }
                Err(Failure::Here(cause, help)) => {
                    self.servers.clear();
                    (cause, help)
                }
            };
            let warning = diagnostic!(
                DownloadFailed,
                "cannot get {what} from {server}: {cause}",
                what,
                server = shown,
                cause
            );
            self.warnings.push(warning.with_help(help));
        }
        false
    }

    /// The file appears in the cache only once it is whole and has the right build id.
    fn download(&self, server: &str, id: &[u8], kind: &str) -> Result<u64, Failure> {
        const ELSEWHERE: &str =
            "set DEBUGINFOD_CACHE_PATH to a directory that you can write, with room to spare";
        let cache = pitot_symbols::debuginfod_cache()
            .ok_or_else(|| Failure::Here("there is no home directory".into(), ELSEWHERE))?;
        let unwritable = |error: io::Error| {
            Failure::Here(
                format!("cannot write {}: {error}", cache.display()),
                ELSEWHERE,
            )
        };
        create_private(&cache).map_err(unwritable)?;
        let mut draft = (tempfile::Builder::new().prefix(".pitot-"))
            .tempfile_in(&cache)
            .map_err(unwritable)?;
        let url = format!("{server}/buildid/{}/{kind}", hex::encode(id));
        let mut curl = self.curl(&url).spawn().map_err(|error| {
            Failure::Here(format!("curl does not run: {error}"), "install curl")
        })?;
        let copied =
            (curl.stdout.take()).map_or(Ok(0), |body| self.copy(body, draft.as_file_mut()));
        if copied.is_err() {
            // It may have ended already.
            let _ = curl.kill();
        }
        let ended = curl.wait_with_output().map_err(unwritable)?;
        let size = copied.map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => Failure::TooLarge,
            _ => unwritable(error),
        })?;
        let said = String::from_utf8_lossy(&ended.stderr);
        let said = said.lines().next().unwrap_or("curl failed").to_owned();
        match ended.status.code() {
            Some(0) => {}
            Some(HTTP_ERROR) if said.contains(" 404") => return Err(Failure::Absent),
            Some(NO_SUCH_FILE) => return Err(Failure::Absent),
            Some(TOO_LARGE) => return Err(Failure::TooLarge),
            Some(TIMED_OUT) => return Err(Failure::TimedOut),
            Some(code) if NO_CONNECTION.contains(&code) => return Err(Failure::OfServer(said)),
            _ => return Err(Failure::OfFile(said)),
        }
        if open_build(draft.path(), id).is_none() {
            return Err(Failure::OfFile(
                "its answer is no ELF file with that build id".into(),
            ));
        }
        let entry = cache.join(hex::encode(id));
        (draft
            .as_file()
            .sync_all()
            .and_then(|()| create_private(&entry)))
        .and_then(|()| draft.persist(entry.join(kind)).map_err(|it| it.error))
        .map_or_else(|error| Err(unwritable(error)), |_| Ok(size))
    }

    fn curl(&self, url: &str) -> Command {
        let mut curl = Command::new("curl");
        curl.args(["--disable", "--silent", "--show-error", "--globoff"])
            .args(["--fail", "--location", "--url", url])
            .args([
                "--proto",
                "=http,https,file",
                "--proto-redir",
                "=http,https",
            ]);
        let mut time = self.time_left;
        if self.max_seconds > 0 {
            time = time.min(Duration::from_secs(self.max_seconds));
        }
        // curl takes 0 for no limit, and refuses a huge one.
        let seconds = time.as_secs_f64().clamp(0.01, 1e6);
        curl.args(["--max-time", &format!("{seconds:.3}")]);
        if self.stall_seconds > 0 {
            let seconds = self.stall_seconds.min(1_000_000).to_string();
            curl.args(["--connect-timeout", &seconds, "--speed-time", &seconds])
                .args(["--speed-limit", MIN_BYTES_PER_SECOND]);
        }
        if self.max_bytes > 0 {
            curl.args(["--max-filesize", &self.max_bytes.to_string()]);
        }
        if let Some(file) = env::var_os("DEBUGINFOD_HEADERS_FILE").filter(|it| !it.is_empty()) {
            curl.arg("--header")
                .arg(["@".into(), file].join("".as_ref()));
        }
        curl.stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        curl
    }

    /// Past the limit it fails with `InvalidData`. curl checks only a size that the server states.
    fn copy(&self, mut body: impl Read, file: &mut File) -> io::Result<u64> {
        let (mut buffer, mut size, mut told) = (vec![0; 1 << 16], 0, Instant::now());
        loop {
            let count = match body.read(&mut buffer) {
                Ok(0) => return Ok(size),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                count => count?,
            };
            size += count as u64;
            if self.max_bytes > 0 && size > self.max_bytes {
                return Err(io::ErrorKind::InvalidData.into());
            }
            file.write_all(&buffer[..count])?;
            if told.elapsed() >= PROGRESS_INTERVAL {
                message::progress(&format!("  {} so far", numbers::bytes(size)));
                told = Instant::now();
            }
        }
    }
}

fn create_private(directory: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)
}

fn without_password(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let host_end = rest.find('/').unwrap_or(rest.len());
    match rest[..host_end].rfind('@') {
        Some(at) => format!("{scheme}***{}", &rest[at..]),
        None => url.into(),
    }
}
