//! Reads the little that is needed from the Java heap: a `Thread`'s name and blocker, and an
//! object's class.

use super::flags::Flags;
use super::layout::{Layout, Tables};
use super::memory::{Memory, fixed};
use super::method::{java_name, symbol};
use super::stream::Stream;
use super::vm::Vm;

const MAX_NAME_BYTES: u64 = 1024;

pub(super) struct Objects {
    flags: Flags,
    oop_base: u64,
    oop_shift: u32,
    /// The base and the shift of compressed pointers to classes.
    class_encoding: Option<(u64, u32)>,
    compact_class_shift: Option<u32>,
    /// From an object's start.
    mirrored_class: Option<u64>,
    blocker: Option<u64>,
    thread_name: u64,
    native_thread: u64,
    string_value: u64,
    /// Strings are UTF-16 in 8, which has no such field.
    string_coder: Option<u64>,
    array_length: u64,
    array_data: u64,
}

impl Objects {
    /// `None` until the JVM has loaded `Thread` and `String`.
    pub fn new(statics: &Statics, memory: &Memory, layout: &Layout, flags: Flags) -> Option<Self> {
        let offset = |class, name| statics.field_offset(memory, layout, memory.word(class)?, name);
        let array_length: u64 = match (flags.compact_headers, flags.compressed_classes) {
            (true, _) => 8,
            (false, true) => 12,
            (false, false) => 16,
        };
        let class_encoding =
            |(base, shift)| Some((memory.word(base)?, memory.integer(shift, 4)? as u32));
        Some(Objects {
            class_encoding: statics.class_encoding.and_then(class_encoding),
            compact_class_shift: statics.compact_class_shift,
            mirrored_class: statics.mirrored_class.and_then(|at| memory.integer(at, 4)),
            blocker: offset(statics.thread_class, "parkBlocker"),
            flags,
            oop_base: memory.word(statics.oop_base)?,
            oop_shift: memory.integer(statics.oop_shift, 4)? as u32,
            thread_name: offset(statics.thread_class, "name")?,
            native_thread: offset(statics.thread_class, "eetop")?,
            string_value: offset(statics.string_class, "value")?,
            string_coder: offset(statics.string_class, "coder"),
            array_length,
            array_data: (array_length + 4).next_multiple_of(if layout.version >= 23 {
                4
            } else {
                8
            }),
        })
    }

    /// `slot` is where the JVM's `native` thread keeps its pointer to the `Thread`.
    pub fn thread_name(&self, memory: &Memory, native: u64, slot: u64) -> Option<String> {
        let read = || self.name_of_thread(memory, self.thread(memory, native, slot)?);
        // The collector may be moving these very objects.
        read().filter(|name| !name.contains('\0') && read().as_ref() == Some(name))
    }

    /// What the thread is parked for.
    pub fn blocker(&self, memory: &Memory, native: u64, slot: u64) -> Option<u64> {
        self.reference(memory, self.thread(memory, native, slot)?, self.blocker?)
    }

    fn thread(&self, memory: &Memory, native: u64, slot: u64) -> Option<u64> {
        let thread = self.in_slot(memory, slot)?;
        // Once a thread has ended, its slot goes to another.
        (memory.word(thread.checked_add(self.native_thread)?)? == native).then_some(thread)
    }

    pub fn name_of_thread(&self, memory: &Memory, thread: u64) -> Option<String> {
        self.string(memory, self.reference(memory, thread, self.thread_name)?)
    }

    /// A class's own object, which its static methods lock, is `java.lang.Class<NAME>`.
    pub fn class_name(&self, vm: &Vm, object: u64) -> Option<String> {
        let (memory, layout) = (&vm.memory, &vm.layout.method);
        let name = |class| {
            let name = symbol(memory, layout, memory.field(class, layout.class_name)?)?;
            Some(java_name(&name))
        };
        let own = name(self.class(memory, object)?)?;
        let mirrored = || name(memory.word(object.checked_add(self.mirrored_class?)?)?);
        Some(match (own == "java.lang.Class").then(mirrored).flatten() {
            Some(mirrored) => format!("{own}<{mirrored}>"),
            None => own,
        })
    }

    fn class(&self, memory: &Memory, object: u64) -> Option<u64> {
        // The collector has put the object's new address in its header.
        const FORWARDED: u64 = 0b11;
        let narrow = match (self.flags.compact_headers, self.flags.compressed_classes) {
            (true, _) => (memory.word(object))
                .filter(|header| header & FORWARDED != FORWARDED)?
                .checked_shr(self.compact_class_shift?)?,
            (false, true) => memory.field(object, fixed(8, 4))?,
            (false, false) => return memory.field(object, fixed(8, 8)),
        };
        let (base, shift) = self.class_encoding.filter(|_| narrow != 0)?;
        base.checked_add(narrow.checked_shl(shift)?)
    }

    /// The object that a whole pointer at `slot` refers to.
    pub fn in_slot(&self, memory: &Memory, slot: u64) -> Option<u64> {
        Some(self.uncolour(memory.word(slot)?))
    }

    /// The object that a compressed pointer refers to.
    pub fn widen(&self, narrow: u64) -> Option<u64> {
        let offset = narrow.checked_shl(self.oop_shift).filter(|_| narrow != 0)?;
        self.oop_base.checked_add(offset)
    }

