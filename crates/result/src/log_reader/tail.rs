//! Follows a log while it is being written.

use std::fs::File;
use std::io;

use super::Reader;
use crate::chunk::{Found, Scanner};
use crate::layout::open_regular;
use crate::{Batch, Error, Loss, Part, Run, Sample, Tables};

pub struct LogTail {
    reader: Reader<'static>,
    scanner: Scanner<File>,
    losses: Vec<Loss>,
}

impl LogTail {
    /// For a run that has started, in a result that is not packed.
    pub fn open(part: &Part, run: &Run) -> Result<Self, Error> {
        let path = part.folder.path.join(run.log_name());
        Ok(Self {
            scanner: (open_regular(&path).and_then(Scanner::new)).map_err(Error::reading(&path))?,
            reader: Reader {
                events: run.events.clone().into(),
                ..Reader::default()
            },
            losses: vec![Loss::default(); run.events.len()],
        })
    }

    /// Hands on the samples that have come since the last call. Their ids are positions in the tables.
    pub fn read(&mut self, on_samples: &mut dyn FnMut(&[Sample])) -> io::Result<()> {
        while let Found::Chunk { kind, payload } = self.scanner.next_whole()? {
            self.reader.chunk(kind, &payload, &mut |batch| {
                if let Batch::Samples(samples, _) = batch {
                    on_samples(samples);
                }
            });
        }
        let series = std::mem::take(&mut self.reader.log.series);
        for (event, loss) in (0..).zip(&mut self.losses) {
            let latest = Loss::latest(event, &series);
            loss.lost = loss.lost.max(latest.lost);
            loss.thinned = loss.thinned.max(latest.thinned);
            loss.throttled = loss.throttled.max(latest.throttled);
        }
        Ok(())
    }

    /// A frame's name may come after its first sample.
    pub fn tables(&self) -> &Tables {
        &self.reader.log.tables
    }

    /// For each event, so far.
    pub fn losses(&self) -> &[Loss] {
        &self.losses
    }

    pub fn bytes_read(&self) -> u64 {
        self.scanner.offset()
    }
}
