//! Signals, watched since before there was anything to clean up.

use crossbeam_channel::{Receiver, Sender};

use crate::Failure;
use crate::launch::Signals;
use crate::message::Message;

pub(crate) struct SignalWatch {
    pub(super) signals: Signals,
    pub(super) sender: Sender<Message>,
    pub(super) messages: Receiver<Message>,
    pub(super) witness: Witness,
}

impl SignalWatch {
    pub fn new() -> Result<Self, Failure> {
        let (sender, messages) = crossbeam_channel::unbounded();
        let signals = Signals::watch(sender.clone())?;
        Ok(Self {
            witness: Witness(signals.clone()),
            signals,
            sender,
            messages,
        })
    }
}

pub(super) struct Witness(pub Signals);

impl Drop for Witness {
    fn drop(&mut self) {
        self.0.dismiss_witness();
    }
}
