//! `SYSTEM:EVENT`, whose number is in tracefs.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{TYPE_TRACEPOINT, names_in, read_trimmed};
use crate::syntax::nearest;
use crate::{Encoding, EventError};

pub(crate) struct Tracepoints {
    events: PathBuf,
}

/// Why tracepoints cannot be looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unavailable {
    NotMounted,
    Forbidden,
}

impl Unavailable {
    pub fn explain(self, error: EventError) -> EventError {
        match self {
            Self::NotMounted => error
                .note("tracepoints are named in tracefs, which is not mounted")
                .help("root can run `mount -t tracefs nodev /sys/kernel/tracing`"),
            Self::Forbidden => error
                .note("tracepoints are named in /sys/kernel/tracing, which this user may not read")
                .help("run as root, or ask for a group that may read that directory"),
        }
    }
}

impl Tracepoints {
    pub fn under(root: &Path) -> Result<Self, Unavailable> {
        let usual = root.join("sys/kernel/tracing/events");
        let old = root.join("sys/kernel/debug/tracing/events");
        match std::fs::read_dir(&usual) {
            Ok(_) => Ok(Self { events: usual }),
            Err(_) if std::fs::read_dir(&old).is_ok() => Ok(Self { events: old }),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                Err(Unavailable::Forbidden)
            }
            Err(_) => Err(Unavailable::NotMounted),
        }
    }

    /// `Ok(None)` if there is no such system, so that the name may be something else.
    pub fn find(&self, system: &str, event: &str) -> Result<Option<Encoding>, EventError> {
        let systems = names_in(&self.events);
        let Some(system) = systems
            .iter()
            .find(|name| name.eq_ignore_ascii_case(system))
        else {
            return Ok(None);
        };
        let events = self.events_of(system);
        let Some(event) = events.iter().find(|name| name.eq_ignore_ascii_case(event)) else {
            let mut error = EventError::new(format!(
                "{system}:{event} is not a tracepoint of this kernel"
            ));
            if let Some(near) = nearest(event, events.iter().map(String::as_str)).first() {
                error = error.help(format!("did you mean {system}:{near}?"));
            }
            return Err(error.help(format!("`pitot events {system}:` lists those that it has")));
        };
        let id = read_trimmed(&self.events.join(system).join(event).join("id"));
        let config = id.and_then(|id| id.parse().ok()).ok_or_else(|| {
            let error = EventError::new(format!("cannot read the number of {system}:{event}"));
            Unavailable::Forbidden.explain(error)
        })?;
        let (pmu, perf_type) = ("tracepoint".into(), Some(TYPE_TRACEPOINT));
        Ok(Some(Encoding {
            pmu,
            perf_type,
            config,
            ..Encoding::default()
        }))
    }

    /// Every `system:event`.
    pub fn names(&self) -> Vec<String> {
        let of_system = |system: String| {
            self.events_of(&system)
                .into_iter()
                .map(move |event| format!("{system}:{event}"))
        };
        names_in(&self.events)
            .into_iter()
            .flat_map(of_system)
            .collect()
    }

    fn events_of(&self, system: &str) -> Vec<String> {
        let mut names = names_in(&self.events.join(system));
        names.retain(|name| name != "enable" && name != "filter");
        names
    }
}
