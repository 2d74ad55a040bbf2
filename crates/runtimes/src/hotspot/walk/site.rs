//! Works out the shape and the name of a frame from its pc in a blob.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use pitot_unwind::{Frame, Position, is_return_site};

use super::state::Walk;
use crate::hotspot::blob::{Blob, Content, Nmethod};
use crate::hotspot::code_cache::Site;
use crate::hotspot::inlining::Inlining;
use crate::hotspot::jvm::Jvm;
use crate::hotspot::kind::Kind;
use crate::hotspot::methods::Missing;
use crate::hotspot::prologue::{self, Shape};

impl Walk<'_> {
    /// The site of a return address, seeing through deoptimisation.
    pub fn return_site(&mut self, at: Position) -> Result<Rc<Site>, Missing> {
        let site = self.site(at.pc, false)?;
        match site.blob.nmethod() {
            Some(nmethod) if !site.is_return && nmethod.deopt_handlers.contains(&at.pc) => {
                let original = self
                    .stack
                    .read(at.sp.wrapping_add(nmethod.original_pc_offset));
                match original {
                    Ok(pc) if site.blob.extent.contains(&pc) => self.site(pc, false),
                    _ => self.site(nmethod.entry, true),
                }
            }
            _ => Ok(site),
        }
    }

    pub(super) fn site(&mut self, pc: u64, exact: bool) -> Result<Rc<Site>, Missing> {
        let jvm = &mut *self.jvm;
        let known = jvm.code.sites.get(&(pc, exact)).cloned();
        let is_current = |site: &Rc<Site>| {
            jvm.code
                .confirm(&jvm.vm, &mut jvm.changes, &site.blob, self.time)
        };
        let site = match known.filter(is_current) {
            Some(site) => site,
            None => {
                let byte = pc.wrapping_sub(u64::from(!exact));
                let blob = jvm.code.find(&jvm.vm, &mut jvm.changes, byte, self.time)?;
                let site = Rc::new(self.study(blob, pc, exact)?);
                self.jvm.code.sites.insert((pc, exact), site.clone());
                site
            }
        };
        site.blob.last_used.set(self.time);
        Ok(site)
    }

    fn study(&self, blob: Rc<Blob>, pc: u64, exact: bool) -> Result<Site, Missing> {
        let vm = &self.jvm.vm;
        let offset = pc
            .checked_sub(blob.code_start)
            .ok_or(match self.doubts(&blob) {
                true => Missing::Stale,
                false => Missing::Invalid,
            })?;
        let is_described = || {
            !self.doubts(&blob)
                && blob
                    .debug_info(vm)
                    .is_some_and(|info| info.describes(offset))
        };
        let follows_call = || is_return_site(vm.layout.arch, &vm.memory, pc);
        let is_return = exact || is_described() || follows_call() || blob.is_barrier();
        if !is_return && self.doubts(&blob) {
            return Err(Missing::Stale);
        }
        let shape = match blob.nmethod() {
            Some(nmethod) if exact && pc < nmethod.entry && nmethod.is_entered_by_call() => {
                Shape::frameless(vm.layout.arch)
            }
            Some(nmethod) if exact => prologue::at_leaf(vm, nmethod.entry, blob.frame_bytes, pc),
            None if exact => Shape::whole(blob.frame_bytes),
            _ => prologue::at_return(vm, blob.frame_bytes, pc),
        };
        Ok(Site {
            blob,
            pc,
            exact,
            is_return,
            shape,
            rules: OnceCell::new(),
            shape_by_exit: OnceCell::new(),
            frame: Cell::new(None),
        })
    }

    /// Whether other code may have been in the blob's place when the sample was taken.
    pub fn doubts(&self, blob: &Blob) -> bool {
        self.time < blob.first_seen
            && blob.is_replaceable()
            && self.jvm.changes.doubts_new_code(self.time)
    }

    pub(super) fn site_frame(&mut self, site: &Site) -> Frame {
        let frame = match (site.frame.get(), &site.blob.content) {
            _ if self.doubts(&site.blob) => Err(Missing::Stale),
            (_, Content::Method(_)) if self.jvm.changes.ended_unwatched(self.time) => {
                Err(Missing::Unread)
            }
            (Some(frame), _) => return frame,
            (None, Content::Stub(name)) => Ok(self
                .jvm
                .vm
                .label(Kind::Stub, stub_name(self.jvm, site, name))),
            (None, Content::Method(nmethod)) => self.method_frame(site, nmethod),
        };
        site.frame.set(frame.ok());
        frame.unwrap_or_else(|missing| self.unnamed(missing))
    }

    fn method_frame(&mut self, site: &Site, nmethod: &Nmethod) -> Result<Frame, Missing> {
        let jvm = &mut *self.jvm;
        let info = site
            .blob
            .debug_info(&jvm.vm)
            .ok_or_else(|| match jvm.vm.is_alive() {
                true => Missing::Stale,
                false => Missing::Unread,
            })?;
        let offset = (site.pc - site.blob.code_start).saturating_sub(u64::from(!site.exact));
        let mut places = info.scopes(offset).ok_or(Missing::Invalid)?;
        let is_in_body = site.shape.is_in_body(site.blob.frame_bytes);
        let is_exact =
            !site.exact || nmethod.kind == Kind::Native || jvm.has_exact_leaves(&site.blob);
        let has_line = is_exact && !places.is_empty();
        if !is_exact && is_in_body {
            let code = site.blob.code_start..site.blob.extent.end;
            let read = || Inlining::read(&jvm.vm, code, nmethod.entry, info);
            places = nmethod
                .inlining
                .get_or_init(read)
                .certain(&jvm.vm, offset, &places);
        }
        if places.is_empty() {
            places.push((nmethod.method, 0));
        } else if !is_in_body {
            // The next described instruction may be inlined, but a prologue never is.
            places.drain(..places.len() - 1);
        }
        if places.last().map(|&(method, _)| method) != Some(nmethod.method) {
            return Err(Missing::Invalid);
        }
        let scope = |(depth, (method, bci))| {
            let known = jvm
                .methods
                .get(&jvm.vm, &mut jvm.changes, method, self.time)?;
            let mut scope = known.method.scope(bci);
            scope.line = scope.line.filter(|_| has_line || depth > 0);
            Ok(scope)
        };
        let scopes = places
            .into_iter()
            .enumerate()
            .map(scope)
            .collect::<Result<_, _>>()?;
        Ok(jvm.vm.memory.0.frame(nmethod.kind, scopes))
    }
}

fn stub_name<'a>(jvm: &Jvm, site: &Site, blob_name: &'a str) -> &'a str {
    match blob_name {
        _ if site.pc == jvm.vm.call_stub_return => "call_stub",
        _ if site.blob.is_barrier() && !site.exact => "[frozen frames]",
        // Each release numbers or describes these in its own way.
        _ if blob_name.starts_with("StubRoutines") => "StubRoutines",
        name => name,
    }
}
