//! Looks up each distinct address once, in the background, while its file is still held open.

use std::collections::hash_map::Entry;
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use pitot_process::Module;
use pitot_result::{Code, Diagnostic, FrameName, SourceFrame, diagnostic};
use pitot_symbols::{Location, Symbolizer};
use rustc_hash::FxHashMap;

use super::code_reader::CodeReader;
use super::hot_code::{self, Function};
use crate::message::{Message, Request};
use crate::unwind::kernel_chain::SharedSymbols;
use crate::write::interner::{NewFrame, Owner};

/// A run of thousands of programs could otherwise bury the summary in notes.
const MAX_NOTES: usize = 8;
/// A build runs hundreds of programs once each, and their tables can take a gigabyte.
const MAX_IDLE_TIME: Duration = Duration::from_secs(10);

struct Source {
    module: Weak<Module>,
    path: String,
    symbolizer: Option<Symbolizer>,
    /// Absent while it has no tables loaded.
    last_used: Option<Instant>,
    /// Of every frame so far.
    addresses: Vec<u64>,
    /// The id and address of each frame whose name lists only some of its folded functions.
    abridged: Vec<(u32, u64)>,
}

impl Source {
    /// Frees its tables if no process has the module any more. They load again when needed.
    fn unload_if_idle(&mut self, now: Instant) {
        // The table of open files has the one reference that is left.
        let is_mapped = self.module.strong_count() > 1;
        let is_idle = |used: &mut Instant| !is_mapped && now - *used > MAX_IDLE_TIME;
        if self.last_used.take_if(is_idle).is_some() {
            self.symbolizer.iter_mut().for_each(Symbolizer::unload);
        }
    }

    /// Names the abridged frames again, after the functions that sampled calls went to.
    fn final_names(&mut self) -> Vec<(u32, u64, FrameName)> {
        let Some(symbolizer) = self
            .symbolizer
            .as_mut()
            .filter(|_| !self.abridged.is_empty())
        else {
            return Vec::new();
        };
        for &address in &self.addresses {
            symbolizer.note_call(address);
        }
        let name = |&(id, address): &_| (id, address, frame_name(symbolizer.lookup(address)));
        self.abridged.iter().map(name).collect()
    }
}

pub(crate) struct Namer {
    /// An error is shown only if a sample needed the kernel's names.
    kernel: Result<SharedSymbols, Option<Diagnostic>>,
    /// By the module's id in the log.
    sources: FxHashMap<u32, Source>,
    /// By frame id.
    functions: FxHashMap<u32, Function>,
    notes: Vec<Diagnostic>,
}

impl Namer {
    pub fn new(kernel: Result<SharedSymbols, Diagnostic>) -> Self {
        Self {
            kernel: kernel.map_err(Some),
            sources: FxHashMap::default(),
            functions: FxHashMap::default(),
            notes: Vec::new(),
        }
    }

    pub fn run(mut self, requests: &Receiver<Request>, writer: &Sender<Message>) {
        for request in requests {
            match request {
                Request::Name(frames) => {
                    let mut names: Vec<_> = frames
                        .iter()
                        .map(|frame| (frame.id, frame.stored.address, self.name(frame)))
                        .collect();
                    names.extend(self.forget(|source| source.module.strong_count() == 0));
                    let now = Instant::now();
                    (self.sources.values_mut()).for_each(|source| source.unload_if_idle(now));
                    if writer.send(Message::Names(names)).is_err() {
                        return;
                    }
                }
                Request::Finish {
                    leaf_samples,
                    branches,
                } => {
                    for message in self.finish(&leaf_samples, &branches) {
                        let _ = writer.send(message);
                    }
                    return;
                }
            }
        }
    }

    fn name(&mut self, frame: &NewFrame) -> FrameName {
        let address = frame.stored.address;
        match &frame.owner {
            Owner::Kernel => self.kernel_name(address).unwrap_or_default(),
            Owner::Module(module) => {
                let source = self.source(frame.stored.module, module);
                let Some(symbolizer) = &mut source.symbolizer else {
                    return FrameName::default();
                };
                let location = symbolizer.lookup(address);
                source.last_used = Some(Instant::now());
                source.addresses.push(address);
                (source.abridged).extend(location.is_abridged.then_some((frame.id, address)));
                if let Some(range) = location.function_range.clone() {
                    self.functions.insert(
                        frame.id,
                        Function::new(frame.stored.module, range, &location),
                    );
                }
                frame_name(location)
            }
            Owner::Nothing => FrameName::default(),
        }
    }

