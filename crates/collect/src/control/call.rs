//! A request that awaits its answer.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use super::protocol::{Reply, Request, Status};

/// A request whose sender is waiting. If it is dropped, the sender learns that collection is over.
pub(crate) struct Call {
    pub request: Request,
    pub(super) stream: UnixStream,
    pub(super) result: Option<PathBuf>,
}

impl Call {
    pub fn answer(self, outcome: Result<Status, String>) {
        reply(
            &self.stream,
            &Reply {
                result: self.result,
                outcome,
            },
        );
    }
}

pub(super) fn reply(mut stream: &UnixStream, reply: &Reply) {
    // It fits the socket's buffer, so this cannot block; a client that has gone needs no answer.
    let _ = serde_json::to_vec(reply).map(|line| stream.write_all(&line));
}
