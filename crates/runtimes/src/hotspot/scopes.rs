//! A compiled method's debug information: which methods were inlined at each pc.
//!
//! A `PcDesc` describes the instructions that end at its offset. It points at a scope, which has
//! its caller's position, an index into the blob's table of methods, and a bytecode index.

use std::ops::Range;
use std::{iter, mem};

use super::layout::DebugInfoLayout;
use super::memory::{Field, words};
use super::stream::{Encoding, Stream};
use super::vm::Vm;

/// HotSpot inlines 15 deep by default, and deeper through method handles.
const MAX_INLINING_DEPTH: usize = 256;
/// Positions among a scope's fields.
const LOCALS: usize = 3;
const MONITORS: usize = 5;

#[derive(Default)]
pub(super) struct Tables {
    metadata: Range<u64>,
    scopes: Range<u64>,
    pcs: Range<u64>,
}

pub(super) struct DebugInfo {
    metadata: Vec<u64>,
    scopes: Vec<u8>,
    /// Offsets in the code, in order, each with the position of its scope.
    pcs: Vec<(u32, u32)>,
    encoding: Encoding,
    pub has_more_than_safepoints: bool,
}

/// A method's address, and a bytecode index in it.
pub(super) type Place = (u64, u64);

/// Where a compiled frame has a local, or the object of a monitor.
#[derive(Clone, Copy)]
pub(super) enum Value {
    /// A packed `Location`.
    At(u32),
    /// An index into the blob's table of objects.
    Constant(u32),
    /// An object that was never allocated.
    Eliminated,
}

impl Value {
    /// The codes are those of `debugInfo.cpp`.
    fn read(stream: &mut Stream) -> Option<Value> {
        match (stream.unsigned()?, stream.unsigned()?) {
            (0, location) => Some(Value::At(location)),
            (2, index) => Some(Value::Constant(index)),
            (6, _) => Some(Value::Eliminated),
            _ => None,
        }
    }
}

impl Tables {
    pub fn locate(vm: &Vm, header: &[u8], start: u64) -> Option<Tables> {
        match vm.layout.nmethod.debug_info {
            DebugInfoLayout::Inside {
                metadata,
                scopes,
                pcs,
                end,
            } => {
                let (scopes, pcs) = (scopes.of(header, start)?, pcs.of(header, start)?);
                Some(Tables {
                    metadata: metadata.of(header, start)?..scopes,
                    scopes: scopes..pcs,
                    pcs: pcs..end.of(header, start)?,
                })
            }
            DebugInfoLayout::Outside {
                immutable,
                immutable_size,
                pcs_offset,
                scopes_offset,
                mutable,
                mutable_size,
                metadata_offset,
            } => {
                let (immutable, mutable) = (immutable.of(header)?, mutable.of(header)?);
                let at = |base: u64, offset: Field| base.checked_add(offset.of(header)?);
                Some(Tables {
                    metadata: at(mutable, metadata_offset)?..at(mutable, mutable_size)?,
                    scopes: at(immutable, scopes_offset)?..at(immutable, immutable_size)?,
                    pcs: at(immutable, pcs_offset)?..at(immutable, scopes_offset)?,
                })
            }
        }
    }
}

impl DebugInfo {
    pub fn read(vm: &Vm, tables: &Tables) -> Option<DebugInfo> {
        let layout = &vm.layout.nmethod;
        let read = |range: &Range<u64>| {
            vm.memory
                .bytes(range.start, range.end.checked_sub(range.start)?)
        };
        let pc = |entry: &[u8]| {
            let offset = layout.pc_desc_offset.signed(entry)?.try_into().ok()?;
            // The sentinels at both ends have no scope.
            let scope = layout.pc_desc_scope.of(entry).filter(|&scope| scope != 0)?;
            Some((offset, scope as u32))
        };
        let pcs = read(&tables.pcs)?;
        let mut info = DebugInfo {
            metadata: words(&read(&tables.metadata)?).collect(),
            scopes: read(&tables.scopes)?,
            pcs: pcs
                .chunks(layout.pc_desc_size as usize)
                .filter_map(pc)
                .collect(),
            encoding: vm.layout.encoding,
            has_more_than_safepoints: false,
        };
        info.has_more_than_safepoints = (info.pcs.iter()).any(|&(_, scope)| info.is_bare(scope));
        Some(info)
    }

