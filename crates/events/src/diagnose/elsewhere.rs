//! Which other CPUs have an event.

use crate::cpu::Vendor;
use crate::cpu::known::{self, KnownCpu};
use crate::offcore::spelling::Spelling;
use crate::syntax::in_words;
use crate::tables::files::Files;
use crate::tables::mapfile::{Contents, Mapfile};
use crate::tables::store::TableStore;
use crate::tables::{builtin, own};
use crate::{Catalogue, CpuModel, libpfm};

const MAX_NAMED: usize = 6;

impl Catalogue {
    /// `Nehalem and Westmere`, if any other CPU is known to have `name`.
    pub(super) fn cpus_with(&self, name: &str) -> Option<String> {
        let mut names = vec![name.replace(':', ".").to_ascii_uppercase()];
        names.extend(names[0].strip_suffix("_PS").map(str::to_owned));
        if let Some(Spelling { parts, .. }) = Spelling::parse(name) {
            let prefixes = ["OFFCORE_RESPONSE", "OFFCORE_RESPONSE_0", "OCR"];
            names = prefixes.map(|prefix| format!("{prefix}.{parts}")).into();
        }
        let this = self.machine.known().map(|cpu| cpu.name);
        let others = || {
            known::all()
                .iter()
                .filter(|cpu| !cpu.name.is_empty() && Some(cpu.name) != this)
        };
        let is_built_in =
            |cpu: &&KnownCpu| builtin::has_any(cpu, &names) || own::has_any(cpu, &names);
        let mut found: Vec<_> = others().filter(is_built_in).collect();
        if found.is_empty() {
            found = self.on_disk(
                others().filter(|cpu| !builtin::exists_for(cpu)).collect(),
                &names,
            );
        }
        if found.is_empty() && self.may_use_libpfm {
            let is_libpfms = |cpu: &&KnownCpu| libpfm::find(cpu, name).is_some();
            found = others()
                .filter(|cpu| !builtin::exists_for(cpu))
                .filter(is_libpfms)
                .collect();
        }
        (!found.is_empty()).then(|| summarise(&found))
    }

    /// Looks for the quoted name in the text, which is far quicker than reading each table.
    fn on_disk(&self, cpus: Vec<&'static KnownCpu>, names: &[String]) -> Vec<&'static KnownCpu> {
        let spellings = names
            .iter()
            .flat_map(|name| [name.clone(), name.to_lowercase()]);
        let quoted: Vec<String> = spellings.map(|name| format!("\"{name}\"")).collect();
        let stores = self.tables.stores();
        let mapfiles_for = |vendor| -> Vec<_> {
            let with_store = |store| {
                Mapfile::all_in(store, vendor)
                    .flatten()
                    .map(move |m| (store, m))
            };
            stores
                .iter()
                .map(|store| store as &dyn TableStore)
                .flat_map(with_store)
                .collect()
        };
        let (x86, arm) = (mapfiles_for(Vendor::Intel), mapfiles_for(Vendor::Arm));
        let has_it = |cpu: CpuModel| {
            let mapfiles = if cpu.vendor() == Vendor::Arm {
                &arm
            } else {
                &x86
            };
            let mut files = (mapfiles.iter())
                .flat_map(|(store, mapfile)| Files::read(*store, mapfile, &cpu, &[Contents::Core]))
                .flat_map(|files| files.present);
            files
                .any(|file| !file.is_standard && quoted.iter().any(|name| file.text.contains(name)))
        };
        cpus.into_iter()
            .filter(|cpu| cpu.id.parse().is_ok_and(has_it))
            .collect()
    }
}

/// Names a generation where all of its CPUs have the event, and the CPUs themselves otherwise.
fn summarise(found: &[&'static KnownCpu]) -> String {
    let mut names: Vec<String> = Vec::new();
    for cpu in found {
        let in_generation = |other: &&KnownCpu| other.generation == cpu.generation;
        let having = found.iter().copied().filter(in_generation).count();
        let name = if having == known::all().iter().filter(in_generation).count() {
            cpu.generation.to_owned()
        } else if cpu.name == cpu.generation {
            format!("client {}", cpu.name)
        } else {
            cpu.name.to_owned()
        };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.len() > MAX_NAMED {
        let others = names.split_off(MAX_NAMED - 1);
        names.push(format!("{} more", others.len()));
    }
    in_words(&names.iter().map(String::as_str).collect::<Vec<_>>())
}
