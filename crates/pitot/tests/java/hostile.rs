//! Walks a real JVM's stack while its memory is garbled on the way.

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use nix::sys::signal::Signal;
use pitot_process::Module;
use pitot_result::SourceFrame;
use pitot_runtimes::hotspot::{Jvm, JvmWalker, Kind, Process};
use pitot_testing::{Running, wait_until};
use pitot_unwind::{
    AddressSpace, Arch, Frame, Method, Region, Registers, Snapshot, Unwinder, Walker,
};

use crate::jdk::Jdk;

const STACK_BYTES: usize = 4096;
/// Far more than any walk needs. A loop that garbage can keep going would pass it.
const MAX_READS: u64 = 1_000_000;

struct Garbled {
    memory: File,
    random: Cell<u64>,
    /// One read in this many is changed; none if 0.
    rarity: Cell<u64>,
    reads: Cell<u64>,
    names: RefCell<Vec<String>>,
}

impl Garbled {
    fn below(&self, limit: u64) -> u64 {
        self.random.set(
            self.random
                .get()
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1),
        );
        (self.random.get() >> 24) % limit
    }
}

impl Process for Garbled {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        assert!(self.reads.replace(self.reads.get() + 1) < MAX_READS);
        let is_read = self.memory.read_exact_at(bytes, address).is_ok();
        if self.rarity.get() > 0 && self.below(self.rarity.get()) == 0 {
            let start = self.below(bytes.len() as u64) as usize & !3;
            let value = [0, 0xff, 0x7f, self.below(256) as u8][self.below(4) as usize];
            bytes[start..]
                .iter_mut()
                .take(1 << self.below(5))
                .for_each(|byte| *byte = value);
        }
        is_read
    }

    fn now(&self) -> u64 {
        self.reads.get()
    }

    fn frame(&self, _: Kind, scopes: Vec<SourceFrame>) -> Frame {
        self.names
            .borrow_mut()
            .extend(scopes.iter().map(|scope| scope.function.to_string()));
        Frame {
            module: 1,
            address: 0,
        }
    }
}

/// All of memory, as code about which nothing is known.
struct Unknown<'a>(Module, [Box<dyn Walker<Module> + 'a>; 1]);

impl<'a> Unknown<'a> {
    fn with(jvm: &'a mut Jvm, time: u64) -> Self {
        let walker = Box::new(JvmWalker::new(jvm, time));
        Self(Module::generated(0, Vec::new()), [walker])
    }
}

impl AddressSpace for Unknown<'_> {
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

fn hexadecimal(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

/// The id and the stack pointer of the thread that runs `main`, once it has stopped.
fn stop_main_thread(java: &Running) -> (u32, u64) {
    let tasks = format!("/proc/{}/task", java.pid());
    let main = fs::read_dir(tasks).unwrap().nth(1).unwrap().unwrap();
    let state = || fs::read_to_string(main.path().join("syscall")).unwrap();
    java.signal(Signal::SIGSTOP);
    wait_until("the JVM to stop", || {
        fs::read_to_string(main.path().join("stat"))
            .unwrap()
            .contains(") T ")
    });
    let sp = hexadecimal(state().split_whitespace().nth_back(1).unwrap());
    (main.file_name().to_str().unwrap().parse().unwrap(), sp)
}

/// Starts a walk at each return address in the stack, and from just before it.
fn walk_everywhere(jvm: &mut Jvm, process: &Garbled, sp: u64, stack: &[u8]) {
    const FP_SP_AND_PC: u64 = 0b111 << 6;
    let mut unwinder = Unwinder::new(Arch::X86_64, Method::Auto);
    for (index, pair) in stack.as_chunks().0.windows(2).enumerate() {
        let [fp, pc] = [pair[0], pair[1]].map(u64::from_le_bytes);
        let above = 8 * (index + 2);
        for pc in [pc, pc.wrapping_sub(process.below(64))] {
            if jvm.owns(pc) {
                let values = [fp, sp + above as u64, pc].map(u64::to_le_bytes).concat();
                let registers = &Registers::from_perf(Arch::X86_64, FP_SP_AND_PC, &values).unwrap();
                let snapshot = Snapshot {
                    registers,
                    stack: &stack[above..],
                    copy_was_full: true,
                    chain: &[],
                    chain_was_full: false,
                    precise: None,
                };
                let space = Unknown::with(jvm, process.now());
                unwinder.walk(&snapshot, &space, &mut Vec::new());
            }
        }
    }
}

on_each_jdk!(garbage_neither_crashes_nor_hangs_the_walk);
fn garbage_neither_crashes_nor_hangs_the_walk(jdk: &Jdk) {
    let java = Running::start(jdk.command(jdk.tool("java")).args([
        "-XX:+PrintCompilation",
        "Chain",
        "600",
    ]));
    java.wait_for("Chain::recurse");
    std::thread::sleep(std::time::Duration::from_millis(200));
    let (tid, sp) = stop_main_thread(&java);
    let maps = fs::read_to_string(format!("/proc/{}/maps", java.pid())).unwrap();
    let library = maps
        .lines()
        .find(|line| line.ends_with("/libjvm.so"))
        .unwrap();
    let base = hexadecimal(library.split_once('-').unwrap().0);
    let memory = File::open(format!("/proc/{}/mem", java.pid())).unwrap();
    let mut stack = vec![0; STACK_BYTES];
    memory.read_exact_at(&mut stack, sp).unwrap();

    let rounds = std::env::var("PITOT_TEST_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let process = Rc::new(Garbled {
            memory: memory.try_clone().unwrap(),
            random: Cell::new(seed),
            rarity: Cell::new(seed % 4 * 20),
            reads: Cell::new(0),
            names: RefCell::default(),
        });
        let Ok(mut jvm) = Jvm::open(process.clone(), base) else {
            assert_ne!(process.rarity.get(), 0);
            continue;
        };
        process.rarity.set(seed % 17);
        walk_everywhere(&mut jvm, &process, sp, &stack);
        let name = jvm.thread_name(tid, &stack);
        jvm.thread_name(0, &stack);
        if seed == 0 {
            assert_eq!(name.as_deref(), Some("main"));
            assert!(process.names.borrow().contains(&"Chain.main".into()));
        }
    }
}