    /// A safepoint's scope goes on with the positions of its locals, operands and locks.
    fn is_bare(&self, position: u32) -> bool {
        let bytes = self.scopes.get(position as usize..).unwrap_or_default();
        let mut stream = Stream::new(bytes, self.encoding);
        let fields: [_; 6] = std::array::from_fn(|_| stream.unsigned());
        fields[3..] == [Some(0); 3]
    }

    /// Each offset that has a scope, with its places, innermost first.
    pub fn all(&self) -> impl Iterator<Item = (u64, Option<Vec<Place>>)> {
        (self.pcs.iter()).map(|&(offset, scope)| (offset.into(), self.places(scope)))
    }

    /// Whether an instruction that has a scope ends at `offset`, as every Java call does.
    pub fn describes(&self, offset: u64) -> bool {
        (self
            .pcs
            .binary_search_by_key(&offset, |&(end, _)| end.into()))
        .is_ok()
    }

    /// The methods and bytecode indexes of the byte at `offset`, innermost first. Empty past the
    /// last described instruction.
    pub fn scopes(&self, offset: u64) -> Option<Vec<Place>> {
        let index = self
            .pcs
            .partition_point(|&(end, _)| u64::from(end) <= offset);
        self.places(self.pcs.get(index).map_or(0, |&(_, scope)| scope))
    }

    /// The methods of the call that returns to `offset`, each with the position of its scope.
    pub fn scopes_of_call(&self, offset: u64) -> Option<Vec<(u64, u32)>> {
        let found = (self.pcs).binary_search_by_key(&offset, |&(end, _)| end.into());
        self.chain(self.pcs[found.ok()?].1, |(method, _), scope| {
            (method, scope)
        })
    }

    pub fn first_local(&self, scope: u32) -> Option<Value> {
        Value::read(&mut self.list(scope, LOCALS)?.1)
    }

    pub fn last_monitor(&self, scope: u32) -> Option<Value> {
        let (length, mut stream) = self.list(scope, MONITORS)?;
        let mut object = None;
        for _ in 0..length {
            let _lock = stream.unsigned()?;
            object = Some(Value::read(&mut stream)?);
            let _is_eliminated = stream.byte()?;
        }
        object
    }

    /// The length and the items of the list that a field of a scope points at, unless it is empty.
    fn list(&self, scope: u32, field: usize) -> Option<(u32, Stream<'_>)> {
        let mut fields = self.stream(scope)?;
        let position = iter::from_fn(|| fields.unsigned()).nth(field);
        let mut stream = self.stream(position.filter(|&position| position != 0)?)?;
        Some((stream.unsigned().filter(|&length| length > 0)?, stream))
    }

    fn stream(&self, position: u32) -> Option<Stream<'_>> {
        Some(Stream::new(
            self.scopes.get(position as usize..)?,
            self.encoding,
        ))
    }

    fn places(&self, position: u32) -> Option<Vec<Place>> {
        self.chain(position, |place, _| place)
    }

    /// Something of a scope and of each of its callers', from its place and its position.
    fn chain<T>(&self, mut position: u32, pick: fn(Place, u32) -> T) -> Option<Vec<T>> {
        let mut scopes = Vec::new();
        while position != 0 {
            if scopes.len() == MAX_INLINING_DEPTH {
                return None;
            }
            let mut stream = self.stream(position)?;
            let own = mem::replace(&mut position, stream.unsigned()?);
            let method = *self
                .metadata
                .get(stream.unsigned()?.checked_sub(1)? as usize)?;
            // Stored plus one, since -1 stands for the method's entry.
            let bci = stream.unsigned()?.saturating_sub(1);
            scopes.push(pick((method, bci.into()), own));
        }
        Some(scopes)
    }
}
