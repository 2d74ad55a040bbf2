//! Masks the files of an older result on their way into a pack. All else keeps its bytes, and
//! damage stays damage.

use std::io::{self, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::chunk::{self, MAX_PAYLOAD};
use crate::{Manifest, Run, Secrets, payload};

pub(super) fn manifest(file: impl Read, secrets: &Secrets) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // What cannot be read is named when the pack is verified.
    let _ = file.take(MAX_PAYLOAD as u64).read_to_end(&mut bytes);
    let stored = Manifest::json_in(&bytes).ok();
    match stored.and_then(|json| serde_json::from_slice::<Manifest>(json).ok()) {
        Some(stored) if stored.to_masked() == stored => Ok(bytes),
        Some(stored) => stored.to_file_bytes(),
        None => Ok(secrets.mask_bytes(&bytes)),
    }
}

/// `part` is the part's manifest, if it can be read.
pub(super) fn copy_log(
    from: impl Read,
    to: &mut impl Write,
    part: Option<&Manifest>,
) -> io::Result<()> {
    let may_hold_secrets = part.is_none_or(|manifest| manifest.masked);
    let mut secrets = part.map_or_else(Secrets::default, |manifest| manifest.secrets.clone());
    chunk::copy_editing(from, to, may_hold_secrets, |kind, json| match kind {
        payload::START => changed(json, |start: &mut Manifest| {
            start.mask();
            start.secrets.learn_from(&secrets);
            secrets = std::mem::take(&mut start.secrets);
        }),
        _ => changed(json, |run: &mut Run| secrets.mask_run(run)),
    })
}

fn changed<T: Clone + PartialEq + Serialize + DeserializeOwned>(
    json: &[u8],
    mask: impl FnOnce(&mut T),
) -> Option<Vec<u8>> {
    let stored: T = serde_json::from_slice(json).ok()?;
    let mut masked = stored.clone();
    mask(&mut masked);
    serde_json::to_vec(&masked)
        .ok()
        .filter(|_| masked != stored)
}
