//! One request and one reply on a connection. A stranger can make it hold little, and not for long.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

/// Browsers send every cookie that any server on localhost has set.
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 100;
/// For a whole head, and for each further read or write.
const PATIENCE: Duration = Duration::from_secs(20);
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    pub hosts: Vec<String>,
    body_bytes: usize,
}

pub(super) enum Refusal {
    /// The other end has gone, or says nothing.
    Silence,
    Status(&'static str, &'static str),
}

impl From<io::Error> for Refusal {
    fn from(_: io::Error) -> Self {
        Self::Silence
    }
}

pub(super) struct Reply {
    status: &'static str,
    header: String,
    body: Vec<u8>,
}

impl Reply {
    pub fn ok(kind: &str, body: Vec<u8>) -> Self {
        Self {
            status: "200 OK",
            header: format!("Content-Type: {kind}"),
            body,
        }
    }

    pub fn text(status: &'static str, text: &str) -> Self {
        Self {
            status,
            ..Self::ok("text/plain; charset=utf-8", format!("{text}\n").into())
        }
    }

    pub fn redirect(location: &str) -> Self {
        Self {
            status: "303 See Other",
            header: format!("Location: {location}"),
            body: Vec::new(),
        }
    }
}

pub(super) struct Connection {
    stream: TcpStream,
    /// What has been read and not yet used.
    received: Vec<u8>,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        Self {
            stream,
            received: Vec::new(),
        }
    }

    pub fn read_head(&mut self) -> Result<Request, Refusal> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if self.receive(deadline)? == 0 {
                return Err(Refusal::Silence);
            }
            if let Some((request, length)) = parse(&self.received)? {
                self.received.drain(..length);
                return Ok(request);
            }
            if self.received.len() > MAX_HEAD_BYTES {
                let why =
                    "the request's headers are over the limit of 64 KiB; clear localhost's cookies";
                return Err(Refusal::Status("431 Request Header Fields Too Large", why));
            }
        }
    }

    pub fn read_body(&mut self, request: &Request, largest: usize) -> Result<Vec<u8>, Refusal> {
        if request.body_bytes > largest {
            let why = "the request is larger than any that the page makes";
            return Err(Refusal::Status("413 Content Too Large", why));
        }
        while self.received.len() < request.body_bytes {
            if self.receive(Instant::now() + PATIENCE)? == 0 {
                return Err(Refusal::Silence);
            }
        }
        self.received.truncate(request.body_bytes);
        Ok(std::mem::take(&mut self.received))
    }

    pub fn send(
        mut self,
        Reply {
            status,
            header,
            body,
        }: &Reply,
    ) {
        let head = format!(
            "HTTP/1.1 {status}\r\n{header}\r\nContent-Length: {}\r\nConnection: close\r\n\
             Cache-Control: no-store\r\nReferrer-Policy: no-referrer\r\nX-Content-Type-Options: nosniff\r\n\
             X-Frame-Options: DENY\r\nCross-Origin-Resource-Policy: same-origin\r\n\r\n",
            body.len()
        );
        let sent = (self.stream.set_write_timeout(Some(PATIENCE)))
            .and_then(|()| self.stream.set_nodelay(true))
            .and_then(|()| self.stream.write_all(head.as_bytes()))
            .and_then(|()| self.stream.write_all(body))
            .and_then(|()| self.stream.shutdown(Shutdown::Write));
        // To close with something unread resets the connection, and the reply may be lost.
        let deadline = Instant::now() + LINGER;
        while sent.is_ok() && self.receive(deadline).is_ok_and(|bytes| bytes > 0) {
            self.received.clear();
        }
    }

    fn receive(&mut self, deadline: Instant) -> io::Result<usize> {
        // A timeout of zero is an error, which is what is wanted.
        let left = deadline.saturating_duration_since(Instant::now());
        self.stream.set_read_timeout(Some(left))?;
        let mut buffer = [0; 16 << 10];
        let bytes = self.stream.read(&mut buffer)?;
        self.received.extend(&buffer[..bytes]);
        Ok(bytes)
    }
}

/// With the length of the head. Absent until all of that has come.
fn parse(bytes: &[u8]) -> Result<Option<(Request, usize)>, Refusal> {
    const MALFORMED: Refusal =
        Refusal::Status("400 Bad Request", "that is not a request in plain HTTP");
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(length) = head.parse(bytes).map_err(|_| MALFORMED)? else {
        return Ok(None);
    };
    let values = |name: &'static str| {
        (head.headers.iter())
            .filter(move |header| header.name.eq_ignore_ascii_case(name))
            .map(|header| String::from_utf8_lossy(header.value).into_owned())
    };
    let target = head.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let body_bytes = values("content-length")
        .next()
        .map_or(Ok(0), |text| text.parse());
    let request = Request {
        method: head.method.unwrap_or_default().into(),
        path: path.into(),
        query: query.into(),
        hosts: values("host").collect(),
        body_bytes: body_bytes.map_err(|_| MALFORMED)?,
    };
    Ok(Some((request, length)))
}
