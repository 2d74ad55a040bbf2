//! Asks the kernel for the other end of a Unix socket, which `/proc` does not show.

use std::os::fd::AsRawFd;

use nix::sys::socket::{
    AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket,
};
use pitot_ingest::Fields;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const UDIAG_SHOW_PEER: u32 = 4;
const UNIX_DIAG_PEER: u16 = 2;
/// `nlmsghdr`, and then `unix_diag_msg`.
const HEADER_BYTES: usize = 16;
const MESSAGE_BYTES: usize = 16;

/// Both are inodes. Only sockets in pitot's own network namespace are found.
pub(super) fn of(inode: u64) -> Option<u64> {
    let (family, protocol) = (AddressFamily::Netlink, SockProtocol::NetlinkSockDiag);
    let kernel = socket(family, SockType::Datagram, SockFlag::SOCK_CLOEXEC, protocol).ok()?;
    let (any_state, no_cookie) = (u32::MAX, u32::MAX);
    let inode = u32::try_from(inode).ok()?;
    let words = [any_state, inode, UDIAG_SHOW_PEER, no_cookie, no_cookie].map(u32::to_ne_bytes);
    let body = [&[libc::AF_UNIX as u8, 0, 0, 0], words.as_flattened()].concat();
    let request = [
        &((HEADER_BYTES + body.len()) as u32).to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
        &[0; 8],
        &body,
    ];
    send(kernel.as_raw_fd(), &request.concat(), MsgFlags::empty()).ok()?;
    // The kernel has answered by the time that `send` returns.
    let mut reply = [0; 256];
    let length = recv(kernel.as_raw_fd(), &mut reply, MsgFlags::MSG_DONTWAIT).ok()?;
    let is_answer = reply[4..6] == SOCK_DIAG_BY_FAMILY.to_ne_bytes();
    let mut attribute = Fields(reply.get(HEADER_BYTES + MESSAGE_BYTES..length)?);
    let is_peer = attribute.u32()? >> 16 == u32::from(UNIX_DIAG_PEER);
    (is_answer && is_peer).then_some(attribute.u32()?.into())
}
