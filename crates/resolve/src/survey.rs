//! Gathers the native code that a result's runs and ranks have sampled, build by build.

use std::collections::BTreeMap;

use pitot_ingest::{SampledAddress, SampledBuild};
use pitot_result::{Diagnostic, Module, ModuleKind, StoredResult, Tables};

#[derive(Default)]
pub(crate) struct Survey {
    /// By build key, or by path for a module that has none.
    pub builds: BTreeMap<Result<String, Vec<u8>>, SampledBuild>,
    pub samples: u64,
    pub damage: Vec<Diagnostic>,
}

impl Survey {
    pub fn of(result: &StoredResult) -> Self {
        let mut survey = Self {
            damage: result.damage.clone(),
            ..Self::default()
        };
        for part in &result.parts {
            for run in &part.manifest.runs {
                let mut by_stack = Vec::<u64>::new();
                let contents = part.read_run(run, &mut |samples| {
                    for sample in samples {
                        by_stack.resize(by_stack.len().max(sample.stack as usize + 1), 0);
                        by_stack[sample.stack as usize] += 1;
                    }
                });
                survey.damage.extend(contents.damage);
                survey.add(contents.tables, &by_stack);
            }
        }
        survey
    }

    fn add(&mut self, tables: Tables, by_stack: &[u64]) {
        let mut by_frame = vec![0; tables.frames.len()];
        for (stack, samples) in tables.stacks.iter().zip(by_stack) {
            by_frame[stack.frame as usize] += samples;
            self.samples += samples;
        }
        let key = |module: &Module| {
            use ModuleKind::{Binary, Kernel, Unreadable};
            matches!(module.kind, Binary | Unreadable | Kernel)
                .then(|| module.build_key().ok_or_else(|| module.path.clone()))
        };
        let keys: Vec<_> = tables.modules.iter().map(key).collect();
        for (key, module) in keys.iter().zip(tables.modules) {
            if let Some(key) = key {
                self.builds.entry(key.clone()).or_insert(SampledBuild {
                    module,
                    addresses: BTreeMap::new(),
                    code: BTreeMap::new(),
                });
            }
        }
        for ((frame, name), samples) in tables.frames.iter().zip(tables.names).zip(by_frame) {
            let key = keys[frame.module as usize].as_ref();
            let Some(build) = key.and_then(|key| self.builds.get_mut(key)) else {
                continue;
            };
            let name = name.unwrap_or_default();
            let known = (build.addresses.entry(frame.address)).or_insert_with(|| SampledAddress {
                name: name.clone(),
                leaf_samples: 0,
            });
            known.leaf_samples += samples;
            if name.detail() < known.name.detail() {
                known.name = name;
            }
        }
        for code in tables.code {
            let key = keys[code.module as usize].as_ref();
            if let Some(build) = key.and_then(|key| self.builds.get_mut(key)) {
                build.code.entry(code.address).or_insert(code);
            }
        }
    }
}
