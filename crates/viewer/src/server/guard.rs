//! Who may ask. Other users of the machine lack the token. A site that has its own name resolve
//! to this machine still sends that name as the host.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::http::{Refusal, Request};

const FORBIDDEN: &str = "403 Forbidden";

pub(super) struct Guard {
    token: String,
    /// Good for one request, which is told the token.
    ticket: String,
    is_ticket_used: AtomicBool,
}

#[derive(PartialEq, Eq)]
pub(super) enum Pass {
    Token,
    Ticket,
}

impl Guard {
    pub fn new(token: String, ticket: String) -> Self {
        Self {
            token,
            ticket,
            is_ticket_used: AtomicBool::new(false),
        }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn ticket(&self) -> &str {
        &self.ticket
    }

    pub fn admit(&self, request: &Request) -> Result<Pass, Refusal> {
        if !matches!(&request.hosts[..], [host] if is_loopback(host)) {
            let why = "the viewer answers only as localhost or 127.0.0.1; from another machine, use `ssh -L`";
            return Err(Refusal::Status(FORBIDDEN, why));
        }
        let given = (request.query.split('&')).find_map(|pair| pair.strip_prefix("token="));
        let is = |secret: &str| given.is_some_and(|given| is_same(given, secret));
        if is(&self.token) {
            Ok(Pass::Token)
        } else if is(&self.ticket) && !self.is_ticket_used.swap(true, Relaxed) {
            Ok(Pass::Ticket)
        } else {
            let why = "the token is missing or wrong; open the whole URL that `pitot view` printed, which is new each time";
            Err(Refusal::Status(FORBIDDEN, why))
        }
    }
}

/// With any port, since a tunnel's near end may have another.
fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    ["localhost", "127.0.0.1", "[::1]"]
        .iter()
        .any(|own| own.eq_ignore_ascii_case(name))
}

/// Takes as long wherever they differ.
fn is_same(given: &str, secret: &str) -> bool {
    let differences = (given.bytes().zip(secret.bytes()))
        .fold(0, |all, (a, b)| std::hint::black_box(all | (a ^ b)));
    given.len() == secret.len() && differences == 0
}
