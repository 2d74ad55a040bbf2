//! The texts in perf's header.

use pitot_ingest::Fields;

const MAX_TEXT_BYTES: usize = 1024;

/// A length, and a text that is padded to it.
pub(crate) fn string<'a>(fields: &mut Fields<'a>) -> Option<&'a [u8]> {
    let size = fields.u32()?;
    Some(Fields(fields.bytes(size.into())?).text())
}

pub(super) fn cut(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(MAX_TEXT_BYTES)]
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(cut(bytes)).into_owned()
}
