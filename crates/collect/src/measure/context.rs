//! What every run of a collection has in common.

use std::fs::File;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use pitot_result::{PartWriter, Recipe};

use super::Breakdown;
use crate::launch::{Launcher, Signals};
use crate::message::Message;

pub(crate) struct RunContext {
    pub recipe: Recipe,
    pub launcher: Option<Launcher>,
    pub runtimes: Arc<pitot_runtimes::Setup>,
    pub itt_ring: Option<Arc<File>>,
    pub allocation_ring: Option<Arc<File>>,
    pub part: PartWriter,
    pub signals: Signals,
    pub sender: Sender<Message>,
    pub messages: Receiver<Message>,
    /// The CPUs that a rank is bound to, if its events are opened on those alone.
    pub bound_cpus: Option<Vec<u32>>,
    /// The target's cpuset, if it has fewer than all the CPUs.
    pub cpuset: Option<Vec<u32>>,
    /// How many recorders of this job are on the machine.
    pub sharers: usize,
    pub breakdown: Option<Arc<Breakdown>>,
}
