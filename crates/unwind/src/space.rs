//! How the unwinder sees a process.

use std::ops::Range;

use crate::{Frame, Tables, Walker};

/// An executable, a library or anonymous code. Addresses are its own ELF virtual addresses.
pub trait Module {
    /// Keys the rule cache, so it must never be reused for other code.
    fn id(&self) -> u32;
    fn eh_frame(&self) -> Option<&Tables>;
    /// Asked for only when `eh_frame` has no entry for an address, so it may load lazily.
    fn debug_frame(&self) -> Option<&Tables>;
    /// Up to `len` bytes of code; none if no file backs the address.
    fn read_code(&self, address: u64, len: usize) -> Vec<u8>;
    fn entry_point(&self) -> Option<u64>;
    /// Whether this function is libc's caller of `main` or of a thread's start routine. Of code
    /// without unwind tables, only one byte is given.
    fn is_thread_base(&self, function: Range<u64>) -> bool;

    /// What Go's own table says of an address. It is asked before the others.
    fn go_frame(&self, _address: u64) -> Option<GoFrame> {
        None
    }

    /// All that is loaded from its file. `read_code` gives the bytes, of data too.
    fn segments(&self) -> Vec<Segment> {
        Vec::new()
    }
}

pub struct GoFrame {
    pub function: Range<u64>,
    /// How far the function has moved the stack pointer.
    pub size: u32,
    pub is_root: bool,
}

pub struct Segment {
    pub address: u64,
    pub size: u64,
    pub is_code: bool,
}

/// An executable mapping, from `start` up to `end` in run-time addresses.
pub struct Region<'a, M> {
    pub start: u64,
    pub end: u64,
    /// A run-time address minus its module address, wrapping.
    pub bias: u64,
    pub module: &'a M,
}

/// The executable mappings of a process at the time of a sample.
pub trait AddressSpace {
    type Module: Module;
    fn region(&self, address: u64) -> Option<Region<'_, Self::Module>>;

    /// The process's runtimes. Of those that know an answer, the first gives it.
    fn walkers(&self) -> &[Box<dyn Walker<Self::Module> + '_>] {
        &[]
    }

    /// The runtime that walks the frames of the code at `pc`.
    fn owner(&self, pc: u64) -> Option<&dyn Walker<Self::Module>> {
        let owner = self.walkers().iter().find(|walker| walker.owns(pc))?;
        Some(&**owner)
    }
}

/// A place in mapped code.
pub(crate) struct Site<'a, M> {
    pub module: &'a M,
    pub frame: Frame,
    /// Execution stopped at `frame.address`, rather than in a call that ends there.
    pub exact: bool,
    pub bias: u64,
}

impl<M> Clone for Site<'_, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Site<'_, M> {}

impl<M> Site<'_, M> {
    /// The module address of the instruction that runs next.
    pub fn pc(&self) -> u64 {
        self.frame.address.wrapping_add(u64::from(!self.exact))
    }

    /// The frame's address at run time.
    pub fn address(&self) -> u64 {
        self.frame.address.wrapping_add(self.bias)
    }

    /// The instruction at another address of the same module.
    pub fn at(mut self, address: u64) -> Self {
        (self.frame.address, self.exact) = (address, true);
        self
    }

    /// The call that ends at another address of the same module.
    pub fn returning_to(mut self, address: u64) -> Self {
        (self.frame.address, self.exact) = (address.wrapping_sub(1), false);
        self
    }
}

/// Finds sites, remembering the last region because callers mostly share their callee's.
pub(crate) struct Locator<'a, S: AddressSpace> {
    pub space: &'a S,
    last: Option<(Region<'a, S::Module>, u32)>,
}

impl<'a, S: AddressSpace> Locator<'a, S> {
    pub fn new(space: &'a S) -> Self {
        Locator { space, last: None }
    }

    /// Whether the code at a run-time address comes with unwind tables.
    pub fn has_tables(&self, address: u64) -> bool {
        let region = self.space.region(address);
        region.is_some_and(|region| region.module.eh_frame().is_some())
    }

    /// The addresses of the region that the last site was in.
    pub fn last_range(&self) -> Range<u64> {
        (self.last.as_ref()).map_or(0..0, |(region, _)| region.start..region.end)
    }

    /// The site of a run-time pc, which is a return address unless `exact`.
    #[inline(always)]
    pub fn site(&mut self, pc: u64, exact: bool) -> Option<Site<'a, S::Module>> {
        let address = pc.checked_sub(u64::from(!exact))?;
        let (region, id) = match &self.last {
            Some(last) if (last.0.start..last.0.end).contains(&address) => last,
            _ => {
                let region = self.space.region(address)?;
                let id = region.module.id();
                self.last.insert((region, id))
            }
        };
        Some(Site {
            module: region.module,
            frame: Frame {
                module: *id,
                address: address.wrapping_sub(region.bias),
            },
            exact,
            bias: region.bias,
        })
    }
}
