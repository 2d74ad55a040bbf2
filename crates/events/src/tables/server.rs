//! Event tables on a web server. curl does the talking, because it knows a site's proxies and
//! certificates, and so that the profiler itself links no network client.

use std::io::{self, Cursor, Read};
use std::process::{Command, Stdio};

use super::store::{MAX_TABLE_BYTES, TableStore};

const STATUS_DIGITS: usize = 3;

pub struct TableServer {
    top: String,
}

impl TableServer {
    pub fn at(url: &str) -> Self {
        Self {
            top: url.trim_end_matches('/').to_owned(),
        }
    }

    fn get(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        let mut curl = Command::new("curl")
            .args([
                "--disable",
                "--silent",
                "--show-error",
                "--globoff",
                "--location",
            ])
            .args(["--proto", "=http,https", "--write-out", "%{http_code}"])
            .args([
                "--connect-timeout",
                "20",
                "--speed-limit",
                "100",
                "--speed-time",
                "30",
            ])
            .args(["--url", &self.locate(path).replace(' ', "%20")])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| {
                io::Error::other(format!(
                    "downloading needs curl, which does not run: {error}"
                ))
            })?;
        let mut body = Vec::new();
        if let Some(stdout) = curl.stdout.take() {
            // Closing the pipe ends a download that is too long.
            stdout.take(MAX_TABLE_BYTES + 1).read_to_end(&mut body)?;
        }
        let ended = curl.wait_with_output()?;
        if body.len() as u64 > MAX_TABLE_BYTES {
            return Err(io::Error::other(format!(
                "it is larger than {} MiB",
                MAX_TABLE_BYTES >> 20
            )));
        } else if !ended.status.success() {
            return Err(io::Error::other(
                String::from_utf8_lossy(&ended.stderr).trim().to_owned(),
            ));
        }
        let status = body.split_off(body.len().saturating_sub(STATUS_DIGITS));
        match &*String::from_utf8_lossy(&status) {
            "200" => Ok(Some(body)),
            "404" => Ok(None),
            status => Err(io::Error::other(format!(
                "the server answered with HTTP status {status}"
            ))),
        }
    }
}

impl TableStore for TableServer {
    fn open(&self, path: &str) -> io::Result<Option<Box<dyn Read>>> {
        Ok(self.get(path)?.map(|body| Box::new(Cursor::new(body)) as _))
    }

    /// The ends of the links in the directory's index page.
    fn list(&self, directory: &str) -> io::Result<Vec<String>> {
        let page = self.get(directory)?.unwrap_or_default();
        let page = String::from_utf8_lossy(&page);
        let name = |link: &str| {
            let target = link
                .trim_start_matches(['"', '\''])
                .split(['"', '\'', '?', '>'])
                .next()?;
            Some(target.rsplit('/').next()?.to_owned())
        };
        let mut names: Vec<String> = page.split("href=").skip(1).filter_map(name).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    fn locate(&self, path: &str) -> String {
        format!("{}/{path}", self.top)
    }
}
