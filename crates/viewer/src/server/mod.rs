//! Serves the page and its answers to this machine's browser, and to nobody else.

mod guard;
mod http;

use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::Deref;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use pitot_analysis::{Overview, QueryError};

use self::guard::{Guard, Pass};
use self::http::{Connection, Refusal, Reply};
use crate::{Subject, Viewer, page};

/// Each has a thread. A browser opens six.
const MAX_CONNECTIONS: usize = 64;
/// While there are no descriptors or threads to be had.
const PAUSE: Duration = Duration::from_millis(20);
/// With fewer, the index would take one from the browser before its first paint.
const MIN_CPUS_TO_INDEX_AT_ONCE: usize = 4;

type Loaded<'a> = Result<Viewer<'a>, QueryError>;

pub struct Server {
    listener: TcpListener,
    port: u16,
    guard: Guard,
}

impl Server {
    /// With a `port` of 0, any that is free.
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        Ok(Self {
            port: listener.local_addr()?.port(),
            listener,
            guard: Guard::new(page::secret()?, page::secret()?),
        })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> String {
        format!(
            "http://127.0.0.1:{}/?token={}",
            self.port,
            self.guard.token()
        )
    }

    /// Leads to [`Self::url`] once. It is for a browser's command line, which all users can read.
    pub fn url_for_one_visit(&self) -> String {
        format!(
            "http://127.0.0.1:{}/?token={}",
            self.port,
            self.guard.ticket()
        )
    }

    /// Until the process is ended. The browser starts and gets the page while the result loads.
    pub fn serve(&self, subject: Subject, on_load: impl FnOnce(&Overview) + Send) {
        let open = &AtomicUsize::new(0);
        let viewer =
            &LazyLock::new(|| Viewer::open(subject).inspect(|own| on_load(own.overview())));
        let prepare = || {
            let cpus = thread::available_parallelism().map_or(1, usize::from);
            if let Ok(viewer) = &**viewer {
                viewer.stacks();
                (cpus >= MIN_CPUS_TO_INDEX_AT_ONCE).then(|| viewer.index());
            }
        };
        thread::scope(|scope| {
            // If there is no thread for this, the first question that needs a part makes it.
            let _ = thread::Builder::new().spawn_scoped(scope, prepare);
            loop {
                let accepted =
                    (open.load(Relaxed) < MAX_CONNECTIONS).then(|| self.listener.accept());
                let Some(Ok((stream, _))) = accepted else {
                    thread::sleep(PAUSE);
                    continue;
                };
                open.fetch_add(1, Relaxed);
                let converse = move || {
                    self.converse(stream, viewer);
                    open.fetch_sub(1, Relaxed);
                };
                if thread::Builder::new()
                    .spawn_scoped(scope, converse)
                    .is_err()
                {
                    open.fetch_sub(1, Relaxed);
                }
            }
        });
    }

    fn converse<'a>(&self, stream: TcpStream, viewer: &impl Deref<Target = Loaded<'a>>) {
        let mut connection = Connection::new(stream);
        match self.reply(&mut connection, viewer) {
            Ok(reply) => connection.send(&reply),
            Err(Refusal::Silence) => {}
            Err(Refusal::Status(status, why)) => connection.send(&Reply::text(status, why)),
        }
    }

    fn reply<'a>(
        &self,
        connection: &mut Connection,
        viewer: &impl Deref<Target = Loaded<'a>>,
    ) -> Result<Reply, Refusal> {
        let request = connection.read_head()?;
        if self.guard.admit(&request)? == Pass::Ticket {
            return Ok(Reply::redirect(&format!("/?token={}", self.guard.token())));
        }
        let missing = Refusal::Status("404 Not Found", "the viewer has no such page or answer");
        match (
            request.method.as_str(),
            request.path.strip_prefix("/answer/"),
        ) {
            ("GET", None) if request.path == "/" => {
                let mut html = Vec::new();
                page::write(&[], &mut html)?;
                Ok(Reply::ok("text/html; charset=utf-8", html))
            }
            ("GET" | "POST", Some(question)) => {
                let viewer = match &**viewer {
                    Ok(viewer) => viewer,
                    Err(error) => {
                        return Ok(Reply::text("500 Internal Server Error", &error.message));
                    }
                };
                let argument = connection.read_body(&request, viewer.max_argument(question))?;
                let answer = viewer.answer(question, &argument).ok_or(missing)?;
                Ok(Reply::ok("application/octet-stream", answer))
            }
            _ => Err(missing),
        }
    }
}