    fn source(&mut self, id: u32, module: &Arc<Module>) -> &mut Source {
        match self.sources.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                self.notes.extend(module.problem.clone());
                entry.insert(Source {
                    module: Arc::downgrade(module),
                    path: module.stored.path_text().into(),
                    symbolizer: module.binary.clone().map(Symbolizer::new),
                    last_used: None,
                    addresses: Vec::new(),
                    abridged: Vec::new(),
                })
            }
        }
    }

    fn kernel_name(&mut self, offset: u64) -> Option<FrameName> {
        let symbols = self
            .kernel
            .as_mut()
            .map_err(|problem| self.notes.extend(problem.take()))
            .ok()?;
        let mut symbols = symbols.lock().ok()?;
        let base = symbols.base();
        let symbol = symbols.lookup(base.wrapping_add(offset))?;
        let function = match symbol.module {
            Some(module) => format!("{} [{module}]", symbol.name).into(),
            None => symbol.name,
        };
        let source = vec![SourceFrame {
            function,
            file: None,
            line: None,
            local_to: None,
        }];
        Some(FrameName {
            function_start: Some(symbol.start.wrapping_sub(base)),
            source,
        })
    }

    /// Gives the names that replace earlier ones.
    fn forget(&mut self, is_unwanted: impl Fn(&Source) -> bool) -> Vec<(u32, u64, FrameName)> {
        let mut names = Vec::new();
        for (_, mut source) in self.sources.extract_if(|_, source| is_unwanted(source)) {
            names.extend(source.final_names());
            let problems = source.symbolizer.iter().flat_map(Symbolizer::problems);
            self.notes.extend(problems.map(|problem| {
                let mut note = diagnostic!(ModuleUnreadable, "{problem}", problem);
                // By this it is withdrawn once the module has been named.
                note.figures.insert("module".into(), source.path.clone());
                note
            }));
        }
        names
    }

    fn read_code(&self, mut functions: Vec<Function>) -> Vec<Code> {
        functions.sort_by_key(|function| (function.module, function.range.start));
        functions.dedup();
        let of_module = |functions: &[Function]| {
            let source = self.sources.get(&functions[0].module)?;
            let module = source.module.upgrade()?;
            let mut reader = CodeReader::new(module.binary.as_ref()?, source.symbolizer.as_ref()?);
            let read = |function: &Function| reader.read(function.module, &function.range);
            Some(Vec::from_iter(functions.iter().flat_map(read)))
        };
        let modules = functions.chunk_by(|a, b| a.module == b.module);
        modules.filter_map(of_module).flatten().collect()
    }

    fn finish(mut self, leaf_samples: &[u64], branches: &[u64]) -> [Message; 2] {
        let hot = [leaf_samples, branches].map(|counts| hot_code::choose(&self.functions, counts));
        let code = self.read_code(hot.concat());
        let names = self.forget(|_| true);
        let mut notes = self.notes;
        notes.sort_by(|a, b| a.message.cmp(&b.message));
        notes.dedup();
        if notes.len() > MAX_NOTES {
            let more = notes.drain(MAX_NOTES - 1..).count();
            notes.push(diagnostic!(
                MoreWarnings,
                "there were {more} more problems with files of code or debug information",
                more
            ));
        }
        [Message::Names(names), Message::AllNamed { code, notes }]
    }
}

pub(crate) fn frame_name(location: Location) -> FrameName {
    let source = |frame: pitot_symbols::SourceFrame| SourceFrame {
        function: frame.function,
        file: frame.file,
        line: frame.line,
        local_to: frame.local_to,
    };
    FrameName {
        function_start: location.function_range.map(|range| range.start),
        source: location.frames.into_iter().map(source).collect(),
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use pitot_symbols::Binary;

    use super::*;

    #[test]
    fn tables_are_freed_once_their_module_is_unmapped_and_idle_and_then_load_again() {
        let binary = Binary::open(&std::env::current_exe().unwrap()).unwrap();
        let address = binary.entry_point().unwrap();
        let open_file = Arc::new(Module::with_binary(2, b"test", binary));
        let frame = || NewFrame {
            id: 0,
            stored: pitot_result::Frame { module: 0, address },
            owner: Owner::Module(open_file.clone()),
        };
        let mut namer = Namer::new(Err(diagnostic!(KernelUnnamed, "there is none")));
        let name = namer.name(&frame());
        assert_eq!(&*name.source[0].function, "_start");

        let source = namer.sources.get_mut(&0).unwrap();
        let (used, mapping) = (source.last_used.unwrap(), open_file.clone());
        let mut is_kept_after = |time| {
            source.unload_if_idle(used + time);
            // The tables share the names that they give.
            Arc::strong_count(&name.source[0].function) > 1
        };
        assert!(is_kept_after(2 * MAX_IDLE_TIME));
        drop(mapping);
        assert!(is_kept_after(MAX_IDLE_TIME / 2) && !is_kept_after(2 * MAX_IDLE_TIME));
        assert_eq!(namer.name(&frame()), name);
    }
}
