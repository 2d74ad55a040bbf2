//! Expands and decodes a large log's chunks on a thread of their own, while the caller uses
//! earlier ones.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::mpsc::sync_channel;
use std::thread;

use crate::chunk::{Found, Scanner};

/// Small chunks change threads in groups, since each hand-over may cost a wake-up.
const GROUP_BYTES: usize = 64 << 10;
const MAX_GROUP_CHUNKS: usize = 1024;
/// A log that has no more is not worth a thread.
const FIRST_GROUPS: usize = 12;

pub(crate) struct Scanned<T> {
    pub found: Found,
    /// Those of the log that were read to find it.
    pub bytes: Range<u64>,
    pub prepared: T,
}

type Group<T> = Vec<io::Result<Scanned<T>>>;

/// Gives `take` all that the scanner finds, in order, up to the end or the first error.
pub(crate) fn scan<R: Read + Send, T: Send>(
    scanner: Scanner<R>,
    prepare: impl Fn(&Found) -> T + Sync,
    mut take: impl FnMut(Scanned<T>) -> io::Result<()>,
) -> io::Result<()> {
    let mut scanner = Some(scanner);
    let mut take_all = |group: Group<T>| group.into_iter().try_for_each(|own| take(own?));
    let mut groups = std::iter::from_fn(|| next_group(&mut scanner, &prepare)).peekable();
    (groups.by_ref().take(FIRST_GROUPS)).try_for_each(&mut take_all)?;
    if groups.peek().is_some() {
        thread::scope(|scope| {
            let ((sender, receiver), groups) = (sync_channel(2), &mut groups);
            let send = move || groups.all(|group| sender.send(group).is_ok());
            let _ = thread::Builder::new().spawn_scoped(scope, send);
            receiver.into_iter().try_for_each(&mut take_all)
        })?;
    }
    // Some are left only if there was no thread to be had.
    groups.try_for_each(take_all)
}

/// Takes the scanner away once it has ended or failed.
fn next_group<R: Read, T>(
    source: &mut Option<Scanner<R>>,
    prepare: impl Fn(&Found) -> T,
) -> Option<Group<T>> {
    let (scanner, mut group, mut size) = (source.as_mut()?, Vec::new(), 0);
    while size < GROUP_BYTES && group.len() < MAX_GROUP_CHUNKS {
        let (start, found) = (scanner.offset(), scanner.next());
        if let Ok(Found::Chunk { payload, .. }) = &found {
            size += payload.len();
        }
        let is_last = matches!(found, Ok(Found::End) | Err(_));
        group.push(found.map(|found| Scanned {
            prepared: prepare(&found),
            found,
            bytes: start..scanner.offset(),
        }));
        if is_last {
            *source = None;
            break;
        }
    }
    Some(group)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chunk::Encoder;

    /// The kinds that were taken, with 0 for damage, and whether all went well.
    fn kinds(log: &[u8], refused: u32) -> (Vec<u32>, bool) {
        let (mut kinds, mut read) = (Vec::new(), 0);
        let outcome = scan(
            Scanner::new(log).unwrap(),
            |_| (),
            |Scanned { found, bytes, .. }| {
                assert_eq!(std::mem::replace(&mut read, bytes.end), bytes.start);
                match found {
                    Found::Chunk { kind, .. } if kind == refused => {
                        return Err(io::Error::other(""));
                    }
                    Found::Chunk { kind, .. } => kinds.push(kind),
                    Found::Damage | Found::Cut => kinds.push(0),
                    Found::End => assert_eq!(read, log.len() as u64),
                }
                Ok(())
            },
        );
        (kinds, outcome.is_ok())
    }

    #[test]
    fn a_long_log_comes_in_order_and_stops_when_told() {
        let (mut encoder, mut log) = (Encoder::new().unwrap(), Vec::new());
        for kind in 1..=30 {
            (encoder.append(kind, &vec![0; GROUP_BYTES], &mut log)).unwrap();
            if kind == 25 {
                *log.last_mut().unwrap() ^= 1;
            }
        }
        let expected = Vec::from_iter((1..=30).map(|kind| if kind == 25 { 0 } else { kind }));
        assert_eq!(kinds(&log, 99), (expected.clone(), true));
        assert_eq!(kinds(&log, 20), (expected[..19].to_vec(), false));
    }
}
