//! The samples of a real JVM, walked in an image of its memory that tells lies.
//!
//! `seeds.py` makes the images. An input picks one and a sample, and the rest of it is [`Lie`]s.

#![no_main]

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use pitot_process::Module;
use pitot_result::SourceFrame;
use pitot_runtimes::hotspot::{Jvm, JvmWalker, Kind, Process};
use pitot_unwind::{
    AddressSpace, Arch, Frame, Method, Region, Registers, Snapshot, Unwinder, Walker,
};

const PAGE: u64 = 4096;
/// rax to rip, and r8 to r15.
const REGISTER_MASK: u64 = 0xff_01ff;
const REGISTER_BYTES: usize = 17 * 8;
const SAMPLES_WALKED: usize = 4;

/// The file is a row of `kind, key, length, bytes`.
#[derive(Default)]
struct Image {
    base: u64,
    readable: BTreeMap<u64, u64>,
    /// Those that are not all zeros.
    pages: HashMap<u64, Vec<u8>>,
    /// A thread's id, and its registers followed by its stack.
    samples: Vec<(u32, Vec<u8>)>,
}

static IMAGES: LazyLock<Vec<Image>> = LazyLock::new(|| {
    let directory = std::env::var_os("PITOT_FUZZ_JVMS").expect("`run` sets PITOT_FUZZ_JVMS");
    let mut paths = Vec::from_iter(
        std::fs::read_dir(directory)
            .unwrap()
            .map(|f| f.unwrap().path()),
    );
    paths.sort();
    let read = |path| Image::parse(&std::fs::read(path).unwrap());
    paths.iter().map(read).collect()
});

fn word(bytes: &[u8]) -> u64 {
    (bytes.iter().take(8).rev()).fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl Image {
    fn parse(mut rest: &[u8]) -> Self {
        let mut image = Self::default();
        while let Some(header) = rest.split_off(..17) {
            let key = word(&header[1..]);
            let bytes = rest.split_off(..word(&header[9..]) as usize).unwrap();
            match header[0] {
                b'B' => image.base = key,
                b'R' => drop(image.readable.insert(key, word(bytes))),
                b'P' => drop(image.pages.insert(key, bytes.into())),
                _ => image.samples.push((key as u32, bytes.into())),
            }
        }
        image
    }

    fn read(&self, mut address: u64, mut bytes: &mut [u8]) -> bool {
        while !bytes.is_empty() {
            let mapping = self.readable.range(..=address).next_back();
            if mapping.is_none_or(|(_, &end)| end <= address) {
                return false;
            }
            let offset = address % PAGE;
            let size = bytes.len().min((PAGE - offset) as usize);
            let part = bytes.split_off_mut(..size).unwrap();
            match self.pages.get(&(address - offset)) {
                Some(page) => part.copy_from_slice(&page[offset as usize..][..size]),
                None => part.fill(0),
            }
            address += size as u64;
        }
        true
    }
}

/// Changes a number in one read, which goes by its turn, since few addresses are ever read.
struct Lie<'a>(&'a [u8; 14]);

impl Lie<'_> {
    /// Reads count from 0 for opening the JVM, and from `WALKS` for the samples.
    const WALKS: u64 = 512;
    const STACK: u64 = 1023;

    fn tell(&self, turn: u64, bytes: &mut [u8]) {
        let (how, value) = (self.0[4], word(&self.0[6..]));
        let width = 1 << (how & 3);
        if word(&self.0[..2]) % 1024 != turn || bytes.len() < width {
            return;
        }
        let at = word(&self.0[2..4]) as usize % (bytes.len() / width) * width;
        let field = &mut bytes[at..at + width];
        let told = match how >> 2 & 3 {
            0 => value,
            1 => word(field).wrapping_add_signed((self.0[5] as i8).into()),
            2 => word(field) ^ 1 << (self.0[5] % 64),
            _ => u64::MAX >> (self.0[5] % 64),
        };
        field.copy_from_slice(&told.to_le_bytes()[..width]);
    }
}

struct Liar {
    image: &'static Image,
    lies: Vec<[u8; 14]>,
    turn: Cell<u64>,
    /// A place that is read again lies again, so that a second look does not expose it.
    first_turns: RefCell<HashMap<u64, u64>>,
    time: Cell<u64>,
}

impl Liar {
    fn distort(&self, turn: u64, bytes: &mut [u8]) {
        (self.lies.iter()).for_each(|lie| Lie(lie).tell(turn, bytes));
    }
}

impl Process for Liar {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let is_read = self.image.read(address, bytes);
        let mut turns = self.first_turns.borrow_mut();
        let next = || self.turn.replace(self.turn.get() + 1);
        self.distort(*turns.entry(address).or_insert_with(next), bytes);
        is_read
    }

    fn now(&self) -> u64 {
        self.time.replace(self.time.get() + 1000)
    }

    fn frame(&self, kind: Kind, scopes: Vec<SourceFrame>) -> Frame {
        Frame {
            module: kind as u32 + 1,
            address: scopes.len() as u64,
        }
    }
}

/// Native code with frame pointers and no tables, everywhere.
struct Native<'a>(Module, [Box<dyn Walker<Module> + 'a>; 1]);

impl<'a> Native<'a> {
    fn with(jvm: &'a mut Jvm, time: u64) -> Self {
        let walker = Box::new(JvmWalker::new(jvm, time));
        Self(Module::generated(0, Vec::new()), [walker])
    }
}

impl AddressSpace for Native<'_> {
    type Module = Module;

    fn region(&self, _: u64) -> Option<Region<'_, Module>> {
        Some(Region {
            start: 0,
            end: u64::MAX,
            bias: 0,
            module: &self.0,
        })
    }

    fn walkers(&self) -> &[Box<dyn Walker<Module> + '_>] {
        &self.1
    }
}

thread_local! {
    static UNWINDER: RefCell<Unwinder> = Unwinder::new(Arch::X86_64, Method::FramePointers).into();
}

pitot_fuzz::target!(walk);

fn walk(input: &[u8]) {
    let [image, first, lies @ ..] = input else {
        return;
    };
    let image = &IMAGES[usize::from(*image) % IMAGES.len()];
    let liar = Rc::new(Liar {
        image,
        lies: lies.as_chunks().0.into(),
        turn: 0.into(),
        first_turns: RefCell::default(),
        time: 0.into(),
    });
    let Ok(mut jvm) = Jvm::open(liar.clone(), image.base) else {
        assert!(!liar.lies.is_empty(), "the image itself does not open");
        return;
    };
    liar.turn.set(Lie::WALKS);
    let samples = image.samples.iter().cycle().skip(usize::from(*first));
    for (tid, sample) in samples.take(SAMPLES_WALKED) {
        let mut sample = sample.clone();
        liar.distort(Lie::STACK, &mut sample);
        let (registers, stack) = sample.split_at(REGISTER_BYTES);
        let snapshot = Snapshot {
            registers: &Registers::from_perf(Arch::X86_64, REGISTER_MASK, registers).unwrap(),
            stack,
            copy_was_full: false,
            chain: &[],
            chain_was_full: false,
            precise: None,
        };
        liar.time.set(liar.time.get() + 50_000_000);
        jvm.thread_name(*tid, stack);
        let space = Native::with(&mut jvm, liar.now());
        UNWINDER.with_borrow_mut(|unwinder| unwinder.walk(&snapshot, &space, &mut Vec::new()));
    }
}
