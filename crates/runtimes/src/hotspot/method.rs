//! Reads a `Method`: its name, its source file and its lines.

use std::ops::Range;
use std::sync::Arc;

use pitot_result::SourceFrame;

use super::layout::{FileIndex, MethodLayout};
use super::memory::Memory;
use super::stream::Stream;
use super::vm::Vm;

/// Most symbols fit, which saves a second read.
const USUAL_SYMBOL_BYTES: u64 = 128;
const MAX_LINE_TABLE_BYTES: u64 = 256 << 10;

#[derive(PartialEq)]
pub(super) struct Method {
    function: Arc<str>,
    file: Option<Arc<str>>,
    /// Where its bytecodes lie. A native method has none.
    pub code: Range<u64>,
    lines: Vec<(u16, u16)>,
}

impl Method {
    pub fn read(vm: &Vm, address: u64) -> Option<Method> {
        let (memory, layout) = (&vm.memory, &vm.layout.method);
        let start = memory.field(aligned(address)?, layout.const_method)?;
        let header = memory.bytes(aligned(start)?, layout.const_method_size)?;
        let code_start = start + layout.const_method_size;
        let code = code_start..code_start + layout.code_size.of(&header)?;
        let end = start.checked_add(layout.total_words.of(&header)?.checked_mul(8)?)?;
        let rest = end.checked_sub(code.end)?;

        let pool = aligned(layout.pool.of(&header)?)?;
        let pool_header = memory.bytes(pool, layout.pool_size)?;
        let constant = |index: u64| {
            (1..layout.pool_length.of(&pool_header)?.min(1 << 16))
                .contains(&index)
                .then_some(())?;
            symbol(
                memory,
                layout,
                memory.word(pool + layout.pool_size + 8 * index)?,
            )
        };
        let holder = aligned(layout.holder.of(&pool_header)?)?;
        let class = symbol(memory, layout, memory.field(holder, layout.class_name)?)?;
        let name = constant(layout.name_index.of(&header)?)?;
        let file = constant(match layout.file_index {
            FileIndex::InPool(field) => field.of(&pool_header)?,
            FileIndex::InClass(field) => memory.field(holder, field)?,
        });
        let lines = match layout.flags.of(&header)? & layout.has_lines {
            0 => Vec::new(),
            _ => memory.bytes(code.end, rest.min(MAX_LINE_TABLE_BYTES))?,
        };
        Some(Method {
            function: format!("{}.{name}", java_name(&class)).into(),
            file: file.map(|file| match class.rsplit_once('/') {
                Some((package, _)) => format!("{package}/{file}").into(),
                None => file.into(),
            }),
            code,
            lines: Stream::new(&lines, vm.layout.encoding).line_table(),
        })
    }

    /// Its bytecodes, as the JVM has rewritten them.
    pub fn bytecodes(&self, vm: &Vm) -> Option<Vec<u8>> {
        vm.memory
            .bytes(self.code.start, self.code.end - self.code.start)
    }

    pub fn is_native(&self) -> bool {
        self.code.is_empty()
    }

    pub fn scope(&self, bci: u64) -> SourceFrame {
        let after = (self.lines).partition_point(|&(start, _)| u64::from(start) <= bci);
        SourceFrame {
            function: self.function.clone(),
            file: self.file.clone(),
            line: self.lines[..after].last().map(|&(_, line)| line.into()),
            local_to: None,
        }
    }
}

pub(super) fn first_parameter_is_object(vm: &Vm, method: u64) -> bool {
    let (memory, layout) = (&vm.memory, &vm.layout.method);
    let signature = || {
        let start = memory.field(method, layout.const_method)?;
        let index = memory.field(start, layout.signature_index?)? & 0xffff;
        let entries = memory
            .field(start, layout.pool)?
            .checked_add(layout.pool_size)?;
        symbol(
            memory,
            layout,
            memory.word(entries.checked_add(8 * index)?)?,
        )
    };
    signature().is_some_and(|signature| signature.starts_with("(L"))
}

/// Of a class, as in `java.lang.String`.
pub(super) fn java_name(class: &str) -> String {
    lasting_name(class).replace('/', ".")
}

fn aligned(address: u64) -> Option<u64> {
    address.is_multiple_of(8).then_some(address)
}

/// `None` for what cannot be a name, as freed memory mostly is not.
pub(super) fn symbol(memory: &Memory, layout: &MethodLayout, address: u64) -> Option<String> {
    let start = memory.some_bytes(address, USUAL_SYMBOL_BYTES)?;
    let (body, length) = (layout.symbol_body, layout.symbol_length.of(&start)?);
    let bytes = match start.get(body.into()..usize::from(body) + length as usize) {
        Some(bytes) => bytes.to_vec(),
        None => memory.bytes(address + u64::from(body), length)?,
    };
    let is_name = length > 0 && !bytes.iter().any(u8::is_ascii_control);
    is_name.then(|| from_modified_utf8(&bytes))
}

/// The JVM encodes each UTF-16 unit by itself, so a character above U+FFFF takes six bytes.
fn from_modified_utf8(mut bytes: &[u8]) -> String {
    let mut units = Vec::with_capacity(bytes.len());
    while let Some((&first, rest)) = bytes.split_first() {
        let (bits, tail) = match (first, rest) {
            (..0x80, _) => (first.into(), &rest[..0]),
            (0xc0..0xe0, [0x80..0xc0, ..]) => (u16::from(first & 0x1f), &rest[..1]),
            (0xe0..0xf0, [0x80..0xc0, 0x80..0xc0, ..]) => (u16::from(first & 0x0f), &rest[..2]),
            _ => (0xfffd, &rest[..0]),
        };
        units.push((tail.iter()).fold(bits, |unit, byte| unit << 6 | u16::from(byte & 0x3f)));
        bytes = &rest[tail.len()..];
    }
    String::from_utf16_lossy(&units)
}

/// A generated class's name without the address and the counter, which differ from run to run.
fn lasting_name(class: &str) -> &str {
    const LAMBDA: &str = "$$Lambda";
    let class = match class.rsplit_once("+0x") {
        Some((name, address)) if address.bytes().all(|byte| byte.is_ascii_hexdigit()) => name,
        _ => class,
    };
    match class.rsplit_once('$') {
        Some((name, count)) if name.ends_with(LAMBDA) && count.parse::<u32>().is_ok() => name,
        _ => class,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_in_modified_utf8() {
        assert_eq!(from_modified_utf8(b"\xed\xa0\xb5\xed\xb1\xa5"), "\u{1d465}");
        assert_eq!(from_modified_utf8("aö語".as_bytes()), "aö語");
        assert_eq!(
            from_modified_utf8(b"\xed\xa0\xb5a\xe0"),
            "\u{fffd}a\u{fffd}"
        );
    }

    #[test]
    fn generated_classes_have_the_same_name_in_every_run() {
        for (class, expected) in [
            ("a/B$$Lambda$14+0x00007f3a2c001234", "a/B$$Lambda"),
            ("a/B$$Lambda+0x000000080003", "a/B$$Lambda"),
            ("a/B$$Lambda$7", "a/B$$Lambda"),
            (
                "java/lang/invoke/LambdaForm$MH+0x0008",
                "java/lang/invoke/LambdaForm$MH",
            ),
            ("a/B$1", "a/B$1"),
        ] {
            assert_eq!(lasting_name(class), expected);
        }
    }
}
