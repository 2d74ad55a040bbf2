//! What the workers, the writer and the namer send each other.

use std::ops::Range;

use pitot_result::{Code, Diagnostic, FrameName, StackEnd};
use pitot_runtimes::ThreadInfo;
use pitot_unwind::{Cut, Frame};

use crate::order::sequencer::Job;
use crate::unwind::data::Named;
use crate::unwind::fingerprint::Fingerprint;
use crate::write::interner::NewFrame;

pub(crate) enum Message {
    Unwound(Box<Unwound>),
    /// Every worker has ended.
    AllUnwound,
    /// Frame id, address and name.
    Names(Vec<(u32, u64, FrameName)>),
    /// The namer's last word.
    AllNamed {
        code: Vec<Code>,
        notes: Vec<Diagnostic>,
    },
}

pub(crate) struct Unwound {
    pub job: Job,
    /// Every sample's frames, each leaf first.
    pub frames: Vec<Frame>,
    /// One for each of the job's samples.
    pub stacks: Vec<Stack>,
    /// One for each of them too.
    pub data: Vec<Option<Box<Named>>>,
    /// By their ids in the log, the sampled threads that a runtime knows.
    pub threads: Vec<(u32, ThreadInfo)>,
}

pub(crate) struct Stack {
    /// Its part of the job's frames.
    pub range: Range<usize>,
    pub end: StackEnd,
    pub cut: Option<Box<Cut>>,
    pub fingerprint: Fingerprint,
}

pub(crate) enum Request {
    Name(Vec<NewFrame>),
    Finish {
        leaf_samples: Vec<u64>,
        branches: Vec<u64>,
    },
}
