//! Control of a live collection: one line of JSON each way over a Unix socket.
//!
//! The socket is in the abstract namespace, so it needs no directory and the kernel removes it
//! however pitot dies. Anyone can connect to such a socket, so both ends ask the kernel who the
//! other is.

mod call;
mod client;
mod itt;
mod protocol;
mod relay;
mod server;

pub(crate) use call::Call;
pub use client::Collection;
pub(crate) use itt::IttLibrary;
pub(crate) use protocol::Origin;
pub use protocol::{Action, State, Status};
pub(crate) use server::Server;
