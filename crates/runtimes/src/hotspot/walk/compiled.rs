//! Frames of compiled methods. Each has a fixed size, and ends in the caller's fp and pc.

use pitot_unwind::{Cursor, End, Position};

use super::callers::LOOKAHEAD;
use super::state::{Step, Walk};
use crate::hotspot::code_cache::Site;
use crate::hotspot::kind::Kind;
use crate::hotspot::methods::Missing;
use crate::hotspot::prologue::Shape;

/// Compiled code pushes a few words around some calls to stubs.
const MAX_PUSHED_WORDS: u64 = 8;

impl Walk<'_> {
    /// `registers` are given where execution stopped in this frame.
    pub fn step_blob(&mut self, at: Position, registers: Option<&Cursor>) -> Step {
        let site = match registers {
            Some(_) => self.site(at.pc, true),
            None => self.return_site(at),
        };
        let site = match site {
            Ok(site) if site.is_return => site,
            Ok(_) | Err(Missing::Invalid) => {
                return Step {
                    frame: None,
                    caller: Err(End::BadFrame),
                };
            }
            // Without the frame's size, a search could only find a dead frame's return address.
            Err(missing) => {
                return Step {
                    frame: Some(self.unnamed(missing)),
                    caller: Err(End::NoUnwindInfo),
                };
            }
        };
        let caller = match site.blob.nmethod() {
            Some(_) if site.blob.frame_bytes > 0 => self.leave_method(at, &site),
            _ => self.leave_stub(at, &site, registers),
        };
        let is_compiled = site
            .blob
            .nmethod()
            .is_some_and(|code| code.kind != Kind::Native);
        let is_approximate = is_compiled && site.exact && !self.jvm.has_exact_leaves(&site.blob);
        self.jvm.tally.approximate += u64::from(is_approximate);
        self.jvm.tally.early += u64::from(is_approximate && self.jvm.records_all_inlining);
        Step {
            frame: Some(self.site_frame(&site)),
            caller,
        }
    }

    fn leave_method(&mut self, at: Position, site: &Site) -> Result<Position, End> {
        let likeliest = self.by_shape(at, site.shape);
        if self.doubts(&site.blob) {
            self.guessed = true;
            return self.choose([likeliest]);
        }
        match likeliest {
            Ok(caller) if !site.exact && self.jvm.owns(caller.pc) => return likeliest,
            Ok(caller) if self.jvm.owns(caller.pc) && self.is_plausible(caller, LOOKAHEAD) => {
                return likeliest;
            }
            Ok(_) => {}
            Err(_) => return likeliest,
        }
        // Out-of-line code may run after the frame was dropped, as a poll on return does.
        let dropped = site.exact.then_some(Shape::frameless(self.arch()));
        let pushed =
            (1..=MAX_PUSHED_WORDS).map(|words| Shape::whole(site.blob.frame_bytes + 8 * words));
        let mut others: Vec<_> = (dropped.into_iter().chain(pushed))
            .map(|shape| self.by_shape(at, shape))
            .collect();
        others.push(self.by_frame_pointer(at));
        // Only the JVM's own code calls a compiled method.
        others.retain(|other| other.is_ok_and(|other| self.jvm.owns(other.pc)));
        self.choose(others)
    }
}
