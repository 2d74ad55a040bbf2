//! Compresses chunks and appends them to a log. Where they fill, a thread does that meanwhile.

use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{SendError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use serde::Serialize;

use crate::chunk::Encoder;
use crate::held::SharedFile;
use crate::pending::{self, Pending};

/// After a failed write it writes nothing more, so the log stays a readable prefix.
pub(crate) struct Appender {
    pub file: SharedFile,
    /// The first failure takes the encoder's place.
    encoder: Arc<Mutex<io::Result<Encoder>>>,
    /// The thread takes a message only once it is done with the last. `None` asks for nothing more.
    helper: Option<SyncSender<Option<Pending>>>,
}

impl Appender {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self {
            encoder: Arc::new(Mutex::new(Ok(Encoder::new()?))),
            file: SharedFile::create_new(path)?,
            helper: None,
        })
    }

    pub fn write(&mut self, pending: Pending) -> io::Result<()> {
        self.wait();
        append(&self.file, &self.encoder, |it| pending::encode(it, pending))
    }

    pub fn write_json(&mut self, kind: u32, value: &impl Serialize) -> io::Result<()> {
        self.wait();
        append(&self.file, &self.encoder, |encoder| {
            let mut bytes = Vec::new();
            encoder.append(kind, &serde_json::to_vec(value)?, &mut bytes)?;
            Ok(bytes)
        })
    }

    /// The next of the other writes reports a failure.
    pub fn write_soon(&mut self, pending: Pending) {
        let helper = self.helper.get_or_insert_with(|| {
            let (helper, messages) = sync_channel(0);
            let (file, encoder) = (self.file.clone(), self.encoder.clone());
            let work = move || {
                for pending in messages.into_iter().flatten() {
                    let _ = append(&file, &encoder, |it| pending::encode(it, pending));
                }
            };
            // Without the thread, each message comes back.
            let _ = thread::Builder::new()
                .name("pitot-compress".into())
                .spawn(work);
            helper
        });
        if let Err(SendError(Some(pending))) = helper.send(Some(pending)) {
            let _ = self.write(pending);
        }
    }

    fn wait(&self) {
        if let Some(helper) = &self.helper {
            let _ = helper.send(None);
        }
    }
}

impl Drop for Appender {
    fn drop(&mut self) {
        self.wait();
    }
}

fn append(
    file: &SharedFile,
    encoder: &Mutex<io::Result<Encoder>>,
    encode: impl FnOnce(&mut Encoder) -> io::Result<Vec<u8>>,
) -> io::Result<()> {
    let mut state =
        (encoder.lock()).map_err(|_| io::Error::other("a bug in pitot ended the writing"))?;
    if let Ok(encoder) = &mut *state
        && let Err(error) = encode(encoder).and_then(|bytes| file.lock().write_all(&bytes))
    {
        *state = Err(error);
    }
    match &*state {
        Ok(_) => Ok(()),
        Err(error) => Err(error.raw_os_error().map_or_else(
            || io::Error::new(error.kind(), error.to_string()),
            io::Error::from_raw_os_error,
        )),
    }
}
