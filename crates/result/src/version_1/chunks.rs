//! The three kinds of chunk that are no longer written.

use crate::TierLevel::{Baseline, Interpreted, Optimized, Stub};
use crate::{AllSeries, FileVersion, Loss, Module, ModuleKind, Thread, Tier, payload};

const LOSSES: u32 = 3;
const MODULES: u32 = 4;
const THREADS: u32 = 6;

/// A module's kind was a position in these two lists, one after the other.
const KINDS: [ModuleKind; 5] = [
    ModuleKind::Binary,
    ModuleKind::Unreadable,
    ModuleKind::Kernel,
    ModuleKind::Anonymous,
    ModuleKind::Jit,
];
const JAVA_TIERS: [Tier; 8] = [
    Tier::new("Java", "interpreted", Interpreted),
    Tier::new("Java", "c1", Baseline),
    Tier::new("Java", "c2", Optimized),
    Tier::new("Java", "c1-osr", Baseline),
    Tier::new("Java", "c2-osr", Optimized),
    Tier::new("Java", "jvmci", Optimized),
    Tier::new("Java", "jni", Stub),
    Tier::new("Java", "stub", Stub),
];
/// A thread's name ended with one of these, in brackets.
const ROLES: [&str; 3] = [Thread::COMPILER, "gc", "jvm"];

/// Gives today's kind and payload, or `None` for damage. Any other chunk stays as it is.
/// `time_us` is that of the latest sample so far.
pub(crate) fn upgrade_chunk(kind: u32, bytes: Vec<u8>, time_us: u64) -> Option<(u32, Vec<u8>)> {
    let (kind, upgraded) = match kind {
        LOSSES => {
            let (losses, mut all): (Vec<Loss>, _) =
                (serde_json::from_slice(&bytes).ok()?, AllSeries::new());
            Loss::add_points(&losses, time_us, &mut all);
            let series = payload::Series::encode(all);
            (payload::SERIES, postcard::to_stdvec(&series))
        }
        MODULES => {
            let rows: Vec<_> = postcard::from_bytes(&bytes).ok()?;
            let modules: Option<Vec<_>> = rows.into_iter().map(module).collect();
            (payload::MODULES, postcard::to_stdvec(&modules?))
        }
        THREADS => {
            let rows: Vec<_> = postcard::from_bytes(&bytes).ok()?;
            let threads = Vec::from_iter(rows.into_iter().map(thread));
            (payload::THREADS, postcard::to_stdvec(&threads))
        }
        _ => (kind, Ok(bytes)),
    };
    Some((kind, upgraded.ok()?))
}

fn module(
    (id, kind, path, build_id, version): (u32, usize, Vec<u8>, Vec<u8>, Option<FileVersion>),
) -> Option<(u32, Module)> {
    let (kind, tier) = match kind.checked_sub(KINDS.len()) {
        None => (KINDS[kind], None),
        Some(tier) => (ModuleKind::Jit, Some(JAVA_TIERS.get(tier)?.clone())),
    };
    let module = Module {
        kind,
        path,
        build_id,
        version,
        tier,
    };
    Some((id, module))
}

fn thread((id, process, tid, label): (u32, u32, u32, &str)) -> (u32, Thread) {
    let marked = label.strip_suffix(']').and_then(|it| it.rsplit_once(" ["));
    let (name, role) = marked.filter(|(_, role)| ROLES.contains(role)).unzip();
    let thread = Thread {
        process,
        tid,
        name: name.unwrap_or(label).into(),
        role: role.map(String::from),
    };
    (id, thread)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_module_keeps_the_name_that_reports_gave_it() {
        let shown = |kind| {
            let (_, module) = module((0, kind, Vec::new(), Vec::new(), None))?;
            Some(
                module
                    .tier
                    .map_or(module.kind.frame_kind().into(), |tier| tier.name),
            )
        };
        assert_eq!(
            Vec::from_iter((0..20).map_while(shown)).join(" "),
            "native native kernel unknown jit interpreted c1 c2 c1-osr c2-osr jvmci jni stub"
        );
    }

    #[test]
    fn a_role_leaves_the_name_and_the_label_stays() {
        for (label, name, role) in [
            ("GC Thread#0 [gc]", "GC Thread#0", Some("gc")),
            ("a [b] [compiler]", "a [b]", Some("compiler")),
            ("pool [1]", "pool [1]", None),
        ] {
            let (_, thread) = thread((0, 0, 1, label));
            assert_eq!((&*thread.name, thread.role.as_deref()), (name, role));
            assert_eq!(thread.label(), label);
        }
    }
}
