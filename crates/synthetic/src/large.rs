//! A result as large and as varied as that of a big program which ran for hours.

use std::collections::HashMap;
use std::path::Path;

use fastrand::Rng;
use pitot_result::{
    Caller, Frame, FrameName, LogWriter, Module, ModuleKind, Rank, SourceFrame, StackEnd,
};

use crate::{NewPart, NewRun};

const FUNCTIONS: u32 = 20_000;
const MODULES: u32 = 12;
/// The addresses in a function: its calls, or where samples fall.
const CALLS: u32 = 8;
const ADDRESSES: u32 = 32;
const DEPTHS: std::ops::Range<u32> = 12..40;
/// The first and the last tenth of a run are in code of their own.
const PHASES: usize = 3;

#[derive(Clone, Copy)]
pub struct Large {
    /// Of each rank.
    pub samples: u64,
    pub ranks: u32,
    pub threads: u32,
    pub events: u32,
    /// How many stacks the samples are drawn from, the nth with a chance of about 1/n.
    pub stacks: usize,
    pub seed: u64,
    /// Half of the samples are of blocked time, and `events` does not apply.
    pub has_waits: bool,
}

/// What every rank runs.
#[derive(Default)]
struct Program {
    /// A caller's node, and an address.
    nodes: Vec<(Option<u32>, u32)>,
    leaves: [Vec<u32>; PHASES],
}

/// The log's id for each node and address that a rank has used.
struct Written {
    nodes: Vec<Option<u32>>,
    frames: Vec<Option<u32>>,
}

impl Large {
    pub fn write(mut self, result: &Path) {
        let program = Program::new(self.stacks);
        let named = ["cycles", "instructions"].into_iter().map(String::from);
        let events: Vec<String> = match self.events {
            _ if self.has_waits => vec!["cpu-clock".into(), "wait-time".into()],
            1 => vec!["cpu-clock".into()],
            count => named
                .chain((3..).map(|number| format!("SYNTHETIC_EVENT.NUMBER_{number}")))
                .take(count as usize)
                .collect(),
        };
        self.events = events.len() as u32;
        let events: Vec<&str> = events.iter().map(String::as_str).collect();
        for index in 0..self.ranks {
            let rank = (self.ranks > 1).then_some(Rank {
                index,
                of: Some(self.ranks),
            });
            let mut random = Rng::with_seed(self.seed << 32 | u64::from(index));
            NewPart::create(result, rank)
                .run(&events, |run| self.fill(run, &program, &mut random))
                .finish();
        }
    }

    fn fill(self, run: &mut NewRun, program: &Program, random: &mut Rng) {
        for module in 0..MODULES {
            let path = format!("/build/libpart{module}.so");
            run.log.define_module(
                module,
                Module {
                    build_id: vec![module as u8; 20],
                    ..Module::pseudo(ModuleKind::Binary, &path)
                },
            );
        }
        let mut written = Written {
            nodes: vec![None; program.nodes.len()],
            frames: vec![None; (FUNCTIONS * ADDRESSES) as usize],
        };
        let names: Vec<String> = (0..self.threads)
            .map(|thread| format!("worker-{thread}"))
            .collect();
        let in_a_tick = u64::from(self.threads * self.events);
        for sample in 0..self.samples {
            let (thread, tenth) = (
                (sample % u64::from(self.threads)) as u32,
                10 * sample / self.samples,
            );
            let leaves = &program.leaves[usize::from(tenth > 0) + usize::from(tenth == 9)];
            let leaf = leaves[skewed(leaves.len() as u32, random) as usize];
            run.event = (sample % in_a_tick) as u32 / self.threads;
            run.time_us = sample / in_a_tick * 1000 + random.u64(..50);
            run.cpu = thread % 8;
            let stack = written.stack(program, leaf, &mut run.log);
            run.on(("sim", 100), (&names[thread as usize], 100 + thread))
                .sample(stack);
        }
    }
}

/// Below `count`.
fn skewed(count: u32, random: &mut Rng) -> u32 {
    (f64::from(count + 1).powf(random.f64()) as u32 - 1).min(count - 1)
}

impl Program {
    fn new(stacks: usize) -> Self {
        let (mut program, mut ids, mut random) =
            (Self::default(), HashMap::new(), Rng::with_seed(1));
        let mut node = |nodes: &mut Vec<_>, caller: Option<u32>, address: u32| {
            *ids.entry((caller, address)).or_insert_with(|| {
                nodes.push((caller, address));
                nodes.len() as u32 - 1
            })
        };
        for (phase, count) in [stacks / 10, stacks - stacks / 5, stacks / 10]
            .into_iter()
            .enumerate()
        {
            for _ in 0..count.max(1) {
                let (mut caller, mut function) = (None, 0);
                for depth in 0..random.u32(DEPTHS) {
                    // Most calls on a stack are the usual ones.
                    let call = match depth {
                        0 => phase as u32,
                        _ if random.u8(..8) == 0 => skewed(CALLS, &mut random),
                        _ => 0,
                    };
                    let address = function * ADDRESSES + call;
                    caller = Some(node(&mut program.nodes, caller, address));
                    function = Rng::with_seed(address.into()).u32(1..FUNCTIONS);
                }
                let leaf = node(
                    &mut program.nodes,
                    caller,
                    function * ADDRESSES + skewed(ADDRESSES, &mut random),
                );
                program.leaves[phase].push(leaf);
            }
        }
        program
    }
}

impl Written {
    fn stack(&mut self, program: &Program, node: u32, log: &mut LogWriter) -> u32 {
        if let Some(id) = self.nodes[node as usize] {
            return id;
        }
        let (caller, address) = program.nodes[node as usize];
        let caller = caller.map_or(Caller::End(StackEnd::Root), |caller| {
            Caller::Stack(self.stack(program, caller, log))
        });
        let frame = *self.frames[address as usize].get_or_insert_with(|| add_frame(address, log));
        *self.nodes[node as usize].insert(log.add_stack(caller, frame))
    }
}

/// One address in four is in inlined code.
fn add_frame(address: u32, log: &mut LogWriter) -> u32 {
    let (function, offset) = (address / ADDRESSES, address % ADDRESSES);
    let frame = |function: u32| SourceFrame {
        function: match function {
            0 => "main".into(),
            _ => format!(
                "sim::part{}::Mesh<double>::step_{function}(int)",
                function % MODULES
            )
            .into(),
        },
        file: Some(format!("/build/src/file{}.cpp", function / 20).into()),
        line: Some(function % 20 * 50 + offset + 1),
        local_to: None,
    };
    let inlined = (offset % 4 == 3).then(|| frame(FUNCTIONS + address % 499));
    let id = log.add_frame(Frame {
        module: function % MODULES,
        address: 4 * u64::from(address),
    });
    let name = FrameName {
        function_start: Some(4 * u64::from(address - offset)),
        source: inlined.into_iter().chain([frame(function)]).collect(),
    };
    log.name_frame(id, 4 * u64::from(address), &name);
    id
}
