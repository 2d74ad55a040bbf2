//! Names a socket by its peer, from the tables in `/proc/PID/net`.

use std::collections::HashMap;
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use super::unix_peer;

/// The tables are slow to read on a busy server, so that may take one part in this many.
const COST_FACTOR: u32 = 100;
/// What a program's first connections may use beyond that.
const SPARE_READS: u32 = 8;
const MAX_KNOWN: usize = 65_536;
const NO_PATH: &str = "Unix socket";

#[derive(Default)]
pub(super) struct Sockets {
    /// By inode.
    known: HashMap<u64, Option<String>>,
    /// When the reads so far will have been paid for.
    paid_at: Option<Instant>,
    next_read: Option<Instant>,
}

impl Sockets {
    pub fn describe(&mut self, tid: u32, inode: u64) -> Option<String> {
        let now = Instant::now();
        if !self.known.contains_key(&inode) && self.next_read.is_none_or(|next| now >= next) {
            if self.known.len() >= MAX_KNOWN {
                self.known.clear();
            }
            let of_datagrams = self.read_tables(tid, inode);
            let price = now.elapsed() * COST_FACTOR;
            let paid_at = self.paid_at.map_or(now, |before| before.max(now)) + price;
            (self.paid_at, self.next_read) =
                (Some(paid_at), paid_at.checked_sub(price * SPARE_READS));
            if of_datagrams.is_some() {
                return of_datagrams;
            }
        }
        match self.known.get(&inode)?.as_deref()? {
            NO_PATH => self.peers_path(inode).or(Some(NO_PATH.into())),
            name => Some(name.into()),
        }
    }

    fn peers_path(&mut self, inode: u64) -> Option<String> {
        let path = self.known.get(&unix_peer::of(inode)?)?.clone();
        self.known.insert(inode, path.clone());
        path
    }

    /// Gives the name of a UDP socket, which is not kept because its peer can change.
    fn read_tables(&mut self, tid: u32, wanted: u64) -> Option<String> {
        for table in ["unix", "tcp", "tcp6", "udp", "udp6"] {
            let text = fs::read(format!("/proc/{tid}/net/{table}")).unwrap_or_default();
            let parse = if table == "unix" { local } else { internet };
            let text = String::from_utf8_lossy(&text);
            let mut sockets = text.lines().filter_map(parse);
            if table.starts_with("udp") {
                match sockets.find(|(inode, _)| *inode == wanted) {
                    Some((_, name)) => return Some(name),
                    None => continue,
                }
            }
            (self.known).extend(sockets.map(|(inode, name)| (inode, Some(name))));
            if self.known.contains_key(&wanted) {
                return None;
            }
        }
        self.known.insert(wanted, None);
        None
    }
}

/// Only the end that listened has the path.
fn local(line: &str) -> Option<(u64, String)> {
    let mut rest = line;
    for _ in 0..6 {
        rest = rest.trim_start().split_once(' ')?.1;
    }
    let rest = rest.trim_start();
    let (inode, path) = rest.split_once(' ').unwrap_or((rest, NO_PATH));
    Some((inode.parse().ok()?, path.into()))
}

fn internet(line: &str) -> Option<(u64, String)> {
    let fields = Vec::from_iter(line.split_ascii_whitespace());
    let (own, peer) = (address(fields.get(1)?)?, address(fields.get(2)?)?);
    let name = match peer.port() {
        0 => format!("listening on {own}"),
        _ => peer.to_string(),
    };
    Some((fields.get(9)?.parse().ok()?, name))
}

/// The kernel prints each four bytes of an address as a number in the machine's byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let word = |digits: &[u8; 8]| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let words: Vec<u32> =
        (host.as_bytes().as_chunks().0.iter().map(word)).collect::<Option<_>>()?;
    let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_ne_bytes));
    let host = match <[u8; 16]>::try_from(&*bytes) {
        Ok(long) => IpAddr::from(long).to_canonical(),
        Err(_) => IpAddr::from(<[u8; 4]>::try_from(bytes).ok()?),
    };
    Some(SocketAddr::new(host, u16::from_str_radix(port, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::net::{UnixListener, UnixStream};

    use super::*;

    fn describe(socket: &impl AsRawFd) -> String {
        let link = format!("/proc/self/fd/{}", socket.as_raw_fd());
        let inode = fs::metadata(link).unwrap().ino();
        (Sockets::default().describe(std::process::id(), inode)).unwrap()
    }

    #[test]
    fn a_socket_is_named_by_its_peer_or_by_what_it_listens_on() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        assert_eq!(describe(&listener), format!("listening on {address}"));
        let client = TcpStream::connect(address).unwrap();
        assert_eq!(describe(&client), address.to_string());

        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a b");
        let listener = UnixListener::bind(&path).unwrap();
        assert_eq!(describe(&listener), path.to_str().unwrap());
        let client = UnixStream::connect(&path).unwrap();
        let _served = listener.accept().unwrap();
        assert_eq!(describe(&client), path.to_str().unwrap());
        assert_eq!(describe(&UnixStream::pair().unwrap().0), NO_PATH);
    }

    #[test]
    fn a_datagram_sockets_peer_is_its_latest() {
        let bind = || std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let (socket, mut sockets) = (bind(), Sockets::default());
        let link = format!("/proc/self/fd/{}", socket.as_raw_fd());
        for peer in [bind(), bind()] {
            let peer = peer.local_addr().unwrap();
            socket.connect(peer).unwrap();
            sockets.next_read = None;
            let name = sockets.describe(std::process::id(), fs::metadata(&link).unwrap().ino());
            assert_eq!(name, Some(peer.to_string()));
        }
    }

    #[test]
    fn an_ipv4_peer_of_an_ipv6_socket_reads_as_ipv4() {
        let name = |text| address(text).unwrap().to_string();
        assert_eq!(
            name("0000000000000000FFFF00000100007F:0050"),
            "127.0.0.1:80"
        );
        assert_eq!(name("00000000000000000000000001000000:1538"), "[::1]:5432");
    }
}
