//! What the runtimes may ask of a program, through all the runs of a recording.

use std::collections::BTreeMap;
use std::ffi::OsString;

use pitot_result::{Recipe, Scope};

use crate::state::State;

/// The switches in a recipe's `runtime_flags`.
pub const ITT_JIT: &str = "itt-jit";
pub const NO_RUNTIME_OPTIONS: &str = "no-runtime-options";
pub const PYTHON_FRAMES: &str = "python";

pub(crate) type Environment = BTreeMap<OsString, OsString>;

/// The default asks for nothing.
#[derive(Default)]
pub struct Setup {
    /// What a sampled program gets in addition to its user's environment.
    pub variables: Environment,
    pub(crate) state: State,
    /// Whether callers may be taken from the live process, where a sample lacks them.
    pub(crate) infers: bool,
    flags: Vec<String>,
    is_launched: bool,
}

impl Setup {
    pub(crate) fn new(recipe: &Recipe) -> Self {
        Self {
            flags: recipe.runtime_flags.clone(),
            infers: recipe.infers,
            is_launched: recipe.scope == Scope::Program,
            ..Self::default()
        }
    }

    pub(crate) fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    /// A process that pitot did not launch is never changed.
    pub(crate) fn may_set_options(&self) -> bool {
        self.is_launched && !self.has(NO_RUNTIME_OPTIONS)
    }
}
