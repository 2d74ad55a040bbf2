//! The recorder's end of the control socket.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use crossbeam_channel::Sender;
use nix::sys::socket::sockopt::PeerCredentials;
use nix::sys::socket::{Shutdown, getsockopt, shutdown};
use nix::unistd::Uid;

use super::call::{Call, reply};
use super::protocol::{
    MAX_LINE_BYTES, NOT_THE_OWNER, Reply, SOCKET_VARIABLE, address, socket_name,
};
use crate::message::Message;
use crate::sys::thread::ask_for_prompt_wakeups;

/// A client writes its request as soon as it has connected.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);

/// Stops listening when it is dropped.
pub(crate) struct Server {
    listener: UnixListener,
    name: String,
}

impl Server {
    pub fn start(result: Option<PathBuf>, messages: Sender<Message>) -> io::Result<Self> {
        let name = socket_name(std::process::id());
        let listener = UnixListener::bind_addr(&address(&name)?)?;
        let accepting = listener.try_clone()?;
        // JSON holds only Unicode.
        let result = result.map(|path| PathBuf::from(&*path.to_string_lossy()));
        thread::Builder::new()
            .name("pitot-control".into())
            .spawn(move || {
                ask_for_prompt_wakeups();
                for stream in accepting.incoming() {
                    match stream {
                        Ok(stream) => drop(
                            receive(stream, &result)
                                .map(|call| messages.send(Message::Control(call))),
                        ),
                        // That is, shut down.
                        Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
                        Err(_) => thread::sleep(Duration::from_millis(50)),
                    }
                }
            })?;
        Ok(Self { listener, name })
    }

    pub fn environment(&self) -> (OsString, OsString) {
        (SOCKET_VARIABLE.into(), self.name.as_str().into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = shutdown(self.listener.as_raw_fd(), Shutdown::Both);
    }
}

fn receive(stream: UnixStream, result: &Option<PathBuf>) -> Option<Call> {
    let refuse = |why: &str| {
        reply(
            &stream,
            &Reply {
                result: None,
                outcome: Err(why.into()),
            },
        )
    };
    let peer = Uid::from_raw(getsockopt(&stream, PeerCredentials).ok()?.uid());
    if !peer.is_root() && peer != Uid::effective() {
        refuse(NOT_THE_OWNER);
        return None;
    }
    let mut line = Vec::new();
    stream.set_read_timeout(Some(REQUEST_TIMEOUT)).ok()?;
    BufReader::new((&stream).take(MAX_LINE_BYTES))
        .read_until(b'\n', &mut line)
        .ok()?;
    let Ok(request) = serde_json::from_slice(&line) else {
        refuse("the recorder does not know this request; it may be another version of pitot");
        return None;
    };
    Some(Call {
        request,
        stream,
        result: result.clone(),
    })
}