    fn string(&self, memory: &Memory, string: u64) -> Option<String> {
        let array = self.reference(memory, string, self.string_value)?;
        let length = memory
            .integer(array.checked_add(self.array_length)?, 4)?
            .min(MAX_NAME_BYTES);
        let data = array.checked_add(self.array_data)?;
        let utf16 = |length| {
            let bytes = memory.bytes(data, length)?;
            let units: Vec<u16> = bytes
                .as_chunks()
                .0
                .iter()
                .map(|unit| u16::from_le_bytes(*unit))
                .collect();
            Some(String::from_utf16_lossy(&units))
        };
        let Some(coder) = self.string_coder else {
            return utf16(2 * length);
        };
        match memory.integer(string.checked_add(coder)?, 1)? {
            0 => Some(
                memory
                    .bytes(data, length)?
                    .into_iter()
                    .map(char::from)
                    .collect(),
            ),
            1 => utf16(length),
            _ => None,
        }
    }

    fn reference(&self, memory: &Memory, object: u64, offset: u64) -> Option<u64> {
        let address = object.checked_add(offset)?;
        match self.flags.compressed_oops {
            true => self.widen(memory.integer(address, 4)?),
            false => self.in_slot(memory, address),
        }
    }

    /// Generational ZGC keeps 16 bits of colour below the address. One of the top four is set,
    /// and the address starts just above that one.
    fn uncolour(&self, pointer: u64) -> u64 {
        let remap_bits = pointer >> 12 & 0xf;
        let is_coloured = self.flags.z_collector && pointer >> 47 != 0 && remap_bits != 0;
        match is_coloured {
            true => pointer >> (13 + remap_bits.trailing_zeros()),
            false => pointer,
        }
    }
}

/// The addresses of the static variables, and the offsets, from which [`Objects`] is read.
pub(super) struct Statics {
    oop_base: u64,
    oop_shift: u64,
    class_encoding: Option<(u64, u64)>,
    compact_class_shift: Option<u32>,
    mirrored_class: Option<u64>,
    thread_class: u64,
    string_class: u64,
    pool: u16,
    fields: Fields,
}

enum Fields {
    /// Until 20, six 16-bit numbers for each field.
    Array(u16),
    Stream(u16),
}

impl Statics {
    pub fn new(tables: &Tables) -> Option<Statics> {
        let oops = |member| {
            let names = format!(
                "CompressedOops::{member} or CompressedOops::_narrow_oop.{member} or Universe::_narrow_oop.{member}"
            );
            tables.address(&names).ok()
        };
        let class = |name| {
            let names = format!(
                "vmClasses::_klasses[static_cast<int>(vmClassID::{name}_klass_knum)] or \
                 SystemDictionary::_well_known_klasses[SystemDictionary::{name}_klass_knum]"
            );
            tables.address(&names).ok()
        };
        let classes = |member| {
            let names = format!(
                "CompressedKlassPointers::{member} or CompressedKlassPointers::_narrow_klass.{member} or Universe::_narrow_klass.{member}"
            );
            tables.address(&names).ok()
        };
        Some(Statics {
            class_encoding: classes("_base").zip(classes("_shift")),
            compact_class_shift: tables
                .constant("markWord::klass_shift")
                .ok()
                .map(|it| it as u32),
            mirrored_class: tables.address("java_lang_Class::_klass_offset").ok(),
            oop_base: oops("_base")?,
            oop_shift: oops("_shift")?,
            thread_class: class("Thread")?,
            string_class: class("String")?,
            pool: tables.offset("InstanceKlass::_constants").ok()?,
            fields: match tables.offset("InstanceKlass::_fields") {
                Ok(offset) => Fields::Array(offset),
                Err(_) => Fields::Stream(tables.offset("InstanceKlass::_fieldinfo_stream").ok()?),
            },
        })
    }

    fn field_offset(
        &self,
        memory: &Memory,
        layout: &Layout,
        class: u64,
        name: &str,
    ) -> Option<u64> {
        const MAX_FIELDS: usize = 256;
        let pool = memory.field(class, fixed(self.pool, 8))?;
        let has_name = |&(index, _): &(u32, u32)| {
            let entry = pool.wrapping_add(layout.method.pool_size + 8 * u64::from(index));
            let found = memory
                .word(entry)
                .and_then(|at| symbol(memory, &layout.method, at));
            found.as_deref() == Some(name)
        };
        let fields = self.names_and_offsets(memory, layout, class)?;
        let (_, offset) = fields.into_iter().take(MAX_FIELDS).find(has_name)?;
        Some(offset.into())
    }

    fn names_and_offsets(
        &self,
        memory: &Memory,
        layout: &Layout,
        class: u64,
    ) -> Option<Vec<(u32, u32)>> {
        let array = |offset, element_size: u64| {
            let array = memory.field(class, fixed(offset, 8))?;
            let length = memory.integer(array, 4)?;
            memory.bytes(array + 4, element_size * length)
        };
        match self.fields {
            Fields::Array(offset) => {
                // The low two bits of the offset are a tag.
                let field = |bytes| {
                    Some((
                        fixed(2, 2).of(bytes)? as u32,
                        fixed(8, 4).of(bytes)? as u32 >> 2,
                    ))
                };
                Some(array(offset, 2)?.chunks(12).filter_map(field).collect())
            }
            Fields::Stream(offset) => {
                // Initialised, generic and contended fields each have one more number.
                const HAS_OPTIONAL: u32 = 0b10101;
                let bytes = array(offset, 1)?;
                let mut stream = Stream::new(&bytes, layout.encoding);
                let (count, _injected) = (stream.unsigned()?, stream.unsigned()?);
                let field = |_| {
                    let [name, _signature, offset, _access, flags] =
                        [(); 5].map(|()| stream.unsigned());
                    for _ in 0..(flags? & HAS_OPTIONAL).count_ones() {
                        stream.unsigned()?;
                    }
                    name.zip(offset)
                };
                Some((0..count).map_while(field).collect())
            }
        }
    }
}
