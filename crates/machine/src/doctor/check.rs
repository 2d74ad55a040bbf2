//! One thing that was looked at, and what was found.

use std::io::{self, Write};

use pitot_export::printable;
use serde::Serialize;

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    /// `ok`, `limited` or `no`.
    pub status: &'static str,
    pub finding: String,
    /// What would unlock more.
    pub help: Option<String>,
}

impl Check {
    pub fn ok(name: &'static str, finding: impl Into<String>) -> Self {
        Self {
            name,
            status: "ok",
            finding: finding.into(),
            help: None,
        }
    }

    pub fn limited(
        name: &'static str,
        finding: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self {
            status: "limited",
            help: Some(help.into()),
            ..Self::ok(name, finding)
        }
    }

    pub fn no(name: &'static str, finding: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            status: "no",
            ..Self::limited(name, finding, help)
        }
    }
}

pub fn write_text(checks: &[Check], out: &mut dyn Write) -> io::Result<()> {
    let width = checks
        .iter()
        .map(|check| check.name.len())
        .max()
        .unwrap_or(0);
    for Check {
        name,
        status,
        finding,
        help,
    } in checks
    {
        writeln!(out, "{name:width$}  {status:7}  {}", printable(finding))?;
        if let Some(help) = help {
            writeln!(out, "{:width$}  {:7}  help: {}", "", "", printable(help))?;
        }
    }
    Ok(())
}
