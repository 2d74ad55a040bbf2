//! The command, environment and input of every launch.

use std::collections::BTreeMap;
use std::ffi::{CString, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use super::input::Stdin;
use crate::Failure;

pub(crate) type Environment = BTreeMap<OsString, OsString>;

pub(crate) struct Launcher {
    pub(super) name: OsString,
    pub(super) arguments: Vec<CString>,
    pub(super) environment: Vec<CString>,
    pub(super) sampled_environment: Vec<CString>,
    pub(super) stdin: Stdin,
}

impl Launcher {
    pub fn new(
        command: &[OsString],
        environment: Environment,
        when_sampled: &Environment,
        stdin: Stdin,
    ) -> Result<Self, Failure> {
        let variable =
            |(name, value): (OsString, OsString)| [name.into_vec(), value.into_vec()].join(&b'=');
        let arguments = command
            .iter()
            .map(|argument| CString::new(argument.as_bytes()))
            .collect();
        let strings = |all: Environment| all.into_iter().map(variable).map(CString::new).collect();
        let sampled = strings(
            environment
                .clone()
                .into_iter()
                .chain(when_sampled.clone())
                .collect(),
        );
        match (command.first(), arguments, strings(environment), sampled) {
            (Some(name), Ok(arguments), Ok(environment), Ok(sampled_environment)) => Ok(Self {
                name: name.clone(),
                arguments,
                environment,
                sampled_environment,
                stdin,
            }),
            _ => Err(Failure::new("the command is empty, or holds a NUL byte")
                .help("name a program: `pitot record -- PROGRAM`")),
        }
    }
}
