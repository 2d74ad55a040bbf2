//! Turns stacks written as text into a log's tables.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use pitot_result::{
    Caller, Frame, FrameName, LogWriter, Module, ModuleKind, SourceFrame, StackEnd, Tier, TierLevel,
};

#[derive(Default)]
pub(crate) struct StackTexts {
    modules: HashMap<String, u32>,
    frames: HashMap<String, u32>,
    stacks: HashMap<String, u32>,
}

impl StackTexts {
    pub fn id(&mut self, text: &str, log: &mut LogWriter) -> u32 {
        if let Some(&id) = self.stacks.get(text) {
            return id;
        }
        let (caller, frame) = match text.rsplit_once(';') {
            None if matches!(text, "[unseen waits]" | "[unsampled]") => {
                (Caller::End(StackEnd::Unseen), text)
            }
            None => (Caller::End(StackEnd::Root), text),
            Some(("[truncated]", frame)) => (Caller::End(StackEnd::CopyExhausted), frame),
            Some((callers, frame)) => (Caller::Stack(self.id(callers, log)), frame),
        };
        let frame = self.frame(frame, log);
        let id = log.add_stack(caller, frame);
        self.stacks.insert(text.into(), id);
        id
    }

    fn frame(&mut self, text: &str, log: &mut LogWriter) -> u32 {
        if let Some(&id) = self.frames.get(text) {
            return id;
        }
        let (path, functions) = text.split_once('!').unwrap_or(("/build/sim", text));
        let next = self.modules.len() as u32;
        let module = *self.modules.entry(path.into()).or_insert_with(|| {
            let java = |name, level| Module::generated("[java]", Tier::new("Java", name, level));
            let module = match path {
                "[kernel]" => Module::pseudo(ModuleKind::Kernel, path),
                "[interpreted]" => java("interpreted", TierLevel::Interpreted),
                "[c2]" => java("c2", TierLevel::Optimized),
                _ => Module::pseudo(ModuleKind::Binary, path),
            };
            log.define_module(next, module);
            next
        });
        // The same in every run and rank.
        let address = BuildHasherDefault::<DefaultHasher>::default().hash_one(text) >> 40;
        let id = log.add_frame(Frame { module, address });
        let source = functions.rsplit(" > ").map(source_frame).collect();
        log.name_frame(
            id,
            address,
            &FrameName {
                function_start: None,
                source,
            },
        );
        self.frames.insert(text.into(), id);
        id
    }
}

fn source_frame(text: &str) -> SourceFrame {
    if let Some((own, file)) = text.split_once(" of ") {
        return SourceFrame {
            local_to: Some(file.into()),
            ..source_frame(own)
        };
    }
    let placed = || {
        let (function, place) = text.rsplit_once('@')?;
        let (file, line) = place.rsplit_once(':')?;
        Some(SourceFrame {
            function: function.into(),
            file: Some(file.into()),
            line: line.parse().ok(),
            local_to: None,
        })
    };
    placed().unwrap_or_else(|| SourceFrame {
        function: text.into(),
        file: None,
        line: None,
        local_to: None,
    })
}
