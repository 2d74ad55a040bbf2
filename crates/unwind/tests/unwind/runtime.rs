//! A runtime that has frames inside a native function with unwind tables, as an interpreter has.

use pitot_unwind::{
    AddressSpace, Arch, End, Exit, Frame, Method, Position, Region, Snapshot, Start, Tables,
    Unwinder, Walker,
};

use crate::modules::{Space, TestModule, debug_frame, registers, section, words};

const SP: u64 = 0x7fff_0000;
const LEAF: u64 = 0x1000;
const INTERPRETER: u64 = 0x1040;
const ROOT: u64 = 0x1080;

/// Its native frame has one word, which stands for two frames of a script.
struct Interpreter(fn(Position) -> Exit);

impl Walker<TestModule> for Interpreter {
    fn owns(&self, pc: u64) -> bool {
        (INTERPRETER..ROOT).contains(&pc)
    }

    fn walk(&self, start: &Start, frames: &mut Vec<Frame>) -> Result<Exit, End> {
        let sp = start.cursor.sp;
        let script = start.stack.read(sp)?;
        frames.pop();
        frames.extend([script, script + 1].map(|address| Frame { module: 9, address }));
        Ok(self.0(Position {
            pc: start.stack.read(sp + 8)?,
            sp: sp + 16,
            fp: 0,
        }))
    }
}

struct Hosting(Space, [Box<dyn Walker<TestModule>>; 1]);

impl AddressSpace for Hosting {
    type Module = TestModule;

    fn region(&self, address: u64) -> Option<Region<'_, TestModule>> {
        self.0.region(address)
    }

    fn walkers(&self) -> &[Box<dyn Walker<TestModule> + '_>] {
        &self.1
    }
}

fn walk(exit: fn(Position) -> Exit) -> (Vec<u64>, End) {
    let function = |start: u64, rules: &'static [u8]| (start..start + 0x40, rules);
    let functions = [
        function(LEAF, &[]),
        function(INTERPRETER, &[0x0e, 16]),
        function(ROOT, &[0x07, 16]),
    ];
    let cfi = debug_frame(Arch::X86_64, &functions);
    let module = TestModule {
        debug_frame: Some(Tables::from_debug_frame(section(0, &cfi))),
        ..TestModule::default()
    };
    let space = Hosting(
        Space::of(LEAF..ROOT + 0x40, module),
        [Box::new(Interpreter(exit))],
    );
    let snapshot = Snapshot {
        registers: &registers(Arch::X86_64, &[(7, SP), (8, LEAF)]),
        stack: &words([INTERPRETER + 8, 70, ROOT + 8]),
        copy_was_full: false,
        chain: &[],
        chain_was_full: false,
        precise: None,
    };
    let mut frames = Vec::new();
    let end = Unwinder::new(Arch::X86_64, Method::Auto).walk(&snapshot, &space, &mut frames);
    (frames.iter().map(|frame| frame.address).collect(), end)
}

#[test]
fn its_frames_take_the_functions_place_however_that_is_left() {
    let frames = vec![LEAF, 70, 71, ROOT + 7];
    assert_eq!(walk(|_| Exit::Native), (frames.clone(), End::Root));
    assert_eq!(walk(Exit::To), (frames.clone(), End::Root));
    assert_eq!(walk(Exit::Guess), (frames, End::RootByGuess));
}
